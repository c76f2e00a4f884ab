/** @file Entry point of the table in which the user corrects each mention's role and place. */

import { createElement, getElement } from "../common/dom.js";
import { capitalize } from "../common/text.js";

/** @typedef {"role" | "place"} Field */
/** @typedef {[value: string, label: string]} SelectOption */

/**
 * @typedef {object} MentionRow
 * @property {number} index The mention's index in its document.
 * @property {string} before The text before the mention.
 * @property {string} name
 * @property {string} after The text after the mention.
 * @property {string} role
 * @property {boolean} isOtherTarget Whether this is a target other than the document's subject.
 * @property {string} place The value of the selected option.
 * @property {SelectOption[]} placeOptions
 * @property {[role: string, place: string]} confidences
 */

/**
 * @typedef {object} TableData
 * @property {string[]} roles
 * @property {MentionRow[]} rows
 * @property {string} scope Identifies the document for which the indices are valid.
 * @property {number} acknowledged The sequence number of the last change that was applied.
 */

/**
 * @typedef {object} Change
 * @property {string} scope
 * @property {number} sequenceNumber
 * @property {number} index
 * @property {Field} field
 * @property {string} value
 */

const RESEND_INTERVAL_MS = 1000;

/** @param {StreamlitComponent<TableData>} component */
export default function renderCorrectionTable(component) {
  /** @type {HTMLElement & { table?: CorrectionTable }} */
  const body = getElement(component.parentElement, "tbody");
  body.table ??= new CorrectionTable(body, component);
  body.table.update(component);
}

/**
 * Renders the rows and sends the user's changes. Streamlit drops what is sent during a
 * disconnection, so changes are resent until the server acknowledges them.
 */
class CorrectionTable {
  #body;
  #component;
  /** @type {Change[]} */
  #pendingChanges = [];
  #renderedJson = "";
  /** @type {number | undefined} */
  #resendTimer;

  /**
   * @param {HTMLElement} body
   * @param {StreamlitComponent<TableData>} component
   */
  constructor(body, component) {
    this.#body = body;
    this.#component = component;
  }

  /**
   * Discards acknowledged changes, and renders the rows if the data has changed.
   *
   * @param {StreamlitComponent<TableData>} component
   */
  update(component) {
    this.#component = component;
    const { data } = component;
    this.#pendingChanges = this.#pendingChanges.filter(
      (change) => change.scope === data.scope && change.sequenceNumber > data.acknowledged,
    );
    const json = JSON.stringify(data);
    if (json === this.#renderedJson) return; // rendering would close an open drop-down list
    this.#renderedJson = json;

    const focusedId = this.#body.querySelector(":focus")?.id;
    this.#body.replaceChildren(...data.rows.map((row) => this.#createRow(row)));
    for (const change of this.#pendingChanges) this.#showPendingChange(change);
    if (focusedId) this.#findSelect(focusedId)?.focus({ preventScroll: true });
  }

  /**
   * @param {string} id
   * @returns {HTMLSelectElement | null}
   */
  #findSelect(id) {
    return this.#body.querySelector(`#${id}`);
  }

  /** @param {MentionRow} row */
  #createRow(row) {
    const excerpt = createElement(
      "div",
      {},
      createElement("span", {}, createElement("bdi", {}, collapseWhitespace(row.before))),
      createElement("b", {}, collapseWhitespace(row.name)),
      createElement("span", {}, collapseWhitespace(row.after)),
    );
    /** @type {SelectOption[]} */
    const roleOptions = this.#component.data.roles.map((role) => [role, capitalize(role)]);
    const [roleConfidence, placeConfidence] = row.confidences;
    const cells = [
      excerpt,
      this.#createSelect(row, "role", roleOptions),
      roleConfidence,
      this.#createSelect(row, "place", row.placeOptions),
      placeConfidence,
    ].map((content) => createElement("td", {}, content));
    return createElement("tr", { className: `role-${row.role}` }, ...cells);
  }

  /**
   * @param {MentionRow} row
   * @param {Field} field
   * @param {SelectOption[]} options
   */
  #createSelect(row, field, options) {
    // Choosing the selected option fires no event, and such a row must be able to choose Target.
    const hasPlaceholder = field === "role" && row.isOtherTarget;
    const elements = options.map(
      ([value, label]) => new Option(label, value, false, !hasPlaceholder && value === row[field]),
    );
    if (hasPlaceholder) {
      const properties = { text: "Other target", selected: true, disabled: true };
      elements.unshift(createElement("option", properties));
    }
    const ariaLabel = `${capitalize(field)} of ${row.name}`;
    const select = createElement("select", { id: `${field}-${row.index}`, ariaLabel }, ...elements);
    select.onchange = () => this.#submitChange(row.index, field, select.value);
    return select;
  }

  /**
   * @param {number} index
   * @param {Field} field
   * @param {string} value
   */
  #submitChange(index, field, value) {
    const { scope, acknowledged } = this.#component.data;
    const sequenceNumber = (this.#pendingChanges.at(-1)?.sequenceNumber ?? acknowledged) + 1;
    const change = { scope, sequenceNumber, index, field, value };
    this.#pendingChanges = [...this.#pendingChanges, change];
    this.#showPendingChange(change);
    this.#sendPendingChanges();
  }

  /** @param {Change} change */
  #showPendingChange({ field, index, value }) {
    const select = this.#findSelect(`${field}-${index}`);
    const confidenceCell = select?.parentElement?.nextSibling;
    if (!select || !confidenceCell) return;
    select.value = value;
    confidenceCell.textContent = "saving…";
  }

  #sendPendingChanges() {
    clearTimeout(this.#resendTimer);
    if (!this.#body.isConnected || !this.#pendingChanges.length) return;
    // Unlike a trigger value, a state value accompanies every later rerun, such as a download's.
    this.#component.setStateValue("changes", this.#pendingChanges);
    this.#scheduleResend();
  }

  #scheduleResend() {
    this.#resendTimer = window.setTimeout(() => {
      // Resending during a script run would interrupt it before it acknowledges the changes.
      if (document.querySelector("[data-test-script-state=running]")) this.#scheduleResend();
      else this.#sendPendingChanges();
    }, RESEND_INTERVAL_MS);
  }
}

/**
 * Replaces each run of whitespace with a no-break space. A plain space would move to the other
 * end of a right-to-left element.
 *
 * @param {string} text
 */
function collapseWhitespace(text) {
  return text.replace(/\s+/g, "\u00a0");
}
