/** @file Creates and finds DOM elements. */

/**
 * Creates an element. Strings become text nodes, so untrusted text is never parsed as HTML.
 *
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "style">> & { style?: string }} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function createElement(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/**
 * Returns the first descendant of `root` that matches `selector`.
 *
 * @param {ParentNode} root
 * @param {string} selector
 * @returns {HTMLElement}
 * @throws {Error} If no descendant matches.
 */
export function getElement(root, selector) {
  const element = root.querySelector(selector);
  if (!element) throw new Error(`No element matches ${selector}`);
  return /** @type {HTMLElement} */ (element);
}
