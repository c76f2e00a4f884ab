/** @file Scrolling and keyboard navigation in the tree and the table. */

import { ROW_HEIGHT_PIXELS } from "./tree_layout.js";

const HORIZONTAL_MARGIN_PIXELS = 8;
const VERTICAL_MARGIN_PIXELS = 14 + ROW_HEIGHT_PIXELS;

/**
 * Scrolls `container` until `target` is visible. Unlike `scrollIntoView`, it never scrolls the page.
 *
 * @param {Element} container
 * @param {Element} target
 */
export function scrollIntoContainer(container, target) {
  const outer = container.getBoundingClientRect();
  const inner = target.getBoundingClientRect();
  /** @type {(start: "left" | "top", end: "right" | "bottom", margin: number) => number} */
  const computeOffset = (start, end, margin) =>
    Math.min(inner[start] - outer[start] - margin, Math.max(0, inner[end] - outer[end] + margin));
  container.scrollBy(
    computeOffset("left", "right", HORIZONTAL_MARGIN_PIXELS),
    computeOffset("top", "bottom", VERTICAL_MARGIN_PIXELS),
  );
}

/**
 * Makes the buttons in `container` a single tab stop, within which the arrow keys move the focus.
 *
 * @param {HTMLElement} container
 */
export function enableRovingTabIndex(container) {
  container.onkeydown = (event) => {
    const buttons = [...container.querySelectorAll("button")];
    const index = buttons.indexOf(/** @type {HTMLButtonElement} */ (event.target));
    const nextIndex = {
      ArrowDown: index + 1,
      ArrowRight: index + 1,
      ArrowUp: index - 1,
      ArrowLeft: index - 1,
      Home: 0,
      End: buttons.length - 1,
    }[event.key];
    if (nextIndex === undefined || event.altKey) return;
    event.preventDefault();
    buttons[nextIndex]?.focus();
  };
  container.addEventListener("focusin", ({ target }) => setTabStop(container, target));
}

/**
 * Makes `tabStop` the only button in `container` that the Tab key reaches.
 *
 * @param {HTMLElement} container
 * @param {EventTarget | null | undefined} tabStop
 */
export function setTabStop(container, tabStop) {
  for (const button of container.querySelectorAll("button")) {
    button.tabIndex = button === tabStop ? 0 : -1;
  }
}
