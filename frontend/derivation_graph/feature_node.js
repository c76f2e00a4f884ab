/** @file Describes the members of a family and their links. */

/** @import { FeatureNode } from "./types" */

import { capitalize } from "../common/text.js";

/** A link with a lower probability is drawn dashed. */
export const MIN_CONFIDENT_PROBABILITY = 0.5;

/**
 * Returns the feature after which `node` is named, or undefined for the root.
 *
 * @param {FeatureNode} node
 * @param {FeatureNode[]} nodes All nodes of the scene.
 */
export function getSource(node, nodes) {
  return node.sourceIndex === null ? undefined : nodes[node.sourceIndex];
}

/**
 * @param {FeatureNode} node
 * @param {FeatureNode[]} nodes All nodes of the scene.
 * @returns {string[]}
 */
export function formatTooltipLines(node, nodes) {
  const source = getSource(node, nodes);
  const lines = [node.name, capitalize(node.category)];
  if (source) lines.push(`Named after ${source.name} (${node.probabilityText})`);
  if (node.isSchematic) lines.push("Only its two ends are known");
  return lines;
}

/**
 * Returns the code of the one state that distinguishes a feature from its namesakes, or "".
 *
 * @param {FeatureNode} node
 */
export function getStateCode({ state }) {
  return state.length === 2 ? state : "";
}
