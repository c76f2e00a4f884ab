/** @file Creates a map's legend. */

/** @import { MapData } from "./types" */

import { createElement } from "../common/dom.js";

/**
 * Creates one element for the fill or dot colors and one for the edge layer, where the map has them.
 *
 * @param {MapData} data
 * @param {number} themeIndex 0 for the light theme and 1 for the dark one.
 * @returns {HTMLElement[]}
 */
export function createLegend({ legend, edgeLabel, colors }, themeIndex) {
  const sections = [];
  if (legend) {
    const entries = legend.colors[themeIndex].map((color, index) => {
      const label = createElement("b", {}, legend.labels[index] ?? "");
      return createElement("span", {}, createSwatch(color, "swatch"), label);
    });
    const list = createElement("div", { className: legend.isRamp ? "ramp" : "keys" }, ...entries);
    sections.push(createElement("div", {}, legend.title, list));
  }
  if (edgeLabel) {
    const swatch = createSwatch(/** @type {string} */ (colors.line[themeIndex]), "line");
    sections.push(createElement("div", {}, swatch, edgeLabel));
  }
  return sections;
}

/**
 * @param {string} color
 * @param {string} className
 */
function createSwatch(color, className) {
  return createElement("i", { className, style: `background:${color}` });
}
