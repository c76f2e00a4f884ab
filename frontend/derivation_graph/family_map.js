/** @file Draws a family on a Leaflet map: each member's shape and marker, and an arc for each link. */

/** @import { FeatureNode, Paths, Scene } from "./types" */

import { createElement, getElement } from "../common/dom.js";
import { configureMap, loadWorldLayer } from "../common/leaflet_map.js";
import { formatTooltipLines, getSource, MIN_CONFIDENT_PROBABILITY } from "./feature_node.js";
import { MapLabels } from "./map_labels.js";

/** A family with more members has thinner arcs and smaller markers. */
const MAX_SPARSE_MEMBER_COUNT = 60;
/** The marker radius of the root and of the selected feature. */
const LARGE_RADIUS_PIXELS = 7;
const ARC_SEGMENT_COUNT = 20;
const ARC_CURVATURE = 0.6;
/** From bottom to top. */
const PANE_NAMES = ["backdrop", "shapes", "arcs", "marks"];

/** Controls the `.chart` element of `derivation_graph.html`. */
export class FamilyMap {
  #root;
  #map;
  #onSelect;
  #labels;
  #sceneLayers;
  #selectionLayers;
  /** @type {Scene | undefined} */
  #scene;
  /** @type {FeatureNode | undefined} */
  #selectedNode;
  #isWorldRequested = false;
  #isDestroyed = false;

  /**
   * @param {HTMLElement} root
   * @param {(node: FeatureNode) => void} onSelect Called when the user clicks a feature.
   */
  constructor(root, onSelect) {
    const map = L.map(getElement(root, ".leaflet"), {
      zoomControl: false,
      attributionControl: false,
      zoomSnap: 0,
      minZoom: 1,
      maxZoom: 18,
      zoomAnimation: false, // labels are placed for each view, and would lag behind an animation
    });
    this.#root = root;
    this.#map = map;
    this.#onSelect = onSelect;
    this.#labels = new MapLabels(map);
    for (const [index, name] of PANE_NAMES.entries()) {
      map.createPane(name).style.zIndex = `${300 + index}`;
    }
    this.#sceneLayers = L.layerGroup().addTo(map);
    this.#selectionLayers = L.layerGroup().addTo(map);
    map.on("move", () => this.#updateLabels());
    map.on("moveend", () => this.#updateWorldLayer());
    configureMap(map, [
      ["◎", "Zoom to the chosen link", () => this.#fitSelectedLink()],
      ["↺", "Show the whole family", () => this.fitFamily()],
    ]);
  }

  /**
   * Replaces the family and clears the selection. The view is kept if the bounds are the same.
   *
   * @param {Scene} scene
   */
  setScene(scene) {
    const hasSameBounds = String(scene.initialBounds) === String(this.#scene?.initialBounds);
    this.#scene = scene;
    this.#selectedNode = undefined;
    this.#root.classList.toggle("flat", scene.isFlat);
    this.#sceneLayers.clearLayers();
    this.#selectionLayers.clearLayers();
    if (!hasSameBounds) this.fitFamily();
    this.#addBackdrop(scene.backdrop);
    this.#addMembers(scene.nodes);
    this.#updateLabels();
  }

  /**
   * Highlights a feature and its links back to the root, and pans to it if it is out of view.
   *
   * @param {number} index An index into the scene's nodes.
   */
  selectNode(index) {
    if (!this.#scene) return;
    const { nodes } = this.#scene;
    const node = nodes[index];
    this.#selectedNode = node;
    /** @type {L.Path[]} */
    const layers = createShapeLayers(node, "chosen", false);
    for (let derived = node; derived.sourceIndex !== null; derived = nodes[derived.sourceIndex]) {
      layers.push(createArc(nodes[derived.sourceIndex], derived, "lineage"));
    }
    const className = `mark chosen ${node.group}`;
    const style = { pane: "marks", interactive: false, radius: LARGE_RADIUS_PIXELS, className };
    layers.push(L.circleMarker(node.point, style));
    this.#selectionLayers.clearLayers();
    for (const layer of layers) layer.addTo(this.#selectionLayers);
    const isVisible = this.#map.getBounds().contains(node.point);
    if (!isVisible) this.#map.panTo(node.point, { animate: false });
    this.#updateLabels();
  }

  /** Shows the whole family at the container's current size. */
  fitFamily() {
    if (!this.#scene) return;
    this.#map.invalidateSize();
    this.#map.fitBounds(this.#scene.initialBounds, { padding: [34, 34], animate: false });
  }

  /** Releases the Leaflet map. */
  destroy() {
    this.#isDestroyed = true;
    this.#map.remove();
  }

  /** @param {Scene["backdrop"]} backdrop */
  #addBackdrop({ layers, dots }) {
    const options = { pane: "backdrop", interactive: false };
    for (const [className, paths] of Object.entries(layers)) {
      for (const layer of createPathLayers(paths, className, options))
        layer.addTo(this.#sceneLayers);
    }
    // Zero-length lines with round caps draw all of the dots as one path.
    const lines = dots.map((point) => [point, point]);
    const style = { ...options, className: "dots", smoothFactor: 0, noClip: true };
    L.polyline(lines, style).addTo(this.#sceneLayers);
  }

  /** @param {FeatureNode[]} nodes */
  #addMembers(nodes) {
    const isDense = nodes.length > MAX_SPARSE_MEMBER_COUNT;
    this.#root.classList.toggle("crowded", isDense);
    const derivedRadius = isDense ? 3.5 : 5;
    // Larger polygons are drawn first, so that they do not take pointer events from smaller ones.
    const members = nodes.map((node) => ({ node, area: computeBoundingArea(node.shape) }));
    members.sort((a, b) => b.area - a.area);

    let rootMarker;
    for (const { node } of members) {
      const source = getSource(node, nodes);
      const radius = source ? derivedRadius : LARGE_RADIUS_PIXELS;
      const className = `mark ${node.group}`;
      const marker = L.circleMarker(node.point, { pane: "marks", radius, className });
      if (source) {
        const dashClass = node.probability < MIN_CONFIDENT_PROBABILITY ? "doubtful" : "";
        createArc(source, node, `${node.group} ${dashClass}`).addTo(this.#sceneLayers);
      } else {
        rootMarker = marker;
      }
      for (const layer of [...createShapeLayers(node, node.group, true), marker]) {
        layer.addTo(this.#sceneLayers);
        layer.bindTooltip(() => createTooltip(node, nodes), { sticky: true, opacity: 1 });
        layer.on("click", () => this.#onSelect(node));
        // Keyboard navigation is provided by the tree and the table.
        layer.getElement()?.setAttribute("tabindex", "-1");
      }
    }
    rootMarker?.bringToFront();
  }

  /** Shows the selected feature and the nearest part of its source. */
  #fitSelectedLink() {
    if (!this.#scene || !this.#selectedNode) return this.fitFamily();
    const map = this.#map;
    const { point, shape, sourceIndex } = this.#selectedNode;
    const source = this.#scene.nodes[sourceIndex ?? 0];
    const sourcePoints = source.shape.lines?.flat() ?? [source.point];
    const nearestPoint = sourcePoints.reduce((a, b) =>
      map.distance(point, a) < map.distance(point, b) ? a : b,
    );
    const vertices = [shape.rings ?? [], shape.lines ?? []].flatMap((paths) => paths.flat());
    const bounds = L.latLng(point)
      .toBounds(400)
      .extend([nearestPoint, ...vertices]);
    const maxZoom = map.getBoundsZoom(this.#scene.initialBounds) + 4;
    map.fitBounds(bounds, { padding: [70, 70], maxZoom, animate: false });
  }

  #updateLabels() {
    if (this.#scene) this.#labels.update(this.#scene, this.#selectedNode);
  }

  /** Replaces the backdrop with the world outline while the view extends past the backdrop. */
  async #updateWorldLayer() {
    if (!this.#scene) return;
    const { isFlat, backdrop } = this.#scene;
    const needsWorld = !isFlat && !L.latLngBounds(backdrop.extent).contains(this.#map.getBounds());
    this.#root.classList.toggle("beyond", needsWorld);
    if (!needsWorld || this.#isWorldRequested) return;
    this.#isWorldRequested = true;
    const layer = await loadWorldLayer();
    if (!this.#isDestroyed) layer.addTo(this.#map);
  }
}

/**
 * Creates one layer for all rings and one for all lines, which is far faster than one per path.
 *
 * @param {Paths} paths
 * @param {string} className
 * @param {L.PolylineOptions} options
 * @returns {L.Path[]}
 */
function createPathLayers({ rings, lines }, className, options) {
  /** @type {L.PolylineOptions} */
  const style = { fillRule: "nonzero", smoothFactor: 0.5, ...options };
  const layers = [];
  if (rings) layers.push(L.polygon(rings, { ...style, className: `${className} rings` }));
  if (lines) layers.push(L.polyline(lines, { ...style, className: `${className} lines` }));
  return layers;
}

/**
 * @param {FeatureNode} node
 * @param {string} className
 * @param {boolean} interactive Whether the layers receive pointer events.
 */
function createShapeLayers({ shape, isSchematic }, className, interactive) {
  const classNames = `shape ${className} ${isSchematic ? "sketch" : ""}`;
  return createPathLayers(shape, classNames, { pane: "shapes", interactive });
}

/**
 * Creates a parabola in Web Mercator from `source` to `derived`, bending to its right.
 *
 * @param {FeatureNode} source
 * @param {FeatureNode} derived
 * @param {string} className
 */
function createArc(source, derived, className) {
  const projection = L.Projection.SphericalMercator;
  const start = projection.project(L.latLng(source.point));
  const chord = projection.project(L.latLng(derived.point)).subtract(start);
  const normal = L.point(chord.y, -chord.x);
  const points = Array.from({ length: ARC_SEGMENT_COUNT + 1 }, (_, index) => {
    const fraction = index / ARC_SEGMENT_COUNT;
    const deflection = normal.multiplyBy(ARC_CURVATURE * fraction * (1 - fraction));
    return projection.unproject(start.add(chord.multiplyBy(fraction)).add(deflection));
  });
  const style = { pane: "arcs", interactive: false, smoothFactor: 0.2 };
  return L.polyline(points, { ...style, className: `arc ${className}` });
}

/**
 * @param {FeatureNode} node
 * @param {FeatureNode[]} nodes
 */
function createTooltip(node, nodes) {
  const lines = formatTooltipLines(node, nodes).map((line) => createElement("div", {}, line));
  return createElement("div", {}, ...lines);
}

/**
 * Returns the area of the bounding box of the rings in square degrees, or 0 if there are none.
 *
 * @param {Paths} paths
 */
function computeBoundingArea({ rings }) {
  if (!rings) return 0;
  const bounds = L.latLngBounds(rings.flat());
  return (bounds.getEast() - bounds.getWest()) * (bounds.getNorth() - bounds.getSouth());
}
