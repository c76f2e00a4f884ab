/** Globals that the vendored libraries define, and that the bundles share through the window. */

/** The argument of a Streamlit component's default export. */
type StreamlitComponent<Data> = import("@streamlit/component-v2-lib").FrontendRendererArgs<
  Record<string, unknown>,
  Data
>;

/** Defined by `static/vendor/deck.gl.min.js`, so unavailable until that script has loaded. */
declare const deck: typeof import("@deck.gl/core") &
  typeof import("@deck.gl/layers") &
  typeof import("@deck.gl/json");

interface Window {
  /** Each static file that has been requested, by path. */
  toponymyFiles?: Map<string, Promise<unknown>>;
  /** The geometry of each uploaded region, by region id. */
  toponymyUploadedBasemaps?: Record<string, import("./deck_map/basemap.js").PendingBasemap>;
  toponymyMaps?: import("./deck_map/registry.js").MapRegistry;
}
