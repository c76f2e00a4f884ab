/** @file Entry point of the button that copies a text to the clipboard. */

import { getElement } from "../common/dom.js";

/** @param {StreamlitComponent<{ text: string }>} component */
export default function renderClipboardButton({ data, parentElement }) {
  const status = getElement(parentElement, "span");
  status.textContent = "";
  getElement(parentElement, "button").onclick = async () => {
    try {
      await navigator.clipboard.writeText(data.text);
      status.textContent = "Copied.";
    } catch {
      status.textContent = "The browser denied clipboard access. Select the text to copy it.";
    }
  };
}
