/** @file The module that draws a pydeck specification with deck.gl. The map component imports it. */

/** @import { MapData } from "./types" */

import { getElement } from "../common/dom.js";
import { decodeArrays } from "./arrays.js";
import { loadBasemap, loadDeckLibrary } from "./basemap.js";
import { MapView } from "./map_view.js";
import { registry } from "./registry.js";

/**
 * The component calls this whenever the data changes, and the returned function on unmount.
 *
 * @param {StreamlitComponent<MapData>} component
 */
export default function renderMap(component) {
  const root = getElement(component.parentElement, ".map");
  const instance = registry.maps.get(root) ?? { component };
  instance.component = component;
  registry.maps.set(root, instance);
  const { data } = component;
  Promise.all([loadBasemap(data), decodeArrays(data.arrays), loadDeckLibrary()])
    .then(([basemap, arrays]) => {
      const isCurrent = registry.maps.get(root) === instance && instance.component === component;
      if (!isCurrent) return;
      instance.view ??= new MapView(root, basemap, component, arrays);
      instance.view.update(component, arrays);
    })
    .catch((error) => {
      console.error(error);
      getElement(root, ".legend").textContent = "The map could not be drawn; reload the page.";
    });
  return () => {
    registry.maps.delete(root);
    instance.view?.destroy();
  };
}
