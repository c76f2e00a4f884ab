/**
 * @file Delays each click on a download button until the server has rendered that button again.
 *
 * A deferred download's file id is valid only for the script run that rendered it. The id expires
 * during a rerun and after a server restart, and it ignores inputs that the server has not seen.
 */

import { getElement } from "../common/dom.js";

const BUTTON_SELECTOR = '[data-testid="stDownloadButton"] button';
const CONTAINER_SELECTOR = '[data-testid="stElementContainer"]';
const POLL_INTERVAL_MS = 50;

/** @type {Set<string | undefined>} The `st-key-` class of each button that awaits its click. */
const pendingKeys = new Set();
/** @type {StreamlitComponent<unknown>} */
let component;
/** @type {number | undefined} The rerun that the server has yet to acknowledge. */
let requestId;
/** @type {string | undefined} The page on which the pending clicks were made. */
let pathname;
/** @type {number | undefined} */
let pollTimer;
let isReplaying = false;

/** Starts intercepting clicks on download buttons. */
export function delayDownloadClicks() {
  addEventListener("click", interceptClick, { capture: true });
}

/**
 * Sets the component through which reruns are requested.
 *
 * @param {StreamlitComponent<unknown>} mountedComponent
 */
export function connectComponent(mountedComponent) {
  component = mountedComponent;
}

function getAppState() {
  return getElement(document, '[data-testid="stApp"]').dataset;
}

function requestRerun() {
  requestId = Date.now();
  component.setStateValue("request", requestId);
}

/** @param {MouseEvent} event */
function interceptClick(event) {
  if (isReplaying || !(event.target instanceof Element)) return;
  const container = event.target.closest(BUTTON_SELECTOR)?.closest(CONTAINER_SELECTOR);
  if (!container) return;
  event.stopPropagation();
  pathname = location.pathname;
  pendingKeys.add([...container.classList].find((name) => name.startsWith("st-key-")));
  // A run in progress renders the button anyway, and a new request would interrupt it.
  if (getAppState().testScriptState !== "running") requestRerun();
  pollTimer ??= window.setInterval(replayClicks, POLL_INTERVAL_MS);
}

/** Clicks each pending button that is current again, and reports those that no longer exist. */
function replayClicks() {
  const { testConnectionState, testScriptState } = getAppState();
  if (testConnectionState !== "CONNECTED") return;
  const isIdle = testScriptState === "notRunning";
  if (location.pathname !== pathname) {
    pendingKeys.clear(); // other pages use the same keys
  } else if (requestId && !document.querySelector(`[data-download-request="${requestId}"]`)) {
    return;
  }
  for (const key of pendingKeys) {
    const container = document.querySelector(`.${key}[data-stale="false"]`);
    /** @type {HTMLElement | null | undefined} */
    const button = container?.querySelector(BUTTON_SELECTOR);
    if (!button && !isIdle) continue;
    pendingKeys.delete(key);
    isReplaying = true;
    if (button) button.click();
    else component.setTriggerValue("missing", true);
    isReplaying = false;
  }
  if (pendingKeys.size) return;
  clearInterval(pollTimer);
  pollTimer = undefined;
  requestId = undefined;
}
