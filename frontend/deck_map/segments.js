/** @file Helpers of the layers that draw edges as separate line segments. */

/** @import { Shape } from "./types" */

/**
 * Returns both ends of every segment, each as longitude, latitude and the class of its edge.
 *
 * @param {Shape[]} edges
 * @param {ArrayLike<number>} classes The class of each row.
 * @returns {Float32Array} Six values per segment.
 */
export function createSegmentVertices(edges, classes) {
  const values = new Float32Array(6 * countSegments(edges));
  let offset = 0;
  for (const { positions, row } of edges) {
    for (let index = 2; index < positions.length; index += 2) {
      for (let end = index - 2; end <= index; end += 2) {
        values[offset++] = positions[end];
        values[offset++] = positions[end + 1];
        values[offset++] = classes[row];
      }
    }
  }
  return values;
}

/** Returns the classes that deck.gl's bundle adds to the global `luma`, whose type lacks them. */
export function getLumaEngine() {
  return /** @type {typeof import("@luma.gl/engine")} */ (/** @type {unknown} */ (luma));
}

/** @param {Shape[]} edges */
export function countSegments(edges) {
  return edges.reduce((count, { positions }) => count + positions.length / 2 - 1, 0);
}
