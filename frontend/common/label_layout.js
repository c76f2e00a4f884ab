/** @file Greedy label placement for the Leaflet maps. All coordinates are container pixels. */

/** @typedef {[x: number, y: number]} Offset From a point to the top left corner of its label. */

export const LABEL_HEIGHT_PIXELS = 16;

/** Tracks the occupied areas of a map. Callers place labels in descending order of importance. */
export class LabelLayout {
  #frame;
  #occupiedAreas;

  /**
   * @param {L.Map} map
   * @param {L.Bounds[]} obstacles Areas that no label may overlap.
   */
  constructor(map, obstacles) {
    this.#frame = L.bounds([0, 0], map.getSize());
    this.#occupiedAreas = [...obstacles];
  }

  /**
   * Returns whether an area or a point is entirely visible.
   *
   * @param {L.Bounds | L.Point} area
   */
  isInFrame(area) {
    return this.#frame.contains(area);
  }

  /**
   * Returns whether an area is entirely visible and overlaps nothing that is occupied.
   *
   * @param {L.Bounds} area
   */
  isFree(area) {
    return this.isInFrame(area) && !overlapsAny(area, this.#occupiedAreas);
  }

  /** @param {L.Bounds} area An area that later labels must avoid. */
  occupy(area) {
    this.#occupiedAreas.push(area);
  }
}

/**
 * @param {L.Point} point
 * @param {Offset} offset
 * @param {number} width
 * @returns {L.Bounds} The area of a label of `point`.
 */
export function computeLabelArea(point, [x, y], width) {
  return L.bounds(point.add([x, y]), point.add([x + width, y + LABEL_HEIGHT_PIXELS]));
}

/**
 * @param {L.Point} center
 * @param {number} radius
 * @returns {L.Bounds} The square around a marker.
 */
export function computeMarkerArea(center, radius) {
  return L.bounds(center.subtract([radius, radius]), center.add([radius, radius]));
}

/**
 * @param {L.Bounds} area
 * @param {L.Bounds[]} otherAreas
 */
export function overlapsAny(area, otherAreas) {
  return otherAreas.some((other) => other.overlaps(area));
}

/**
 * Returns whether the point at `index` is closer than `minDistance` to an earlier one.
 *
 * @param {L.Point[]} points In descending order of importance.
 * @param {number} index
 * @param {number} minDistance
 */
export function isOccluded(points, index, minDistance) {
  return points.slice(0, index).some((other) => other.distanceTo(points[index]) < minDistance);
}
