/** @file Formats text. */

/** @param {string} text Not empty. */
export function capitalize(text) {
  return text[0].toUpperCase() + text.slice(1);
}
