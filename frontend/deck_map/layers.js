/** @file Creates a map's deck.gl layers from the specification of `deck_layers.py`, and its dots. */

/** @import { Color, Layer } from "@deck.gl/core" */
/** @import { Basemap, Dots, MapArrays, MapData, Shape } from "./types" */

import { defineHairlineLayer } from "./hairline_layer.js";
import { registry } from "./registry.js";
import { defineSegmentLayer } from "./segment_layer.js";

const DOT_ALPHA = 220;

/**
 * @param {MapData} data
 * @param {MapArrays} arrays
 * @param {Basemap} basemap
 * @param {number} themeIndex 0 for the light theme and 1 for the dark one.
 * @param {number} dotScale The factor from a dot's radius to deck.gl's common space.
 * @returns {Layer[]} From bottom to top.
 */
export function createLayers(data, arrays, basemap, themeIndex, dotScale) {
  /** @type {Record<string, unknown>} */
  const constants = { ...basemap, encodedUnitClasses: data.arrays.unitClasses };
  for (const [name, pair] of Object.entries(data.colors)) {
    const color = pair[themeIndex];
    constants[name] = Array.isArray(color) ? color.map(parseHexColor) : parseHexColor(color);
  }
  registry.layerClasses ??= {
    HairlineLayer: defineHairlineLayer(),
    SegmentLayer: defineSegmentLayer(),
  };
  const configuration = {
    classes: { ...deck, ...registry.layerClasses },
    constants,
    functions: createSpecFunctions(basemap.edges, arrays),
  };
  const converted = new deck.JSONConverter({ configuration }).convert(JSON.parse(data.deck));
  // The basemap's polygons are already closed and flat, so deck.gl need not copy them.
  const layers = /** @type {{ layers: Layer[] }} */ (converted).layers.map((layer) =>
    layer instanceof deck.SolidPolygonLayer ? layer.clone({ _normalize: false }) : layer,
  );
  if (data.dots && data.legend) {
    layers.push(createDotLayer(data.dots, data.legend.colors[themeIndex], dotScale));
  }
  /** @param {Layer} layer */
  const getZIndex = (layer) => (layer.id.startsWith("lines") ? 1 : 0); // lines are above dots
  return layers.sort((a, b) => getZIndex(a) - getZIndex(b));
}

/**
 * Returns the functions that the specification calls by name, for accessors and for layer data.
 *
 * @param {Shape[]} edges
 * @param {MapArrays} arrays
 */
function createSpecFunctions(edges, { unitClasses, edgeClasses }) {
  return {
    /** @type {() => (item: unknown) => unknown} */
    identity: () => (item) => item,
    /** @type {(parameters: { value: unknown }) => () => unknown} */
    constant:
      ({ value }) =>
      () =>
        value,
    /** @type {(parameters: { values: unknown[] }) => (unit: Shape) => unknown} */
    lookUpByUnit:
      ({ values }) =>
      ({ row }) =>
        values[unitClasses[row]],
    /** @type {(parameters: { values: unknown[] }) => (edge: Shape) => unknown} */
    lookUpByEdge:
      ({ values }) =>
      ({ row }) =>
        values[edgeClasses[row]],
    /** Returns the edges of nonzero class, in ascending order of class. */
    selectEdges: () =>
      edges
        .filter(({ row }) => edgeClasses[row])
        .sort((a, b) => edgeClasses[a.row] - edgeClasses[b.row]),
  };
}

/**
 * Creates dots whose radius in pixels is capped, so that zooming in separates them.
 *
 * @param {Dots} dots
 * @param {string[]} colors A hex color for each group.
 * @param {number} scale The factor from `dots.radius` to deck.gl's common space.
 */
function createDotLayer({ lon, lat, group, name, radius }, colors, scale) {
  /** @type {Color[]} */
  const fillColors = colors.map(parseHexColor).map(([r, g, b]) => [r, g, b, DOT_ALPHA]);
  return new deck.ScatterplotLayer({
    id: "dots",
    data: group,
    getPosition: (_, { index }) => [lon[index], lat[index]],
    getFillColor: (groupIndex) => fillColors[groupIndex],
    getRadius: radius * scale,
    radiusUnits: "common",
    radiusMinPixels: 1.1,
    radiusMaxPixels: Math.max(4, radius),
    updateTriggers: { getFillColor: colors.join() },
    pickable: name.length > 0,
  });
}

/**
 * @param {string} color "#rrggbb" or "#rrggbbaa".
 * @returns {number[]} The channels, from 0 to 255.
 */
function parseHexColor(color) {
  return (color.match(/\w\w/g) ?? []).map((channel) => parseInt(channel, 16));
}
