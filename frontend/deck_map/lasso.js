/** @file The lasso tool, with which the user outlines an area on a map. */

/** @import { Pixel } from "./types" */

import { getElement } from "../common/dom.js";

const MAX_VERTEX_COUNT = 60;

/**
 * Shows the button that toggles the lasso, and handles drawing on the overlay.
 *
 * @param {HTMLElement} frame
 * @param {(vertices: Pixel[]) => void} onOutline Receives the polygon, relative to `frame`.
 */
export function enableLasso(frame, onOutline) {
  const button = getElement(frame, ".pen");
  const overlay = getElement(frame, ".sheet");
  const polygon = getElement(overlay, "polygon");
  /** @type {Pixel[] | null} The current stroke, while the pointer is down. */
  let points = null;

  /** @param {boolean} isActive */
  const resetLasso = (isActive) => {
    button.ariaPressed = `${isActive}`;
    button.textContent = isActive ? "Drag around an area" : "Outline an area";
    polygon.removeAttribute("points");
    points = null;
  };
  button.onclick = () => resetLasso(button.ariaPressed !== "true");
  // A handler that returned false would cancel Tab, Enter and Space, and so trap the focus.
  button.onkeydown = ({ key }) => {
    if (key === "Escape") resetLasso(false);
  };
  overlay.onpointerdown = ({ pointerId }) => {
    overlay.setPointerCapture(pointerId);
    points = [];
  };
  overlay.onpointermove = ({ clientX, clientY }) => {
    if (!points) return;
    const { left, top } = overlay.getBoundingClientRect();
    points.push([clientX - left, clientY - top]);
    polygon.setAttribute("points", points.join(" "));
  };
  overlay.onpointercancel = () => resetLasso(true);
  overlay.onpointerup = () => {
    if (!points || points.length < 3) return resetLasso(true);
    const stride = Math.ceil(points.length / MAX_VERTEX_COUNT);
    onOutline(points.filter((_, index) => index % stride === 0));
    resetLasso(false);
  };
  resetLasso(false);
  button.hidden = false;
}
