/** @file Labels towns and pins in HTML, which is sharper than deck.gl's text and needs no atlas. */

/** @import { WebMercatorViewport } from "@deck.gl/core" */
/** @import { Basemap, NamedPoint } from "./types" */

import { createElement } from "../common/dom.js";

/** @typedef {{ name: string, x: number, y: number }} ScreenPoint */

/** Towns eligible for a label when all of a large region is visible. Each zoom level quadruples it. */
const BASE_TOWN_COUNT = 300;
const FRAME_PIXELS_PER_TOWN = 40;
const PIN_LABEL_HEIGHT_PIXELS = 28;
const HALF_CHARACTER_WIDTH_PIXELS = 4.5;

/**
 * Creates an element for each visible pin, and for the largest towns that do not overlap a pin.
 *
 * @param {NamedPoint[]} pins
 * @param {Basemap} basemap
 * @param {WebMercatorViewport} viewport
 * @param {number} relativeZoom Zoom levels above the view of the whole region.
 * @returns {HTMLElement[]}
 */
export function createLabels(pins, basemap, viewport, relativeZoom) {
  const { width, height } = viewport;
  const [[west], [east]] = basemap.bounds;

  /** @param {NamedPoint[]} points */
  const projectVisiblePoints = (points) =>
    points
      .map(({ name, lon, lat }) => {
        // The longitudes of a region that crosses the antimeridian continue past 180°.
        const unwrappedLon = lon - 360 * Math.round((lon - (west + east) / 2) / 360);
        const [x, y] = viewport.project([unwrappedLon, lat]);
        return { name, x, y };
      })
      .filter(({ x, y }) => x > 0 && x < width && y > 0 && y < height);

  // Without a limit by rank, an isolated village would be labeled on a map of a continent.
  const maxRank = basemap.view ? BASE_TOWN_COUNT * 4 ** relativeZoom : Infinity;
  const kmPerPixel = viewport.metersPerPixel / 1000;
  const eligibleTowns = basemap.towns.slice(0, maxRank).filter(({ scale }) => scale >= kmPerPixel);
  const visiblePins = projectVisiblePoints(pins);
  const visibleTowns = projectVisiblePoints(eligibleTowns)
    .filter((town) => !visiblePins.some((pin) => overlapsPin(town, pin)))
    .slice(0, width / FRAME_PIXELS_PER_TOWN);
  return [
    ...visibleTowns.map((town) => createLabel(town, "town", viewport)),
    ...visiblePins.map((pin) => createLabel(pin, "pin", viewport)),
  ];
}

/**
 * Estimates whether a town's label, which is above its point, overlaps a pin's, which is below.
 *
 * @param {ScreenPoint} town
 * @param {ScreenPoint} pin
 */
function overlapsPin(town, pin) {
  const maxDistanceX = 4 * (town.name.length + pin.name.length);
  return Math.abs(town.x - pin.x) <= maxDistanceX && Math.abs(town.y - pin.y - 18) <= 26;
}

/**
 * Creates a point with a centered name, which is shifted inward near the frame's sides and bottom.
 *
 * @param {ScreenPoint} point
 * @param {string} className
 * @param {WebMercatorViewport} viewport
 */
function createLabel({ name, x, y }, className, { width, height }) {
  const halfWidth = name.length * HALF_CHARACTER_WIDTH_PIXELS;
  const shift = Math.max(0, halfWidth - x) - Math.max(0, x + halfWidth - width);
  const isNearBottom = className === "pin" && y > height - PIN_LABEL_HEIGHT_PIXELS;
  const style = `margin-left:${shift}px${isNearBottom ? ";top:auto;bottom:10px" : ""}`;
  const text = createElement("span", { style }, name);
  return createElement("div", { className, style: `left:${x}px;top:${y}px` }, text);
}
