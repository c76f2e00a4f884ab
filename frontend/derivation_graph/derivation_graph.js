/** @file Entry point of the component that shows a family of names as a tree, table and map. */

/** @import { FamilyData } from "./types" */

import { getElement } from "../common/dom.js";
import { loadStaticScript } from "../common/static_files.js";
import { FamilyView } from "./family_view.js";

/**
 * Streamlit calls this whenever the data changes, and the returned function on unmount.
 *
 * @param {StreamlitComponent<FamilyData>} component
 */
export default function renderFamily(component) {
  /** @type {HTMLElement & { component?: StreamlitComponent<FamilyData>, view?: FamilyView }} */
  const root = getElement(component.parentElement, ".explorer");
  root.component = component;
  // Labels are measured for the layout, so the fonts must have loaded.
  Promise.all([loadStaticScript("vendor/leaflet.js"), document.fonts.ready])
    .then(() => {
      if (!root.component) return; // unmounted while loading
      root.view ??= new FamilyView(root, root.component);
      root.view.update(root.component);
    })
    .catch((error) => {
      console.error(error);
      getElement(root, ".credit").textContent = "The family could not be drawn; reload the page.";
    });
  return () => {
    root.view?.destroy();
    root.view = undefined;
    root.component = undefined;
  };
}
