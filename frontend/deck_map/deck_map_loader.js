/**
 * @file Entry point of the map component, which imports `deck_map.js`.
 *
 * Streamlit resends a component's code with every result, whereas a module is imported once.
 */

/** @import { MapData } from "./types" */

import { getElement } from "../common/dom.js";
import { getStaticUrl } from "../common/static_files.js";

/** @param {StreamlitComponent<MapData>} component */
export default function loadMap(component) {
  /** @type {Promise<(() => void) | undefined>} */
  const cleanup = import(getStaticUrl(component.data.scriptPath)).then(
    (module) => module.default(component),
    (error) => {
      console.error(error);
      const legend = getElement(component.parentElement, ".legend");
      legend.textContent = "The map could not be loaded; reload the page.";
    },
  );
  return () => cleanup.then((unmountMap) => unmountMap?.());
}
