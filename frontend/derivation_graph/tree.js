/** @file A family as a collapsible tree, in which long lists of children are grouped by category. */

/** @import { FeatureNode } from "./types" */

/** The approximate number of rows that a tree shows at first. */
export const INITIAL_ROW_COUNT = 18;
/** A feature with more children has them bundled by category. */
const MAX_UNBUNDLED_CHILDREN = 12;
const MIN_BUNDLE_SIZE = 3;

/** A feature, or a bundle of sibling features of one category. */
export class Branch {
  /** @type {Branch | undefined} */
  parent;
  /** @type {Branch[]} */
  children = [];
  /** @type {Branch[]} The children that are drawn. */
  visibleChildren = [];
  /** The number of features in the subtree. */
  size = 1;
  isExpanded = false;
  /** The left end of the label, its vertical center and its width, in pixels before zooming. */
  x = 0;
  y = 0;
  width = 0;

  /**
   * @param {{ category: string, group: string }} classification
   * @param {FeatureNode} [node] Omitted for a bundle.
   */
  constructor({ category, group }, node) {
    this.category = category;
    this.group = group;
    this.node = node;
  }
}

/**
 * Builds the tree, with children in descending order of size and the first rows expanded.
 *
 * @param {FeatureNode[]} nodes The root first, and each node after its source.
 * @returns {Branch[]} The branch of each node. Bundles are reachable only through `children`.
 */
export function buildTree(nodes) {
  const branches = nodes.map((node) => new Branch(node, node));
  // In reverse, so that a subtree's size is complete before it is added to its parent's.
  for (const branch of branches.slice(1).reverse()) {
    const parent = branches[branch.node?.sourceIndex ?? 0];
    parent.children.unshift(branch);
    parent.size += branch.size;
  }
  for (const branch of branches) {
    branch.children.sort((a, b) => b.size - a.size || a.category.localeCompare(b.category));
    if (branch.children.length > MAX_UNBUNDLED_CHILDREN && nodes.length > INITIAL_ROW_COUNT) {
      branch.children = bundleByCategory(branch.children);
    }
  }
  for (const branch of traverseBreadthFirst(branches[0])) {
    for (const child of branch.children) child.parent = branch;
  }
  resetExpansion(branches[0]);
  return branches;
}

/**
 * @param {Branch} root
 * @param {(branch: Branch) => boolean} [shouldDescend] Whether to include a branch's children.
 * @returns {Branch[]}
 */
export function traverseBreadthFirst(root, shouldDescend = () => true) {
  const queue = [root];
  for (const branch of queue) {
    if (shouldDescend(branch)) queue.push(...branch.children);
  }
  return queue;
}

/**
 * Expands the root, then other branches breadth first while they fit in `INITIAL_ROW_COUNT` rows.
 *
 * @param {Branch} root
 */
export function resetExpansion(root) {
  for (const branch of traverseBreadthFirst(root)) branch.isExpanded = false;
  let rowCount = 1;
  traverseBreadthFirst(root, (branch) => {
    if (!branch.children.length) return false;
    const addedRowCount = branch.children.length - 1; // the first child shares its parent's row
    branch.isExpanded =
      branch === root || addedRowCount === 0 || rowCount + addedRowCount <= INITIAL_ROW_COUNT;
    if (branch.isExpanded) rowCount += addedRowCount;
    return branch.isExpanded;
  });
}

/**
 * Replaces siblings of one category with a bundle, except for up to three large subtrees.
 *
 * @param {Branch[]} siblings In descending order of size.
 * @returns {Branch[]}
 */
function bundleByCategory(siblings) {
  const largest = siblings.slice(0, 3).filter(({ size }) => size > 2);
  const groups = Map.groupBy(siblings.slice(largest.length), ({ category }) => category);
  const others = [...groups.values()].flatMap((members) => {
    if (members.length < MIN_BUNDLE_SIZE) return members;
    const bundle = new Branch(members[0]);
    bundle.children = members;
    bundle.size = members.reduce((sum, member) => sum + member.size, 0);
    return bundle;
  });
  return [...largest, ...others.sort((a, b) => b.size - a.size)];
}
