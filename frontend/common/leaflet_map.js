/**
 * @file The controls and world outline that the Leaflet maps share. Styles: `leaflet_map.css`.
 *
 * `L` is the global that `static/vendor/leaflet.js` defines.
 */

import { createElement } from "./dom.js";
import { loadStaticFile } from "./static_files.js";

/** @typedef {[symbol: string, title: string, onClick: () => void]} MapButton */

/** Below Leaflet's tile pane, which is at 200. */
const WORLD_PANE_Z_INDEX = 150;

/**
 * Adds buttons, a scale and the pane for `loadWorldLayer`, and lets the page scroll over the map.
 *
 * @param {L.Map} map
 * @param {MapButton[]} extraButtons Placed below the zoom buttons.
 */
export function configureMap(map, extraButtons) {
  addMapControls(map, extraButtons);
  allowPageScroll(map);
  map.createPane("world").style.zIndex = `${WORLD_PANE_Z_INDEX}`;
}

/**
 * Loads the coarse outline of countries, provinces and lakes.
 *
 * @param {number} [longitudeOffset] A multiple of 360, for a copy beyond the antimeridian.
 * @returns {Promise<L.GeoJSON>}
 */
export async function loadWorldLayer(longitudeOffset = 0) {
  const features = await loadStaticFile("world.json", async (url) => (await fetch(url)).json());
  return L.geoJson(features, {
    pane: "world",
    interactive: false,
    style: (feature) => ({ className: feature?.properties.kind }),
    coordsToLatLng: ([lon, lat]) => L.latLng(lat, lon + longitudeOffset),
  });
}

/**
 * @param {L.Map} map
 * @param {MapButton[]} extraButtons
 */
function addMapControls(map, extraButtons) {
  /** @type {MapButton[]} */
  const zoomButtons = [
    ["+", "Zoom in", () => map.zoomIn()],
    ["−", "Zoom out", () => map.zoomOut()],
  ];
  const buttons = [...zoomButtons, ...extraButtons].map(([symbol, title, onclick]) =>
    createElement("button", { title, ariaLabel: title, onclick }, symbol),
  );
  const toolbar = createElement("div", { className: "map-tools" }, ...buttons);
  L.DomEvent.disableClickPropagation(toolbar);
  const control = new L.Control({ position: "topleft" });
  control.onAdd = () => toolbar;
  control.addTo(map);
  L.control.scale({ position: "bottomright" }).addTo(map);
}

/**
 * Lets one finger scroll the page, and the wheel too until the map is clicked. Two fingers pan as
 * well as zoom, through Leaflet's pinch handler.
 *
 * @param {L.Map} map
 */
function allowPageScroll(map) {
  map.scrollWheelZoom.disable();
  map.on("focus click", () => map.scrollWheelZoom.enable());
  map.on("blur mouseout", () => map.scrollWheelZoom.disable());
  /** @param {PointerEvent} event */
  const toggleDragging = ({ pointerType }) => {
    if (pointerType === "touch") map.dragging.disable();
    else map.dragging.enable();
  };
  map.getContainer().addEventListener("pointerdown", toggleDragging, { capture: true });
  map.getContainer().style.touchAction = "pan-x pan-y";
}
