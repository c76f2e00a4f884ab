/** @file One deck.gl map: its camera, input handling and redraws. */

/** @import { Deck, MapViewState, PickingInfo } from "@deck.gl/core" */
/** @import { Camera } from "./registry.js" */
/** @import { Basemap, Bounds, MapArrays, MapData, Pixel, Shape } from "./types" */

import { createElement, getElement } from "../common/dom.js";
import { clamp } from "../common/math.js";
import { allowPageScroll } from "./gestures.js";
import { createLabels } from "./labels.js";
import { enableLasso } from "./lasso.js";
import { createLayers } from "./layers.js";
import { createLegend } from "./legend.js";
import { registry } from "./registry.js";
import { getViewportEventType } from "./viewport_event.js";

const MIN_RELATIVE_ZOOM = -1;
const MAX_RELATIVE_ZOOM = 7;
const MAX_LATITUDE = 85;
const PAN_STEP_PIXELS = 40;
const CLICK_TOLERANCE_PIXELS = 6;
const TOOLTIP_OFFSET_PIXELS = 14;
/** The frame width from which dots have their full radius. */
const WIDE_FRAME_PIXELS = 600;
const VIEWPORT_DEBOUNCE_MS = 100;

/** @type {Record<string, Pixel>} */
const PAN_DIRECTION_BY_KEY = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
/** @type {Record<string, number>} */
const ZOOM_STEP_BY_KEY = { "+": 1, "=": 1, "-": -1, 0: 0 };

/** Draws a region in the elements of `deck_map.html`, and keeps its GPU state between results. */
export class MapView {
  #root;
  #frame;
  #canvas;
  #basemap;
  #component;
  #arrays;
  /** @type {Deck} */
  #deck;
  #resizeObserver;
  #hasSize = false;
  /** 0 for the light theme and 1 for the dark one. */
  #themeIndex = 0;
  /** Identifies the inputs from which the current layers were created. */
  #layersKey = "";
  /** The title of the result in the current layers. */
  #drawnTitle = "";
  /** @type {number | undefined} */
  #viewportTimer;
  #reportedViewportJson = "";

  /**
   * @param {HTMLElement} root
   * @param {Basemap} basemap
   * @param {StreamlitComponent<MapData>} component
   * @param {MapArrays} arrays
   */
  constructor(root, basemap, component, arrays) {
    this.#root = root;
    this.#basemap = basemap;
    this.#component = component;
    this.#arrays = arrays;
    this.#frame = getElement(root, ".frame");
    this.#canvas = /** @type {HTMLCanvasElement} */ (getElement(root, "canvas"));
    const aspectRatio = computeAspectRatio(this.#defaultBounds);
    this.#frame.style.aspectRatio = `${Math.min(this.#data.maxAspectRatio, aspectRatio)}`;
    this.#resizeObserver = new ResizeObserver(() => {
      this.#hasSize = true;
      this.draw();
    });
    this.#deck = this.#createDeck();
    this.#addInputListeners();
  }

  /**
   * Displays a new result on the same region.
   *
   * @param {StreamlitComponent<MapData>} component
   * @param {MapArrays} arrays The decoded `arrays` of its data.
   */
  update(component, arrays) {
    this.#component = component;
    this.#arrays = arrays;
    const { data } = component;
    const root = this.#root;
    this.#deck.setProps({ controller: this.#controllerOptions });
    getElement(root, ".help").textContent =
      `Arrows move, + and − zoom, Enter ${data.isClickable ? "picks" : "reads"} the middle`;
    this.#updateTooltip(); // it describes the previous result
    this.#themeIndex = hasLightText(root) ? 1 : 0;
    this.#canvas.ariaLabel = data.title;
    getElement(root, ".credit").textContent = data.attribution;
    getElement(root, ".legend").replaceChildren(...createLegend(data, this.#themeIndex));
    this.draw();
    root.dataset.dots = `${data.dots?.group.length ?? 0}`;
  }

  /** Applies the current camera, and recreates the layers if their inputs have changed. */
  draw() {
    const data = this.#data;
    const basemap = this.#basemap;
    const themeIndex = this.#themeIndex;
    const { dataset } = this.#root;
    const viewState = this.#viewState;
    this.#deck.setProps({ viewState });
    if (!this.#hasSize) return;

    const dotScale = data.dots ? this.#computeDotScale() : 0;
    const { unitClasses, edgeClasses } = data.arrays;
    const inputs = [themeIndex, data.deck, data.colors, data.dots?.checksum, dotScale];
    const layersKey = JSON.stringify([...inputs, unitClasses, edgeClasses]);
    if (layersKey !== this.#layersKey) {
      const layers = createLayers(data, this.#arrays, basemap, themeIndex, dotScale);
      this.#deck.setProps({ layers });
    } else if (dataset.painted) {
      dataset.painted = data.title; // the image is the same, so deck.gl will not render again
    }
    this.#layersKey = layersKey;
    this.#drawnTitle = data.title;

    const labels = createLabels(data.pins, basemap, this.#viewport, this.#camera.relativeZoom);
    getElement(this.#root, ".labels").replaceChildren(...labels);
    dataset.zoom = viewState.zoom.toFixed(2);
    clearTimeout(this.#viewportTimer);
    this.#viewportTimer = window.setTimeout(() => this.#reportViewport(), VIEWPORT_DEBOUNCE_MS);
  }

  /** Releases the timer, the observer and the GPU resources. */
  destroy() {
    clearTimeout(this.#viewportTimer);
    this.#resizeObserver.disconnect();
    this.#deck.finalize();
  }

  get #data() {
    return this.#component.data;
  }

  get #defaultBounds() {
    return this.#basemap.view ?? this.#basemap.bounds;
  }

  get #frameSize() {
    return { width: this.#frame.clientWidth || 300, height: this.#frame.clientHeight || 200 };
  }

  get #controllerOptions() {
    const [[west], [east]] = this.#basemap.bounds;
    return {
      dragRotate: false,
      touchRotate: false,
      keyboard: false,
      doubleClickZoom: !this.#data.isClickable,
      // Normalization would move the camera 360° away from a region that extends past ±180°.
      normalize: west >= -180 && east <= 180,
    };
  }

  /** The viewport that contains the whole region. */
  get #regionViewport() {
    return this.#fitBounds(this.#basemap.bounds);
  }

  get #camera() {
    const { cameraId, initialBounds } = this.#data;
    return (
      registry.cameras.get(cameraId) ??
      this.#createCamera(this.#fitBounds(initialBounds ?? this.#defaultBounds))
    );
  }

  get #viewState() {
    const { longitude, latitude, relativeZoom } = this.#camera;
    const { zoom } = this.#regionViewport;
    return {
      longitude,
      latitude,
      zoom: zoom + relativeZoom,
      minZoom: zoom + MIN_RELATIVE_ZOOM,
      maxZoom: zoom + MAX_RELATIVE_ZOOM,
    };
  }

  get #viewport() {
    return new deck.WebMercatorViewport({ ...this.#viewState, ...this.#frameSize });
  }

  #createDeck() {
    return new deck.Deck({
      canvas: this.#canvas,
      controller: this.#controllerOptions,
      // The layers are coplanar: a depth test would let hairlines flicker through those above them.
      parameters: { depthCompare: "always" },
      touchAction: "pan-x pan-y",
      // A resize reports the current view again, which must not be stored as the user's choice.
      onViewStateChange: ({ viewState }) => {
        const previous = this.#deck.props.viewState ?? viewState;
        const axes = /** @type {const} */ (["longitude", "latitude", "zoom"]);
        const hasMoved = axes.some((axis) => Math.abs(viewState[axis] - previous[axis]) > 1e-9);
        if (hasMoved) this.#moveCamera(viewState);
      },
      // If it had layers earlier, deck.gl would draw them at the canvas's default size first.
      onLoad: () => this.#resizeObserver.observe(this.#canvas),
      onHover: (info) => this.#updateTooltip(info),
      getCursor: ({ isDragging }) => {
        if (isDragging) return "grabbing";
        return this.#data.isClickable ? "pointer" : "grab";
      },
      onAfterRender: () => {
        if (this.#drawnTitle) this.#root.dataset.painted = this.#drawnTitle;
      },
    });
  }

  #addInputListeners() {
    const canvas = this.#canvas;
    for (const button of getElement(this.#root, ".zoom").querySelectorAll("button")) {
      button.onclick = () => this.#zoomBy(Number(button.value));
    }
    canvas.onkeydown = (event) => this.#handleKey(event);
    allowPageScroll(this.#frame);
    if (this.#data.hasLasso) enableLasso(this.#frame, (vertices) => this.#sendOutline(vertices));
    // deck.gl drops its own click event if the press is slow, as it is on a busy computer.
    canvas.onpointerdown = (press) => {
      canvas.onclick = ({ x, y, offsetX, offsetY }) => {
        const distance = Math.hypot(x - press.x, y - press.y);
        if (distance < CLICK_TOLERANCE_PIXELS) this.#handleClick(offsetX, offsetY);
      };
    };
    canvas.onblur = () => this.#updateTooltip();
    this.#frame.onpointerleave = () => this.#updateTooltip();
  }

  /** @param {Bounds} bounds */
  #fitBounds(bounds) {
    return new deck.WebMercatorViewport(this.#frameSize).fitBounds(bounds, { padding: 12 });
  }

  /** Returns the factor from a dot's radius in pixels, at the default view, to common space. */
  #computeDotScale() {
    const frameScale = Math.min(1, this.#frameSize.width / WIDE_FRAME_PIXELS);
    return frameScale / 2 ** this.#fitBounds(this.#defaultBounds).zoom;
  }

  /**
   * @param {Pick<MapViewState, "longitude" | "latitude" | "zoom">} viewState
   * @returns {Camera}
   */
  #createCamera({ longitude, latitude, zoom }) {
    const offset = zoom - this.#regionViewport.zoom;
    return {
      longitude,
      latitude,
      relativeZoom: clamp(offset, MIN_RELATIVE_ZOOM, MAX_RELATIVE_ZOOM),
    };
  }

  /**
   * Stores the camera, and redraws every map, since others may share it.
   *
   * @param {Pick<MapViewState, "longitude" | "latitude" | "zoom">} viewState
   */
  #moveCamera(viewState) {
    registry.cameras.set(this.#data.cameraId, this.#createCamera(viewState));
    for (const { view } of registry.maps.values()) view?.draw();
  }

  /** @param {number} step Zoom levels to add, or 0 to show the whole region. */
  #zoomBy(step) {
    const viewState = this.#viewState;
    this.#moveCamera(step ? { ...viewState, zoom: viewState.zoom + step } : this.#regionViewport);
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { key } = event;
    const { width, height } = this.#frameSize;
    if (key === "Enter") {
      this.#handleClick(width / 2, height / 2);
    } else if (key in ZOOM_STEP_BY_KEY) {
      this.#zoomBy(ZOOM_STEP_BY_KEY[key]);
    } else if (key in PAN_DIRECTION_BY_KEY) {
      const step = PAN_STEP_PIXELS / (event.shiftKey ? 8 : 1);
      const [dx, dy] = PAN_DIRECTION_BY_KEY[key];
      const center = [width / 2 + dx * step, height / 2 + dy * step];
      const [longitude, unclampedLatitude] = this.#viewport.unproject(center);
      const latitude = clamp(unclampedLatitude, -MAX_LATITUDE, MAX_LATITUDE);
      this.#moveCamera({ ...this.#viewState, longitude, latitude });
    } else {
      return;
    }
    if (key !== "Enter") this.#updateTooltip();
    event.preventDefault();
  }

  /**
   * @param {number} x In pixels from the left of the frame.
   * @param {number} y In pixels from its top.
   */
  #handleClick(x, y) {
    this.#updateTooltip(this.#deck.pickObject({ x, y })); // a touch screen has no hover
    if (!this.#data.isClickable) return;
    const [lon, lat] = this.#viewport.unproject([x, y]);
    this.#component.setTriggerValue("click", { lat, lon });
  }

  /** @param {Pixel[]} vertices */
  #sendOutline(vertices) {
    const viewport = this.#viewport;
    const coordinates = vertices.map((vertex) => viewport.unproject(vertex));
    this.#component.setTriggerValue("outline", coordinates);
  }

  /**
   * Describes the dot and the unit at a picked position, or hides the tooltip if there are none.
   *
   * @param {PickingInfo | null} [info]
   */
  #updateTooltip(info) {
    const tooltip = getElement(this.#root, ".tip");
    tooltip.hidden = true;
    if (!info?.layer) return;
    const { layer, index, x, y } = info;
    const isDot = layer.id === "dots";
    const unitInfo =
      layer.id === "units" ? info : this.#deck.pickObject({ x, y, layerIds: ["units"] });
    /** @type {Shape | undefined} */
    const unit = unitInfo?.object;
    if (!isDot && !unit) return;

    const lines = unit ? this.#describeUnit(unit.row) : [];
    if (isDot) lines.unshift(this.#data.dots?.name[index] ?? "");
    tooltip.replaceChildren(...lines.filter(Boolean).map((line) => createElement("div", {}, line)));
    tooltip.hidden = false;
    const maxLeft = this.#frame.clientWidth - tooltip.offsetWidth;
    tooltip.style.left = `${clamp(x + TOOLTIP_OFFSET_PIXELS, 0, maxLeft)}px`;
    const maxTop = this.#frame.clientHeight - tooltip.offsetHeight;
    tooltip.style.top = `${Math.min(y + TOOLTIP_OFFSET_PIXELS, maxTop)}px`;
  }

  /**
   * Returns the lines of a unit's tooltip, some of which may be empty.
   *
   * @param {number} row
   */
  #describeUnit(row) {
    const { unitNames, unitAreas } = this.#basemap;
    const result = this.#data.tooltips?.[this.#arrays.tooltipIndices[row]] ?? "";
    return [unitNames[row], unitAreas[row], result];
  }

  /** Dispatches the visible bounds if they have changed. The server computes the initial ones. */
  #reportViewport() {
    const { cameraId, key } = this.#data;
    if (!registry.cameras.has(cameraId)) return;
    const detail = { cameraId, bounds: this.#viewport.getBounds() };
    const json = JSON.stringify(detail);
    if (json === this.#reportedViewportJson) return;
    this.#reportedViewportJson = json;
    window.dispatchEvent(new CustomEvent(getViewportEventType(key), { detail }));
  }
}

/**
 * Returns width divided by height in Web Mercator.
 *
 * @param {Bounds} bounds
 */
function computeAspectRatio([[west, south], [east, north]]) {
  /** @param {number} latitude */
  const projectLatitude = (latitude) =>
    (Math.asinh(Math.tan((latitude * Math.PI) / 180)) * 180) / Math.PI;
  return (east - west) / (projectLatitude(north) - projectLatitude(south));
}

/**
 * Returns whether an element's text is light, as it is in the dark theme.
 *
 * @param {HTMLElement} element
 */
function hasLightText(element) {
  const green = getComputedStyle(element).color.match(/\d+/g)?.[1];
  return Number(green) > 128;
}
