/** @file Entry point of the component that delivers or prefetches a region's geometry. */

/** @import { BasemapSource } from "./types" */

import { getStaticUrl } from "../common/static_files.js";
import { loadBasemap, loadDeckLibrary, receiveUploadedBasemap } from "./basemap.js";

/** @param {StreamlitComponent<BasemapSource & { json?: string, scriptPath?: string }>} component */
export default function loadGeometry({ data }) {
  if (data.json) receiveUploadedBasemap(data.regionId, data.json);
  // A failure is reported by the map, which requests the same files.
  const script = data.scriptPath && import(getStaticUrl(data.scriptPath));
  Promise.allSettled([data.path && loadBasemap(data), loadDeckLibrary(), script]);
}
