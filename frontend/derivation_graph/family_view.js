/** @file Renders a family's header and table, and keeps its tree, table and map on one selection. */

/** @import { FamilyData, FeatureNode, Scene } from "./types" */

import { createElement, getElement } from "../common/dom.js";
import { capitalize } from "../common/text.js";
import { FamilyMap } from "./family_map.js";
import { getSource, getStateCode } from "./feature_node.js";
import { enableRovingTabIndex, scrollIntoContainer, setTabStop } from "./navigation.js";
import { TreeView } from "./tree_view.js";

/** Controls the elements of `derivation_graph.html`. */
export class FamilyView {
  #root;
  #component;
  #tableBody;
  #tree;
  #map;
  #resizeObserver;
  /** @type {FeatureNode[]} */
  #nodes = [];
  #sceneId = "";
  /** The id of the last selection that came from the server. */
  #selectionId = "";
  #selectedRow = -1;
  /** The width for which the tree and the map were last fitted. */
  #width = 0;

  /**
   * @param {HTMLElement} root
   * @param {StreamlitComponent<FamilyData>} component
   */
  constructor(root, component) {
    this.#root = root;
    this.#component = component;
    this.#tableBody = getElement(root, "tbody");
    this.#tree = new TreeView(getElement(root, ".graph"), (node) => this.#handleSelect(node));
    this.#map = new FamilyMap(getElement(root, ".chart"), (node) => this.#handleSelect(node));
    enableRovingTabIndex(this.#tableBody);
    this.#connectViewButtons();
    getElement(root, ".brief button").onclick = () => {
      const explanation = document.querySelector(".st-key-why");
      explanation?.scrollIntoView({ behavior: "smooth", block: "nearest" });
    };
    this.#resizeObserver = new ResizeObserver(() => {
      if (!this.#sceneId || root.clientWidth === this.#width) return;
      this.#width = root.clientWidth;
      this.#tree.draw({ fit: true });
      this.#map.fitFamily();
    });
    this.#resizeObserver.observe(root);
  }

  /**
   * Applies the server's scene and selection, each only if it is new.
   *
   * @param {StreamlitComponent<FamilyData>} component
   */
  update(component) {
    const { sceneId, scene, selection, attribution } = component.data;
    this.#component = component;
    this.#width = this.#root.clientWidth;
    if (sceneId !== this.#sceneId) {
      this.#sceneId = sceneId;
      getElement(this.#root, ".credit").textContent = attribution;
      this.#setScene(JSON.parse(scene));
    }
    if (selection.id !== this.#selectionId) this.#selectRow(selection.row);
    this.#selectionId = selection.id;
    this.#root.dataset.painted = this.#nodes[0].name;
  }

  /** Releases the observer and the map. */
  destroy() {
    this.#resizeObserver.disconnect();
    this.#map.destroy();
  }

  /** Makes the buttons switch between the tree and the table. A button's value is its view's class. */
  #connectViewButtons() {
    const buttons = getElement(this.#root, ".views").querySelectorAll("button");
    for (const pressedButton of buttons) {
      pressedButton.onclick = () => {
        for (const button of buttons) {
          button.ariaPressed = `${button === pressedButton}`;
          getElement(this.#root, `.${button.value}`).hidden = button !== pressedButton;
        }
        this.#tree.draw({ fit: true });
        this.#selectRow(this.#selectedRow);
      };
    }
  }

  /** @param {Scene} scene */
  #setScene(scene) {
    const { nodes } = scene;
    this.#nodes = nodes;
    const linkCount = nodes.length - 1;
    getElement(this.#root, "h2").textContent = nodes[0].name;
    getElement(this.#root, ".count").textContent =
      `${linkCount.toLocaleString("en")} inferred link${linkCount === 1 ? "" : "s"}`;
    this.#tableBody.replaceChildren(...nodes.map((node) => this.#createTableRow(node)));
    this.#tree.setNodes(nodes);
    this.#map.setScene(scene);
  }

  /** @param {FeatureNode} node */
  #createTableRow(node) {
    const source = getSource(node, this.#nodes);
    const nameButton = createElement(
      "button",
      { className: `name ${node.group}` },
      createElement("i", {}),
      createElement("b", {}, node.name),
      createElement("small", {}, getStateCode(node)),
    );
    const linkTexts = source ? [source.name, node.probabilityText] : ["", ""];
    const cells = [nameButton, node.category, ...linkTexts].map((content) =>
      createElement("td", {}, content),
    );
    return createElement("tr", { onclick: () => this.#handleSelect(node) }, ...cells);
  }

  /** @param {FeatureNode} node The feature that the user has clicked. */
  #handleSelect({ row }) {
    this.#selectRow(row);
    this.#component.setTriggerValue("selection", { sceneId: this.#sceneId, row });
  }

  /** @param {number} row A feature's row. If it is not displayed, the root is selected. */
  #selectRow(row) {
    this.#selectedRow = row;
    const index = Math.max(
      0,
      this.#nodes.findIndex((node) => node.row === row),
    );
    const { evidence, probabilityText } = this.#nodes[index];
    getElement(this.#root, ".brief span").textContent = evidence
      ? `${capitalize(probabilityText)}: ${evidence}`
      : "The family’s first source.";
    const tableRow = this.#tableBody.children[index];
    this.#tableBody.querySelector(".chosen")?.classList.remove("chosen");
    tableRow.classList.add("chosen");
    setTabStop(this.#tableBody, getElement(tableRow, "button"));
    scrollIntoContainer(getElement(this.#root, ".table"), getElement(tableRow, "td"));
    this.#tree.selectNode(index);
    this.#map.selectNode(index);
  }
}
