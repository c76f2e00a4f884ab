/** @file Entry point of the script in the place map's iframe, which completes folium's map. */

/** @import { Offset } from "../common/label_layout.js" */

import { getElement } from "../common/dom.js";
import {
  computeLabelArea,
  computeMarkerArea,
  isOccluded,
  LabelLayout,
} from "../common/label_layout.js";
import { configureMap, loadWorldLayer } from "../common/leaflet_map.js";

/**
 * @typedef {object} PlaceProperties
 * @property {string} role
 * @property {string} letter The role's symbol.
 * @property {string} nameHtml Escaped by the server.
 * @property {string} tooltipHtml Escaped by the server.
 * @property {number | null} radiusKm The uncertainty of an approximate position.
 */

/** At a higher zoom level, the world outline gives no context. */
const MAX_INITIAL_ZOOM = 8;
const MARKER_SIZE_PIXELS = 20;
const MARKER_RADIUS_PIXELS = MARKER_SIZE_PIXELS / 2;
const CHARACTER_WIDTH_PIXELS = 7;
/** The number of overlapping markers that a tooltip describes besides its own. */
const MAX_TOOLTIP_NEIGHBORS = 3;
const SUBJECT_ROLES = ["target", "child", "adjacent"];

// The script that folium generates calls these.
Object.assign(window, { createPlaceMarker, initializePlaceMap });

/**
 * @param {{ properties: PlaceProperties }} feature
 * @param {L.LatLng} position
 */
function createPlaceMarker({ properties: { role, letter, nameHtml, radiusKm } }, position) {
  const icon = L.divIcon({
    className: `pin role-${role} ${radiusKm ? "approximate" : ""}`,
    html: `<b>${letter}</b><span hidden>${nameHtml}</span>`,
    iconSize: [MARKER_SIZE_PIXELS, MARKER_SIZE_PIXELS],
  });
  // The table beside the map has everything that a tooltip does, so markers need no tab stop.
  return L.marker(position, { keyboard: false, icon });
}

/**
 * Sets the initial view, and adds tooltips, uncertainty circles, controls, labels and the world.
 *
 * @param {L.Map} map
 * @param {L.GeoJSON} markerLayer Markers in descending order of importance.
 */
function initializePlaceMap(map, markerLayer) {
  const markers = /** @type {L.Marker[]} */ (markerLayer.getLayers());
  setInitialView(map, markers);

  for (const [rank, marker] of markers.entries()) {
    const { role, radiusKm } = getProperties(marker);
    marker.setZIndexOffset(100 * (markers.length - rank));
    marker.bindTooltip(() => formatTooltip(map, marker, markers), {
      direction: "top",
      offset: [0, -MARKER_RADIUS_PIXELS],
    });
    if (radiusKm) {
      const style = { className: `radius role-${role}`, interactive: false };
      L.circle(marker.getLatLng(), { radius: 1000 * radiusKm, ...style }).addTo(map);
    }
  }

  const subjectMarkers = markers.filter((marker) =>
    SUBJECT_ROLES.includes(getProperties(marker).role),
  );
  const zoomToSubject = () =>
    fitMarkers(map, subjectMarkers.length ? subjectMarkers : markers, MAX_INITIAL_ZOOM + 2);
  configureMap(map, [
    ["◎", "Zoom to the subject", zoomToSubject],
    ["↺", "Show every place", () => fitMarkers(map, markers, MAX_INITIAL_ZOOM)],
  ]);
  Object.assign(map.getContainer(), { role: "region", ariaLabel: "Map of the places" });
  map.attributionControl.setPrefix(false);
  map.on("moveend", () => updateLabels(map, markers));
  updateLabels(map, markers);

  const crossesAntimeridian = markers.some((marker) => marker.getLatLng().lng > 180);
  for (const longitudeOffset of crossesAntimeridian ? [0, 360] : [0]) {
    loadWorldLayer(longitudeOffset).then((layer) => layer.addTo(map));
  }
}

/**
 * @param {L.Marker} marker
 * @returns {PlaceProperties}
 */
function getProperties(marker) {
  return marker.feature?.properties;
}

/**
 * @param {L.Map} map
 * @param {L.Marker[]} markers
 */
function setInitialView(map, markers) {
  // A country's marker would pull the view far from its town, and its outline is visible anyway.
  const localMarkers = markers.filter((marker) => getProperties(marker).role !== "parent");
  let maxZoom = MAX_INITIAL_ZOOM;
  // A single place needs more of its surroundings to be recognizable.
  if (localMarkers.length <= 1) maxZoom -= markers.length > 1 ? 2 : 3;
  fitMarkers(map, localMarkers.length ? localMarkers : markers, maxZoom);
}

/**
 * Fits the view to markers and their uncertainty circles, or shows the world if there are none.
 *
 * @param {L.Map} map
 * @param {L.Marker[]} markers
 * @param {number} maxZoom
 */
function fitMarkers(map, markers, maxZoom) {
  if (!markers.length) {
    map.setView([25, 10], 1);
    return;
  }
  const bounds = L.latLngBounds([]);
  for (const marker of markers) {
    const diameterMeters = 2000 * (getProperties(marker).radiusKm ?? 0);
    bounds.extend(marker.getLatLng().toBounds(diameterMeters));
  }
  map.fitBounds(bounds, { maxZoom, padding: [55, 55], animate: false });
}

/**
 * Returns HTML that describes `marker` and the markers that it overlaps.
 *
 * @param {L.Map} map
 * @param {L.Marker} marker
 * @param {L.Marker[]} markers
 */
function formatTooltip(map, marker, markers) {
  const point = map.latLngToLayerPoint(marker.getLatLng());
  const neighbors = markers.filter((other) => {
    const distance = map.latLngToLayerPoint(other.getLatLng()).distanceTo(point);
    return other !== marker && distance < MARKER_RADIUS_PIXELS;
  });
  const described = [marker, ...neighbors.slice(0, MAX_TOOLTIP_NEIGHBORS)];
  const paragraphs = described.map((each) => getProperties(each).tooltipHtml);
  const omittedCount = neighbors.length - MAX_TOOLTIP_NEIGHBORS;
  if (omittedCount > 0) paragraphs.push(`and ${omittedCount} more`);
  return paragraphs.map((html) => `<p>${html}</p>`).join("");
}

/**
 * Shows each name on the first free side of its marker. The first marker is always labeled.
 *
 * @param {L.Map} map
 * @param {L.Marker[]} markers
 */
function updateLabels(map, markers) {
  const points = markers.map((marker) => map.latLngToContainerPoint(marker.getLatLng()));
  const markerAreas = points.map((point) => computeMarkerArea(point, 8));
  const layout = new LabelLayout(map, markerAreas);
  for (const [index, point] of points.entries()) {
    const label = getElement(/** @type {HTMLElement} */ (markers[index].getElement()), "span");
    const width = CHARACTER_WIDTH_PIXELS * label.textContent.length;
    /** @type {{ offset: Offset, alignment: string }[]} */
    const sides = [
      { offset: [13, -8], alignment: "left" },
      { offset: [-13 - width, -8], alignment: "right" },
      { offset: [-width / 2, 12], alignment: "center" },
      { offset: [-width / 2, -28], alignment: "center" },
    ];
    let side = sides.find(({ offset }) => layout.isFree(computeLabelArea(point, offset, width)));
    if (index === 0) side ??= sides[0];
    label.hidden = !side || isOccluded(points, index, MARKER_RADIUS_PIXELS);
    if (!side || label.hidden) continue;
    const [left, top] = side.offset.map((pixels) => pixels + MARKER_RADIUS_PIXELS);
    label.style = `left:${left}px;top:${top}px;width:${width}px;text-align:${side.alignment}`;
    layout.occupy(computeLabelArea(point, side.offset, width));
  }
}
