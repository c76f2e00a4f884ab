/** @file Decodes the output of `encode_basemap` in `toponymy/maps/basemap.py`. */

/** @import { Basemap, EncodedBasemap, EncodedShapes, Shape } from "./types" */

/**
 * @param {EncodedBasemap} encoded
 * @returns {Basemap} Its coordinates are in degrees.
 */
export function decodeBasemap(encoded) {
  const { steps, bounds, view, unitEdgeMinZoom, units, edges, lakes, towns } = encoded;
  const lon = decodeDeltas(encoded.lon);
  const lat = decodeDeltas(encoded.lat);

  /**
   * @param {EncodedShapes} shapes
   * @returns {Shape[]}
   */
  const decodeShapes = ({ rows, sizes, vertexIndices, holeIndices }) => {
    const indices = decodeDeltas(vertexIndices);
    const positions = new Float64Array(2 * indices.length);
    for (let offset = 0; offset < indices.length; offset++) {
      positions[2 * offset] = lon[indices[offset]] / steps;
      positions[2 * offset + 1] = lat[indices[offset]] / steps;
    }
    const rowIndices = decodeDeltas(rows);
    let end = 0;
    return sizes.map((size, shapeIndex) => {
      end += 2 * size;
      return {
        row: rowIndices[shapeIndex],
        positions: positions.subarray(end - 2 * size, end),
        holeIndices: holeIndices[shapeIndex],
      };
    });
  };

  return {
    bounds,
    view,
    unitEdgeMinZoom: unitEdgeMinZoom ?? -Infinity,
    units: decodeShapes(units),
    unitNames: units.names,
    unitAreas: units.areas,
    edges: decodeShapes(edges),
    edgeKinds: edges.kinds,
    lakes: decodeShapes(lakes),
    towns: towns.names.map((name, index) => ({
      name,
      lon: towns.lon[index] / steps,
      lat: towns.lat[index] / steps,
      scale: towns.scales[index],
    })),
  };
}

/** @param {number[]} deltas */
function decodeDeltas(deltas) {
  const values = Int32Array.from(deltas);
  for (let index = 1; index < values.length; index++) values[index] += values[index - 1];
  return values;
}
