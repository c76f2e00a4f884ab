/**
 * @file A deck.gl layer that draws edges as native one-pixel lines, with opacity in place of width.
 *
 * Under software rendering, PathLayer takes many times as long for a region's thousands of edges.
 */

/** @import { Layer, UpdateParameters } from "@deck.gl/core" */
/** @import { Model } from "@luma.gl/engine" */
/** @import { Shape } from "./types" */

import { countSegments, createSegmentVertices, getLumaEngine } from "./segments.js";

/**
 * @typedef {object} HairlineProps
 * @property {Shape[]} data The edges.
 * @property {number[]} kinds By row: 1 for an edge of a province, and 0 otherwise.
 * @property {number} unitEdgeMinZoom Below this zoom level, only the provinces' edges are drawn.
 * @property {number[]} color
 * @property {number[]} provinceColor
 */

/**
 * @typedef {object} HairlineState
 * @property {string} [fragmentShader]
 * @property {Model} [model]
 * @property {number} vertexCount
 * @property {number} provinceVertexCount The provinces' edges come first among the vertices.
 */

const UNIT_EDGE_WIDTH_PIXELS = 0.6;
const PROVINCE_EDGE_WIDTH_PIXELS = 1;

// The shaders are not indented, because strings are not minified.
const VERTEX_SHADER = `#version 300 es
in vec3 positions;
out float kind;
void main() {
kind = positions.z;
gl_Position = project_position_to_clipspace(vec3(positions.xy, 0), vec3(0), vec3(0));
}`;

/** @param {HairlineProps} props */
function createFragmentShader({ color, provinceColor }) {
  const unitVector = formatColorVector(color, UNIT_EDGE_WIDTH_PIXELS);
  const provinceVector = formatColorVector(provinceColor, PROVINCE_EDGE_WIDTH_PIXELS);
  return `#version 300 es
precision highp float;
in float kind;
out vec4 color;
void main() { color = mix(${unitVector}, ${provinceVector}, kind) / 255.0; }`;
}

/**
 * Returns a GLSL color whose opacity imitates a line width.
 *
 * @param {number[]} color RGBA, from 0 to 255.
 * @param {number} width In CSS pixels.
 */
function formatColorVector([red, green, blue, alpha], width) {
  return `vec4(${[red, green, blue, Math.min(255, alpha * width * devicePixelRatio)]})`;
}

/**
 * Defines the class, which can extend `deck.Layer` only after deck.gl has loaded.
 *
 * @returns {unknown} A layer class that takes `HairlineProps`.
 */
export function defineHairlineLayer() {
  /** @type {typeof Layer<HairlineProps>} */
  const BaseLayer = deck.Layer;
  const engine = getLumaEngine();

  class HairlineLayer extends BaseLayer {
    static layerName = "HairlineLayer";

    initializeState() {}

    /** @param {UpdateParameters<Layer<HairlineProps>>} parameters */
    updateState({ props, changeFlags }) {
      const state = /** @type {HairlineState} */ (this.state);
      const fragmentShader = createFragmentShader(props);
      if (fragmentShader === state.fragmentShader && !changeFlags.dataChanged) return;
      const provinceEdges = props.data.filter(({ row }) => props.kinds[row]);
      const edges = provinceEdges.concat(props.data.filter(({ row }) => !props.kinds[row]));
      const value = createSegmentVertices(edges, props.kinds);
      const attributes = { positions: { size: 3, value } };
      state.model?.destroy();
      const model = new engine.Model(this.context.device, {
        ...this.getShaders({ vs: VERTEX_SHADER, fs: fragmentShader, modules: [deck.project32] }),
        geometry: new engine.Geometry({ topology: "line-list", attributes }),
      });
      const provinceVertexCount = 2 * countSegments(provinceEdges);
      this.setState({ fragmentShader, model, vertexCount: value.length / 3, provinceVertexCount });
    }

    draw() {
      const { model, vertexCount, provinceVertexCount } = /** @type {HairlineState} */ (this.state);
      const hasUnitEdges = this.context.viewport.zoom >= this.props.unitEdgeMinZoom;
      model?.setVertexCount(hasUnitEdges ? vertexCount : provinceVertexCount);
      model?.draw(this.context.renderPass);
    }
  }
  return HairlineLayer;
}
