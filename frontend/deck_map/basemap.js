/** @file Loads a region's geometry and deck.gl, once each, so a new result sends only its colors. */

/** @import { Basemap, BasemapSource } from "./types" */

import { loadStaticFile, loadStaticScript } from "../common/static_files.js";
import { decodeBasemap } from "./basemap_decoder.js";

/** @typedef {PromiseWithResolvers<Basemap> & { isResolved?: boolean }} PendingBasemap */

/** Defines the globals `deck` and `luma`. */
export function loadDeckLibrary() {
  return loadStaticScript("vendor/deck.gl.min.js");
}

/**
 * Fetches a shipped region's geometry, or waits for `receiveUploadedBasemap`.
 *
 * @param {BasemapSource} source
 * @returns {Promise<Basemap>}
 */
export function loadBasemap({ path, regionId }) {
  return path ? loadStaticFile(path, fetchBasemap) : getPendingBasemap(regionId).promise;
}

/**
 * Passes the geometry of a region without a static file to its maps, whether or not they are mounted yet.
 *
 * @param {string} regionId
 * @param {string} json The output of `encode_basemap`.
 */
export function receiveUploadedBasemap(regionId, json) {
  const pending = getPendingBasemap(regionId);
  if (pending.isResolved) return;
  pending.resolve(decodeBasemap(JSON.parse(json)));
  pending.isResolved = true;
}

/** @param {string} regionId */
function getPendingBasemap(regionId) {
  window.toponymyUploadedBasemaps ??= {};
  window.toponymyUploadedBasemaps[regionId] ??= Promise.withResolvers();
  return window.toponymyUploadedBasemaps[regionId];
}

/** @param {string} url A gzipped JSON file. */
async function fetchBasemap(url) {
  const { body } = await fetch(url);
  const stream = body?.pipeThrough(new DecompressionStream("gzip"));
  return decodeBasemap(await new Response(stream).json());
}
