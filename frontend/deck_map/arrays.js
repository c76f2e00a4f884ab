/** @file Decodes the arrays that `_compress_array` in `deck_map.py` sends with each result. */

/** @import { MapArrays, MapData } from "./types" */

/**
 * @param {MapData["arrays"]} arrays Each is Base64 of zlib-compressed unsigned integers.
 * @returns {Promise<MapArrays>}
 */
export async function decodeArrays({ unitClasses, edgeClasses, tooltipIndices }) {
  const buffers = await Promise.all([unitClasses, edgeClasses, tooltipIndices].map(inflateBase64));
  return {
    unitClasses: new Uint8Array(buffers[0]),
    edgeClasses: new Uint8Array(buffers[1]),
    tooltipIndices: new Uint32Array(buffers[2]),
  };
}

/** @param {string | undefined} base64 */
function inflateBase64(base64) {
  if (!base64) return new ArrayBuffer();
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Response(bytes).body?.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}
