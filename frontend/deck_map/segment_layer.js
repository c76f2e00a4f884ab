/**
 * @file A deck.gl layer that draws each segment of some edges as a rectangle, without joints.
 *
 * LineLayer uses instancing, which takes several times as long under software rendering.
 */

/** @import { Layer, UpdateParameters } from "@deck.gl/core" */
/** @import { Model } from "@luma.gl/engine" */
/** @import { Shape } from "./types" */

import { countSegments, getLumaEngine } from "./segments.js";

/**
 * @typedef {object} SegmentProps
 * @property {Shape[]} data The edges, from bottom to top.
 * @property {(edge: Shape) => number[]} getColor RGB, from 0 to 255.
 * @property {(edge: Shape) => number} getWidth In pixels.
 */

const RECTANGLE_INDICES = [0, 1, 2, 0, 2, 3];

// The shaders are not indented, because strings are not minified. `positions` has this end of the
// segment and a signed half width. A rectangle extends past both ends, to cover the joints.
const VERTEX_SHADER = `#version 300 es
in vec3 positions;
in vec2 otherEnds;
in vec3 colors;
out vec3 rgb;
void main() {
rgb = colors / 255.0;
vec4 here = project_position_to_clipspace(vec3(positions.xy, 0), vec3(0), vec3(0));
vec4 there = project_position_to_clipspace(vec3(otherEnds, 0), vec3(0), vec3(0));
vec2 outward = (here.xy - there.xy) * project.viewportSize;
outward /= max(length(outward), 1e-9);
vec2 offset = vec2(-outward.y, outward.x) * positions.z + outward * abs(positions.z) * 0.5;
gl_Position = here + vec4(project_pixel_size_to_clipspace(offset), 0, 0);
}`;
const FRAGMENT_SHADER = `#version 300 es
precision highp float;
in vec3 rgb;
out vec4 color;
void main() { color = vec4(rgb, 1); }`;

/**
 * Returns the attributes and indices of four vertices per segment.
 *
 * @param {SegmentProps} props
 */
function createRectangles({ data, getColor, getWidth }) {
  const vertexCount = 4 * countSegments(data);
  const positions = new Float32Array(3 * vertexCount);
  const otherEnds = new Float32Array(2 * vertexCount);
  const colors = new Float32Array(3 * vertexCount);
  let vertex = 0;
  for (const edge of data) {
    const color = getColor(edge);
    const halfWidth = getWidth(edge) / 2;
    for (let start = 0; start < edge.positions.length - 2; start += 2) {
      for (let corner = 0; corner < 4; corner++, vertex++) {
        const here = corner < 2 ? start : start + 2;
        const there = corner < 2 ? start + 2 : start;
        for (let axis = 0; axis < 2; axis++) {
          positions[3 * vertex + axis] = edge.positions[here + axis];
          otherEnds[2 * vertex + axis] = edge.positions[there + axis];
        }
        positions[3 * vertex + 2] = corner % 2 ? halfWidth : -halfWidth;
        for (let channel = 0; channel < 3; channel++) colors[3 * vertex + channel] = color[channel];
      }
    }
  }
  const indices = new Uint32Array(1.5 * vertexCount).map(
    (_, index) => 4 * Math.floor(index / 6) + RECTANGLE_INDICES[index % 6],
  );
  const attributes = {
    positions: { size: 3, value: positions },
    otherEnds: { size: 2, value: otherEnds },
    colors: { size: 3, value: colors },
  };
  return { attributes, indices };
}

/**
 * Defines the class, which can extend `deck.Layer` only after deck.gl has loaded.
 *
 * @returns {unknown} A layer class that takes `SegmentProps`.
 */
export function defineSegmentLayer() {
  /** @type {typeof Layer<SegmentProps>} */
  const BaseLayer = deck.Layer;
  const engine = getLumaEngine();

  class SegmentLayer extends BaseLayer {
    static layerName = "SegmentLayer";

    initializeState() {}

    /** @param {UpdateParameters<Layer<SegmentProps>>} parameters */
    updateState({ props, changeFlags }) {
      if (!changeFlags.dataChanged || !props.data.length) return;
      const geometry = new engine.Geometry({
        topology: "triangle-list",
        ...createRectangles(props),
      });
      const { model } = /** @type {{ model?: Model }} */ (this.state);
      if (model) return model.setGeometry(geometry);
      const shaders = { vs: VERTEX_SHADER, fs: FRAGMENT_SHADER, modules: [deck.project32] };
      this.setState({
        model: new engine.Model(this.context.device, { ...this.getShaders(shaders), geometry }),
      });
    }

    draw() {
      const { model } = /** @type {{ model?: Model }} */ (this.state);
      if (this.props.data.length) model?.draw(this.context.renderPass);
    }
  }
  return SegmentLayer;
}
