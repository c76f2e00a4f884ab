/**
 * @file Entry point of the component that imports `page_scripts.js`.
 *
 * Streamlit resends a component's code on every run, whereas the browser imports a module once.
 */

import { getStaticUrl } from "../common/static_files.js";

/** @param {StreamlitComponent<unknown>} component */
export default function loadPageScripts(component) {
  import(getStaticUrl("frontend/page_scripts.js")).then((module) =>
    module.connectComponent(component),
  );
}
