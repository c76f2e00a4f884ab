/** @file Labels the members of a family on its map, and towns where there is room. */

/** @import { Offset } from "../common/label_layout.js" */
/** @import { FeatureNode, Scene } from "./types" */

import { createElement } from "../common/dom.js";
import {
  computeLabelArea,
  computeMarkerArea,
  isOccluded,
  LabelLayout,
  overlapsAny,
} from "../common/label_layout.js";
import { getSource } from "./feature_node.js";

const MAX_MEMBER_LABELS = 18;
const MAX_MEMBER_CANDIDATES = 10 * MAX_MEMBER_LABELS;
const MAX_LABEL_LENGTH = 36;
/** The weight and size of each kind of label, as in `family_map.css`. */
const MEMBER_FONT = "600 12.5px";
const TOWN_FONT = "400 11.5px";
/** Above the vector panes and below the tooltips. */
const PANE_Z_INDEX = 500;

/** The labels of one map. */
export class MapLabels {
  #map;
  #container = createElement("div", { className: "names", ariaHidden: "true" });
  /** Used only to measure text. */
  #context = /** @type {CanvasRenderingContext2D} */ (createElement("canvas", {}).getContext("2d"));

  /** @param {L.Map} map */
  constructor(map) {
    this.#map = map;
    const pane = map.createPane("names");
    pane.style.zIndex = `${PANE_Z_INDEX}`;
    pane.append(this.#container);
  }

  /**
   * Places the labels for the current view: the selected feature, its source, the other members,
   * then towns.
   *
   * @param {Scene} scene
   * @param {FeatureNode | undefined} selectedNode
   */
  update({ nodes, backdrop }, selectedNode) {
    const map = this.#map;
    const size = map.getSize();
    const toolbarArea = L.bounds([0, 0], [44, 138]);
    const scaleBarArea = L.bounds(size.subtract([115, 44]), size);
    const layout = new LabelLayout(map, [toolbarArea, scaleBarArea]);
    const { fontFamily } = getComputedStyle(this.#container);

    const priorityNodes = selectedNode ? [selectedNode, getSource(selectedNode, nodes)] : [];
    const members = [...new Set([...priorityNodes, ...nodes])]
      .filter((node) => node !== undefined)
      .map((node) => ({ node, point: map.latLngToContainerPoint(node.point) }))
      .filter(({ point }) => layout.isInFrame(point));
    const points = members.map(({ point }) => point);
    const markerAreas = points.map((point) => computeMarkerArea(point, 4));
    /** @param {L.Bounds} area */
    const avoidsMarkers = (area) => !overlapsAny(area, markerAreas);
    const labels = [];

    this.#context.font = `${MEMBER_FONT} ${fontFamily}`;
    for (const [rank, { node, point }] of members.slice(0, MAX_MEMBER_CANDIDATES).entries()) {
      if (labels.length >= MAX_MEMBER_LABELS) break;
      // The first two are labeled even if they coincide, and the first three may cover markers.
      if (rank > 1 && isOccluded(points, rank, 5)) continue;
      const { text, width } = this.#measureLabel(node.name);
      const freeAreas = listMemberOffsets(width)
        .map((offset) => computeLabelArea(point, offset, width))
        .filter((area) => layout.isFree(area));
      const area = freeAreas.find(avoidsMarkers) ?? (rank < 3 ? freeAreas[0] : undefined);
      if (!area) continue;
      layout.occupy(area);
      labels.push(createLabel(text, node === selectedNode ? "member chosen" : "member", area));
    }

    this.#context.font = `${TOWN_FONT} ${fontFamily}`;
    const maxLabelCount = labels.length + Math.max(5, 14 - labels.length / 2);
    for (const { name, point } of backdrop.towns) {
      if (labels.length >= maxLabelCount) break;
      const { text, width } = this.#measureLabel(name);
      const area = computeLabelArea(map.latLngToContainerPoint(point), [5, -8], width);
      if (!layout.isFree(area) || !avoidsMarkers(area)) continue;
      // The padding keeps towns sparse.
      layout.occupy(
        L.bounds(area.getTopLeft().subtract([30, 16]), area.getBottomRight().add([24, 16])),
      );
      labels.push(createLabel(text, "town", area));
    }

    L.DomUtil.setPosition(this.#container, map.containerPointToLayerPoint([0, 0]));
    this.#container.replaceChildren(...labels);
  }

  /**
   * Truncates a long name, and measures it in pixels in the context's current font.
   *
   * @param {string} name
   */
  #measureLabel(name) {
    const text = name.length > MAX_LABEL_LENGTH ? `${name.slice(0, MAX_LABEL_LENGTH - 1)}…` : name;
    return { text, width: this.#context.measureText(text).width + 2 };
  }
}

/**
 * Returns a label's positions in order of preference: right, left, above, below, then diagonal.
 *
 * @param {number} width
 * @returns {Offset[]}
 */
function listMemberOffsets(width) {
  return [
    [10, -8],
    [-width - 10, -8],
    [-width / 2, -25],
    [-width / 2, 9],
    [4, -24],
    [4, 8],
    [-width - 4, -24],
    [-width - 4, 8],
  ];
}

/**
 * @param {string} text
 * @param {string} className
 * @param {L.Bounds} area
 */
function createLabel(text, className, area) {
  const { x, y } = area.getTopLeft();
  return createElement("span", { className, style: `left:${x}px;top:${y}px` }, text);
}
