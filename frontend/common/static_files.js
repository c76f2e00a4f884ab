/** @file Loads files from the app's `static/` directory. */

/**
 * @param {string} path Relative to `static/`.
 * @returns {string} The absolute URL, which includes any base path that the host adds.
 */
export function getStaticUrl(path) {
  return new URL(`app/static/${path}`, document.baseURI).href;
}

/**
 * Loads a static file once for all components and pages. A failed load is retried by the next call.
 *
 * @template T
 * @param {string} path Relative to `static/`.
 * @param {(url: string) => Promise<T>} load
 * @returns {Promise<T>}
 */
export function loadStaticFile(path, load) {
  // Each bundle has its own copy of this module, so the cache is on the window.
  window.toponymyFiles ??= new Map();
  const cache = window.toponymyFiles;
  let promise = cache.get(path);
  if (!promise) {
    promise = load(getStaticUrl(path));
    promise.catch(() => cache.delete(path));
    cache.set(path, promise);
  }
  return /** @type {Promise<T>} */ (promise);
}

/**
 * Runs a classic script once, which defines a library's globals.
 *
 * @param {string} path Relative to `static/`.
 * @returns {Promise<unknown>}
 */
export function loadStaticScript(path) {
  return loadStaticFile(
    path,
    (src) =>
      new Promise((onload, onerror) => {
        const script = document.createElement("script");
        document.head.append(Object.assign(script, { src, onload, onerror }));
      }),
  );
}
