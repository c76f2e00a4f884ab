/** @file Draws a family's tree as buttons over SVG links, in a frame that scrolls and zooms. */

/** @import { Branch } from "./tree.js" */
/** @import { FeatureNode } from "./types" */

import { createElement, getElement } from "../common/dom.js";
import { clamp } from "../common/math.js";
import { capitalize } from "../common/text.js";
import { formatTooltipLines, getStateCode, MIN_CONFIDENT_PROBABILITY } from "./feature_node.js";
import { enableRovingTabIndex, scrollIntoContainer, setTabStop } from "./navigation.js";
import { buildTree, INITIAL_ROW_COUNT, resetExpansion, traverseBreadthFirst } from "./tree.js";
import { computeLinkPath, layOutTree } from "./tree_layout.js";

const MIN_SCALE = 0.15;
const MAX_SCALE = 2.5;
/** The range of scales at which a tree is fitted. Below it, the labels are hard to read. */
const MIN_FIT_SCALE = 0.8;
const MAX_FIT_SCALE = 1.1;
const ZOOM_FACTOR = 1.25;
const MARGIN_PIXELS = 14;
/** Leaves room for the toolbar. */
const BOTTOM_MARGIN_PIXELS = 40;
/** The link to a bundle is styled as if it had this probability. */
const BUNDLE_PROBABILITY = 0.75;

/** Controls the `.graph` element of `derivation_graph.html`. */
export class TreeView {
  #scroller;
  #content;
  #linkLayer;
  #labelLayer;
  #expandAllButton;
  #onSelect;
  /** @type {FeatureNode[]} */
  #nodes = [];
  /** @type {Branch[]} The branch of each node. */
  #branches = [];
  /** @type {WeakMap<Branch, HTMLElement>} */
  #labels = new WeakMap();
  /** @type {Branch | undefined} */
  #selectedBranch;
  #size = { width: 0, height: 0 };
  #scale = 1;
  #isIndented = false;
  #hasCollapsedBranch = false;

  /**
   * @param {HTMLElement} root
   * @param {(node: FeatureNode) => void} onSelect Called when the user clicks a feature.
   */
  constructor(root, onSelect) {
    const scroller = getElement(root, ".scroller");
    this.#scroller = scroller;
    this.#content = getElement(root, ".sheet");
    this.#linkLayer = getElement(root, "svg");
    this.#labelLayer = getElement(root, ".nodes");
    this.#expandAllButton = getElement(root, "[value=unfold]");
    this.#onSelect = onSelect;
    enableRovingTabIndex(this.#labelLayer);

    getElement(root, "[value=in]").onclick = () => this.#zoomTo(this.#scale * ZOOM_FACTOR);
    getElement(root, "[value=out]").onclick = () => this.#zoomTo(this.#scale / ZOOM_FACTOR);
    getElement(root, "[value=fit]").onclick = () => this.draw({ fit: true });
    this.#expandAllButton.onclick = () => this.#toggleAllBranches();
    scroller.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a trackpad pinch is a wheel event with Ctrl
      event.preventDefault();
      this.#zoomTo(this.#scale * Math.exp(-clamp(event.deltaY, -25, 25) / 150));
    };
    scroller.onpointermove = ({ buttons, pointerType, movementX, movementY, target }) => {
      const isMouseDrag = buttons === 1 && pointerType === "mouse";
      if (isMouseDrag && target !== scroller) scroller.scrollBy(-movementX, -movementY);
    };
  }

  /**
   * Replaces the tree. It is drawn by the next call of `selectNode` or `draw`.
   *
   * @param {FeatureNode[]} nodes
   */
  setNodes(nodes) {
    this.#nodes = nodes;
    this.#branches = buildTree(nodes);
    this.#scroller.scrollTo(0, 0);
  }

  /**
   * Highlights a feature and its ancestors, and scrolls to it.
   *
   * @param {number} index An index into the nodes.
   */
  selectNode(index) {
    this.#selectedBranch = this.#branches[index];
    const label = this.#getLabel(this.#selectedBranch);
    this.draw({ fit: !label.isConnected });
    scrollIntoContainer(this.#scroller, label);
  }

  /**
   * Renders the visible branches and their links.
   *
   * @param {{ fit: boolean }} options With `fit`, the layout and scale are chosen for the frame.
   */
  draw({ fit }) {
    /** @type {Set<Branch>} The selected branch and its ancestors. */
    const lineage = new Set();
    for (let branch = this.#selectedBranch; branch; branch = branch.parent) lineage.add(branch);
    const branches = collectVisibleBranches(this.#branches[0], lineage);
    this.#renderLabels(branches, lineage);

    const frameWidth = this.#scroller.clientWidth - 2 * MARGIN_PIXELS;
    const frameHeight = this.#scroller.clientHeight - MARGIN_PIXELS - BOTTOM_MARGIN_PIXELS;
    if (fit) this.#isIndented = this.#layOut(branches, false).width * MIN_FIT_SCALE > frameWidth;
    this.#size = this.#layOut(branches, this.#isIndented);
    for (const branch of branches) {
      this.#getLabel(branch).style.translate = `${branch.x}px calc(${branch.y}px - 50%)`;
    }
    this.#renderLinks(branches, lineage);

    const hasCollapsedBranch = branches.some(
      (branch) => branch.children.length && !branch.isExpanded,
    );
    this.#hasCollapsedBranch = hasCollapsedBranch;
    this.#expandAllButton.textContent = hasCollapsedBranch ? "Unfold all" : "Fold";
    this.#expandAllButton.hidden = !hasCollapsedBranch && this.#nodes.length <= INITIAL_ROW_COUNT;
    if (fit) this.#setScale(computeFitScale(this.#size, frameWidth, frameHeight));
    else this.#zoomTo(this.#scale);
  }

  #toggleAllBranches() {
    const [root] = this.#branches;
    if (this.#hasCollapsedBranch) {
      for (const branch of traverseBreadthFirst(root)) branch.isExpanded = true;
    } else {
      resetExpansion(root);
    }
    this.draw({ fit: true });
  }

  /**
   * Expands or collapses a branch, keeping its label at the same height on the screen.
   *
   * @param {Branch} branch
   */
  #toggleBranch(branch) {
    const label = this.#getLabel(branch);
    const previousTop = label.getBoundingClientRect().top;
    branch.isExpanded = !branch.isExpanded;
    this.draw({ fit: true });
    this.#scroller.scrollBy(0, label.getBoundingClientRect().top - previousTop);
    scrollIntoContainer(this.#scroller, label);
  }

  /**
   * Returns a branch's label, which is created on first use.
   *
   * @param {Branch} branch
   */
  #getLabel(branch) {
    const label = this.#labels.get(branch) ?? this.#createLabel(branch);
    this.#labels.set(branch, label);
    return label;
  }

  /**
   * Creates a name button, followed by a button that toggles the children if there are any.
   *
   * @param {Branch} branch
   */
  #createLabel(branch) {
    const { node, children, category, group } = branch;
    const toggleBranch = () => this.#toggleBranch(branch);
    const nameButton = createElement(
      "button",
      {
        className: "name",
        title: node ? formatTooltipLines(node, this.#nodes).join("\n") : "",
        onclick: node ? () => this.#onSelect(node) : toggleBranch,
      },
      createElement("i", {}),
      createElement("b", {}, node ? node.name : capitalize(category)),
      createElement("small", {}, node ? formatQualifier(node) : `× ${children.length}`),
    );
    const className = `${node ? "node" : "bundle"} ${group}`;
    const label = createElement("div", { className }, nameButton);
    if (children.length && branch.parent) {
      const ariaLabel = `What is under ${node?.name ?? category}`;
      label.append(
        createElement("button", { className: "fold", ariaLabel, onclick: toggleBranch }),
      );
    }
    return label;
  }

  /**
   * Replaces the displayed labels, keeping the keyboard focus.
   *
   * @param {Branch[]} branches
   * @param {Set<Branch>} lineage
   */
  #renderLabels(branches, lineage) {
    const labels = branches.map((branch) => {
      const label = this.#getLabel(branch);
      const [nameButton, toggleButton] = label.children;
      const isSelected = branch === this.#selectedBranch;
      label.classList.toggle("chosen", isSelected);
      label.classList.toggle("lineage", lineage.has(branch));
      if (branch.node) nameButton.ariaPressed = `${isSelected}`;
      if (toggleButton) {
        const collapsedText = branch.node ? `+${branch.size - 1}` : "+";
        toggleButton.ariaExpanded = `${branch.isExpanded}`;
        toggleButton.textContent = branch.isExpanded ? "−" : collapsedText;
      }
      return label;
    });
    /** @type {HTMLElement | null} */
    const focusedButton = this.#labelLayer.querySelector(":focus");
    this.#labelLayer.replaceChildren(...labels);
    const selectedButton = this.#labelLayer.querySelector(".chosen .name");
    setTabStop(this.#labelLayer, focusedButton?.isConnected ? focusedButton : selectedButton);
    focusedButton?.focus({ preventScroll: true });
  }

  /**
   * Measures the labels, whose width depends on the layout, and returns the size of the tree.
   *
   * @param {Branch[]} branches The visible branches, the root first.
   * @param {boolean} isIndented
   */
  #layOut(branches, isIndented) {
    this.#labelLayer.classList.toggle("indented", isIndented);
    for (const branch of branches) branch.width = this.#getLabel(branch).offsetWidth;
    return layOutTree(branches[0], isIndented);
  }

  /**
   * Replaces the displayed links. Those of `lineage` are drawn on top.
   *
   * @param {Branch[]} branches
   * @param {Set<Branch>} lineage
   */
  #renderLinks(branches, lineage) {
    const ordered = branches.toSorted((a, b) => Number(lineage.has(a)) - Number(lineage.has(b)));
    const links = ordered.flatMap((branch) => {
      if (!branch.parent) return [];
      const link = document.createElementNS("http://www.w3.org/2000/svg", "path");
      const probability = branch.node?.probability ?? BUNDLE_PROBABILITY;
      link.setAttribute("d", computeLinkPath(branch.parent, branch, this.#isIndented));
      link.setAttribute("stroke-width", `${0.5 + 1.7 * probability ** 2}`);
      link.classList.toggle("doubtful", probability < MIN_CONFIDENT_PROBABILITY);
      link.classList.toggle("lineage", lineage.has(branch));
      return link;
    });
    this.#linkLayer.replaceChildren(...links);
  }

  /**
   * Changes the scale about the center of the frame.
   *
   * @param {number} scale
   */
  #zoomTo(scale) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.#scroller;
    const previousScale = this.#scale;
    this.#setScale(scale);
    /** @type {(offset: number, length: number) => number} */
    const rescaleOffset = (offset, length) =>
      ((offset + length / 2) * this.#scale) / previousScale - length / 2;
    this.#scroller.scrollTo(
      rescaleOffset(scrollLeft, clientWidth),
      rescaleOffset(scrollTop, clientHeight),
    );
  }

  /** @param {number} scale */
  #setScale(scale) {
    this.#scale = clamp(scale, MIN_SCALE, MAX_SCALE);
    const { style } = this.#content;
    style.setProperty("--scale", `${this.#scale}`);
    style.width = `${this.#size.width * this.#scale}px`;
    style.height = `${this.#size.height * this.#scale}px`;
    style.padding = `${MARGIN_PIXELS}px ${MARGIN_PIXELS}px ${BOTTOM_MARGIN_PIXELS}px`;
  }
}

/**
 * Sets `visibleChildren` throughout a subtree, and returns its visible branches in preorder.
 *
 * @param {Branch} branch
 * @param {Set<Branch>} lineage Branches that are visible even under a collapsed parent.
 * @returns {Branch[]}
 */
function collectVisibleBranches(branch, lineage) {
  branch.visibleChildren = branch.children.filter(
    (child) => branch.isExpanded || lineage.has(child),
  );
  return [
    branch,
    ...branch.visibleChildren.flatMap((child) => collectVisibleBranches(child, lineage)),
  ];
}

/**
 * Returns the scale that shows the whole tree if that is readable, and otherwise its full width.
 *
 * @param {{ width: number, height: number }} size
 * @param {number} frameWidth
 * @param {number} frameHeight
 */
function computeFitScale({ width, height }, frameWidth, frameHeight) {
  const wholeTreeScale = Math.min(MAX_FIT_SCALE, frameWidth / width, frameHeight / height);
  if (wholeTreeScale >= MIN_FIT_SCALE) return wholeTreeScale;
  return clamp(frameWidth / width, MIN_FIT_SCALE, 1);
}

/**
 * Returns the text after a name: its category, unless the name contains it, and any state.
 *
 * @param {FeatureNode} node
 */
function formatQualifier(node) {
  const category = node.name.toLowerCase().includes(node.category) ? "" : node.category;
  return [category, getStateCode(node)].filter(Boolean).join(", ");
}
