/** @file The window event by which a map passes its visible bounds to `viewport_reporter.js`. */

/** @param {string} mapKey The key of the map's component. */
export function getViewportEventType(mapKey) {
  return `toponymy-viewport-${mapKey}`;
}
