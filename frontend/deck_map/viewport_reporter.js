/** @file Entry point of the component that sends a map's visible bounds to the server. */

import { getViewportEventType } from "./viewport_event.js";

/** @param {StreamlitComponent<{ mapKey: string }>} component */
export default function reportViewport({ data, setStateValue }) {
  const eventType = getViewportEventType(data.mapKey);
  /** @param {CustomEventInit} event */
  const sendViewport = ({ detail }) => setStateValue("viewport", detail);
  window.addEventListener(eventType, sendViewport);
  return () => window.removeEventListener(eventType, sendViewport);
}
