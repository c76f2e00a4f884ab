/** @file The state that all deck.gl maps share. Streamlit may evaluate a bundle many times. */

/** @import { MapView } from "./map_view.js" */
/** @import { MapData } from "./types" */

/**
 * @typedef {object} Camera
 * @property {number} longitude
 * @property {number} latitude
 * @property {number} relativeZoom Zoom levels above the view of the whole region, so that the
 *   camera survives a resize.
 */

/**
 * @typedef {object} MapRegistry
 * @property {Map<string, Camera>} cameras The cameras that the user has moved, by id.
 * @property {Map<HTMLElement, { component: StreamlitComponent<MapData>, view?: MapView }>} maps
 *   The mounted maps, by root element.
 * @property {Record<string, unknown>} [layerClasses] The one definition of each custom layer.
 */

window.toponymyMaps ??= { cameras: new Map(), maps: new Map() };

export const registry = window.toponymyMaps;
