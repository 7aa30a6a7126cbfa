// One parameter: its control, drawn from its schema, and its error.
import { html, newId, select } from "../base/dom.js";

/** @typedef {import("../service/types.js").Schema} Schema */

const TYPING_PAUSE_MS = 800;
const LONGEST_PLACEHOLDER = 16;

/** @param {string} name */
export function labelOf(name) {
  return name[0].toUpperCase() + name.slice(1).replace(/_/g, " ");
}

/** @param {Schema} schema */
export function helpOf(schema) {
  const fallback = "default" in schema ? schema.default : schema["x-default"];
  return `${schema.description || ""}.${fallback === undefined ? "" : ` Default: ${fallback}.`}`;
}

/** @param {Schema} schema */
function newControl(schema) {
  const automatic = "default" in schema ? [] : [["", "automatic"]];
  if (schema.enum) return select([...automatic, ...schema.enum]);
  if ((schema.anyOf || [schema])[0].type !== "boolean") {
    return html("input", { type: "text", autocomplete: "off", spellcheck: "false" });
  }
  return "default" in schema ? html("input", { type: "checkbox" })
    : select([...automatic, ["true", "yes"], ["false", "no"]]);
}

export class Field {
  /** @param {string} name @param {Schema} schema @param {(value: string) => void} onChange */
  constructor(name, schema, onChange) {
    this.name = name;
    this.schema = schema;
    this.value = "";
    this.control = newControl(schema);
    this.error = html("p", { class: "error", role: "alert", id: newId() });
    const help = html("span", { hidden: true, id: newId() }, helpOf(schema));
    Object.assign(this.control, { id: newId(), name });
    this.unit = html("small", { id: newId() }, schema["x-unit"] || "");
    this.control.setAttribute("aria-describedby", `${this.error.id} ${this.unit.id} ${help.id}`);
    this.element = html("div", { class: "field" },
      html("label", { for: this.control.id }, labelOf(name)), this.control, this.unit, help, this.error);

    let timer = 0;
    const commit = () => {
      clearTimeout(timer);
      const { control } = this;
      const value = "checked" in control && control.type === "checkbox"
        ? String(control.checked) : control.value.trim();
      if (value === this.value || !control.isConnected) return;
      this.value = value;
      onChange(value);
    };
    this.control.addEventListener("change", commit);
    this.control.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(commit, TYPING_PAUSE_MS);
    });
  }

  /** @param {string} value The user's, or "". @param {string} [presumed] What stands in for "". */
  show(value, presumed) {
    const { control, schema } = this;
    const fallback = presumed || String("default" in schema ? schema.default : schema["x-default"] || "");
    if (control instanceof HTMLSelectElement) {
      control.value = value || ("default" in schema ? fallback : "");
      if (!("default" in schema)) control.options[0].text = automaticText(presumed);
    } else if (control.type === "checkbox") {
      control.checked = (value || fallback) === "true";
    } else {
      control.placeholder = presumed || inShort(fallback);
      // What the user is still typing stays.
      if (value !== this.value) control.value = value;
    }
    this.value = value;
    this.element.classList.toggle("is-set", value !== "");
  }

  /** @param {string} message "" for none */
  blame(message) {
    const isNew = message !== "" && message !== this.error.textContent;
    this.error.textContent = message;
    this.control.setAttribute("aria-invalid", String(message !== ""));
    if (!isNew) return;
    const fold = this.element.closest("details");
    if (fold) fold.open = true;
    this.element.scrollIntoView({ block: "nearest" });
  }
}

/** @param {string} fallback */
function inShort(fallback) {
  if (fallback.length <= LONGEST_PLACEHOLDER) return fallback;
  return fallback.startsWith("required") ? "" : "default";
}

/** @param {string} [presumed] */
function automaticText(presumed) {
  return presumed ? `auto: ${{ true: "yes", false: "no" }[presumed] || presumed}` : "automatic";
}
