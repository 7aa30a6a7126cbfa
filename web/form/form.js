// A scan's settings, the common ones first, with one line of help for the field in hand.
import { html, section, setChildren } from "../base/dom.js";
import { Field, helpOf, labelOf } from "./field.js";

/** @typedef {import("../service/types.js").Settings} Settings */

const METHOD = "Method";
/** @type {Record<string, string[]>} The schemas' groups in each section; the method's takes all others. */
const SECTIONS = {
  Geometry: ["geometry", "layout", "raw binary input"],
  [METHOD]: [],
  Noise: ["noise"],
  Preparation: ["preparation", "flats and darks"],
};
const SOURCE_DISTANCES = ["source_origin", "source_detector"];

/** @param {Field} field */
function sectionOf({ schema }) {
  return Object.keys(SECTIONS).find((title) => SECTIONS[title].includes(schema["x-group"].split(":")[0])) || METHOD;
}

/** @param {string} title */
function newPart(title) {
  const [common, rare] = [html("div"), html("div")];
  const summary = html("summary");
  return { title, common, rare, summary, element: section(title, common, html("details", {}, summary, rare)) };
}

export class SettingsForm {
  /** @param {import("../scan/scan.js").Scan} scan @param {(name: string, value: string) => void} onChange */
  constructor(scan, onChange) {
    this.scan = scan;
    this.onChange = onChange;
    /** @type {Map<string, Field>} */
    this.fields = new Map();
    this.parts = Object.keys(SECTIONS).map(newPart);
    this.element = html("div", { class: "settings" }, ...this.parts.map(({ element }) => element));
    this.help = html("p", { class: "help", "aria-hidden": "true" },
      "Point at a setting to see what it does. Grey values are what the service assumes.");
  }

  /** @param {string} name @param {import("../service/types.js").Schema} schema */
  fieldFor(name, schema) {
    const known = this.fields.get(name);
    if (known && JSON.stringify(known.schema) === JSON.stringify(schema)) return known;
    const field = new Field(name, schema, (value) => this.onChange(name, value));
    for (const event of ["focusin", "pointermove", "change"]) {
      field.element.addEventListener(event, () => this.help.replaceChildren(html("code", {}, name), " ",
        name === "method" ? `${this.scan.method.summary}.` : helpOf(schema)));
    }
    return field;
  }

  /** @param {Settings} presumed */
  show(presumed) {
    const { settings } = this.scan.record;
    const fields = Object.entries(this.scan.schemas()).map(([name, schema]) => this.fieldFor(name, schema));
    this.fields = new Map(fields.map((field) => [field.name, field]));
    const hasSource = ["fan", "cone"].includes(settings.type || presumed.type);
    for (const field of fields) {
      const { name } = field;
      field.show(settings[name] || "", presumed[name]);
      if (field.schema["x-unit"] === "angle") field.unit.textContent = settings.angle_unit || "deg";
      field.element.hidden = SOURCE_DISTANCES.includes(name) && !hasSource && !settings[name];
    }
    for (const { title, common, rare, summary, element } of this.parts) {
      const own = fields.filter((field) => sectionOf(field) === title);
      const folded = own.filter(({ schema }) => !schema["x-common"]);
      const setCount = folded.filter(({ value }) => value).length;
      element.hidden = own.length === 0;
      setChildren(common, own.filter((field) => !folded.includes(field)).map((field) => field.element));
      setChildren(rare, folded.map((field) => field.element));
      summary.textContent = `More ${title.toLowerCase()} settings${setCount > 0 ? ` (${setCount} set)` : ""}`;
    }
  }

  /**
   * Puts the message beside one field, and takes any other away.
   * @param {string} name
   * @param {string} message
   * @returns {string} the field's label, or "" if the form has none of that name
   */
  blame(name, message) {
    for (const field of this.fields.values()) field.blame(field.name === name ? message : "");
    return this.fields.has(name) ? labelOf(name) : "";
  }
}
