/** @file Computes the positions of a tree's labels and the paths between them, in pixels. */

/** @import { Branch } from "./tree.js" */

import { clamp } from "../common/math.js";
import { INITIAL_ROW_COUNT } from "./tree.js";

export const ROW_HEIGHT_PIXELS = 27;
/** The horizontal distance between a label and its children. */
const GAP_PIXELS = 34;
const INDENT_PIXELS = 24;

/**
 * Sets `x` and `y` of each visible branch from its `width` and `visibleChildren`. Subtrees occupy
 * separate rows, so labels cannot overlap.
 *
 * @param {Branch} root
 * @param {boolean} isIndented Whether to give each branch its own row, for a narrow screen.
 * @returns {{ width: number, height: number }} The size of the tree.
 */
export function layOutTree(root, isIndented) {
  let rowCount = 0;
  let width = 0;

  /** @type {(branch: Branch, x: number) => void} */
  const layOutBranch = (branch, x) => {
    const firstRow = rowCount;
    const children = branch.visibleChildren;
    const hasOwnRow = isIndented || !children.length;
    if (hasOwnRow) rowCount += 1;
    const childX = x + (isIndented ? INDENT_PIXELS : branch.width + GAP_PIXELS);
    for (const child of children) layOutBranch(child, childX);

    const minY = (firstRow + 0.5) * ROW_HEIGHT_PIXELS;
    // A branch with hundreds of children stays near the first, where it is visible.
    const maxY = (firstRow + INITIAL_ROW_COUNT / 2) * ROW_HEIGHT_PIXELS;
    branch.x = x;
    branch.y = hasOwnRow ? minY : clamp((children[0].y + getLastChildY(branch)) / 2, minY, maxY);
    width = Math.max(width, x + branch.width);
  };
  layOutBranch(root, 0);
  return { width, height: rowCount * ROW_HEIGHT_PIXELS };
}

/**
 * Returns the SVG path data of the link between two labels that `layOutTree` has positioned.
 *
 * @param {Branch} parent
 * @param {Branch} child
 * @param {boolean} isIndented
 */
export function computeLinkPath(parent, { x, y }, isIndented) {
  if (isIndented) return `M${parent.x + 11},${parent.y}V${y - 7}q0,7 7,7H${x}`;
  const startX = parent.x + parent.width;
  const start = `M${startX},${parent.y}`;
  const childSpan = getLastChildY(parent) - parent.visibleChildren[0].y;
  if (childSpan > INITIAL_ROW_COUNT * ROW_HEIGHT_PIXELS) {
    // Curves this long would merge into a band, so the links share one vertical line.
    const bend = clamp((y - parent.y) / 2, -10, 10);
    const halfGap = GAP_PIXELS / 2;
    return `${start}q${halfGap},0 ${halfGap},${bend}V${y - bend}q0,${bend} ${halfGap},${bend}`;
  }
  return `${start}C${startX + GAP_PIXELS * 0.6},${parent.y} ${x - GAP_PIXELS * 0.7},${y} ${x},${y}`;
}

/** @param {Branch} branch A branch with visible children. */
function getLastChildY({ visibleChildren }) {
  return visibleChildren[visibleChildren.length - 1].y;
}
