/** @file Keeps a map from capturing the gestures that scroll the page. */

/**
 * Lets one finger scroll the page, and the wheel too until the map is clicked. Two fingers, or the
 * wheel with Ctrl (as which a trackpad reports a pinch), move the map.
 *
 * @param {HTMLElement} frame The canvas's parent.
 */
export function allowPageScroll(frame) {
  const touchIds = new Set();
  let isWheelEnabled = false;

  /** @param {PointerEvent} event */
  const handlePointerDown = ({ pointerType, pointerId, isPrimary }) => {
    if (isPrimary) touchIds.clear();
    if (pointerType === "touch") touchIds.add(pointerId);
    else isWheelEnabled = true;
  };
  /** @param {PointerEvent} event */
  const handlePointerMove = (event) => {
    const isOneFinger = event.pointerType === "touch" && touchIds.size < 2;
    if (isOneFinger && event.target instanceof HTMLCanvasElement) event.stopPropagation();
  };
  /** @param {TouchEvent} event */
  const handleTouchMove = (event) => {
    if (event.targetTouches.length > 1 && event.cancelable) event.preventDefault();
  };
  /** @param {WheelEvent} event */
  const handleWheel = (event) => {
    if (!isWheelEnabled && !event.ctrlKey && !event.metaKey) event.stopPropagation();
  };

  // The capture phase precedes deck.gl's listeners, which are on the canvas and the window.
  const options = { capture: true, passive: false };
  frame.addEventListener("pointerdown", handlePointerDown, options);
  frame.addEventListener("pointermove", handlePointerMove, options);
  frame.addEventListener("touchmove", handleTouchMove, options);
  frame.addEventListener("wheel", handleWheel, options);
  frame.addEventListener("pointerleave", () => {
    isWheelEnabled = false;
  });
}
