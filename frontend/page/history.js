/**
 * @file Limits the browser history to one entry per user action.
 *
 * Streamlit calls pushState for every change of the query string. A page link pushes the new query
 * under the old path before it pushes the new path, so Back would load a page without its inputs.
 */

/** Patches `history.pushState` so that only its first call after a user action adds an entry. */
export function coalesceHistoryEntries() {
  const pushState = history.pushState.bind(history);
  let canPush = false;

  const allowPush = () => {
    canPush = true;
  };
  for (const type of ["pointerdown", "keydown", "click"]) {
    addEventListener(type, allowPush, { capture: true });
  }
  addEventListener("popstate", () => {
    canPush = false;
  });

  history.pushState = (...parameters) => {
    if (canPush) pushState(...parameters);
    else history.replaceState(...parameters);
    canPush = false;
  };
}
