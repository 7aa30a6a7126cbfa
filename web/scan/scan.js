// The open scan: its settings, and the requests that they stand for.
import { Problem, address, discard, requestJson } from "../service/http.js";
import { rememberScan } from "./records.js";

/** @typedef {import("../service/types.js").Settings} Settings */
/** @typedef {import("../service/types.js").Schemas} Schemas */
/** @typedef {import("./records.js").Step} Step */

// The page sets these itself.
const OWN_GROUPS = ["input", "answer", "job", "Capture"];
const OWN_PARAMETERS = ["slices", "centers"];
// In a simulation these still go to the reconstruction, where a wrong centre can be tried.
const IMAGE_GEOMETRY = ["center", "size", "volume_center"];

export class Scan {
  /**
   * @param {import("./records.js").ScanRecord} record
   * @param {import("../service/catalogue.js").Catalogue} catalogue
   */
  constructor(record, catalogue) {
    this.record = record;
    this.catalogue = catalogue;
    /** The array of projections. A simulated one is this tab's alone. */
    this.input = record.isPicture ? `projected-${Math.random().toString(36).slice(2)}` : record.name;
    /** @type {import("../service/types.js").Inspection | null} */
    this.inspection = null;
    this.isInPlace = record.name.startsWith("file:");
    /** @type {number[]} Of the last slice. Examining may widen it, as for an offset detector. */
    this.sliceShape = [];
    this.inspected = "";
    this.projected = "";
    /** @type {Promise<unknown>} */
    this.projecting = Promise.resolve();
    this.save();
  }

  save() {
    rememberScan(this.record);
  }

  get method() {
    return this.catalogue.methodOf(this.record.settings);
  }

  /** Of the projections, as they are stored. */
  get shape() {
    return this.inspection ? this.inspection.shape : [];
  }

  /** What the user may set, with the present method. @returns {Schemas} */
  schemas() {
    const { isPicture } = this.record;
    const all = {
      ...isPicture ? this.catalogue.parametersOf("forward") : {},
      ...this.catalogue.parametersOf("reconstruct"),
      ...this.method.parameters,
    };
    const hidden = isPicture ? [...OWN_GROUPS, "layout", "flats and darks"] : OWN_GROUPS;
    return Object.fromEntries(Object.entries(all).filter(([name, schema]) =>
      !hidden.includes(schema["x-group"]) && !OWN_PARAMETERS.includes(name)));
  }

  /** @param {string} name @param {string} value "" for the default */
  set(name, value) {
    const { settings } = this.record;
    const before = this.method.parameters;
    if (value === "") delete settings[name];
    else settings[name] = value;
    // One method's lambda or iterations would mislead another.
    for (const own of Object.keys(before)) {
      if (JSON.stringify(before[own]) !== JSON.stringify(this.method.parameters[own])) delete settings[own];
    }
    this.save();
  }

  reset() {
    this.record.settings = {};
    this.save();
  }

  /** @param {boolean} ofSimulation @returns {Settings} */
  settings(ofSimulation) {
    const schemas = this.schemas();
    /** @param {string} name */
    const isSimulated = (name) => this.record.isPicture && !IMAGE_GEOMETRY.includes(name)
      && ["geometry", "noise"].includes(schemas[name]["x-group"]);
    return Object.fromEntries(Object.entries(this.record.settings).filter(([name]) =>
      name in schemas && isSimulated(name) === ofSimulation));
  }

  /**
   * The parameters of a request on the projections.
   * @param {Settings} extra
   * @returns {Settings}
   */
  parameters(extra = {}) {
    return { input: this.input, ...this.settings(false), ...extra };
  }

  /** From the stored array to the projections. @returns {Step[]} */
  simulation() {
    return this.record.isPicture ? [{ operation: "forward", settings: this.settings(true) }] : [];
  }

  /**
   * From the stored array to a reconstruction.
   * @param {Settings} extra
   * @returns {Step[]}
   */
  steps(extra = {}) {
    const settings = { ...this.settings(false), ...extra };
    return [...this.simulation(), { operation: "reconstruct", settings }];
  }

  /**
   * One at a time and never dropped midway, since each writes to the same array.
   * @param {AbortSignal} signal
   */
  project(signal) {
    const url = address("/v1/forward", { input: this.record.name, ...this.settings(true), output: this.input });
    this.projecting = this.projecting.catch(() => {}).then(async () => {
      signal.throwIfAborted();
      if (url !== this.projected) await requestJson("POST", url);
      this.projected = url;
    });
    return this.projecting;
  }

  /**
   * Brings the projections and the inspection up to date.
   * @param {AbortSignal} signal
   */
  async prepare(signal) {
    if (this.record.isPicture) await this.project(signal);
    const url = address("/v1/inspect", this.catalogue.settingsFor("inspect", this.parameters()));
    if (this.inspected !== this.projected + url) {
      this.inspection = await requestJson("POST", url, signal);
      this.inspected = this.projected + url;
    }
    signal.throwIfAborted();
  }

  /** The whole result's shape; empty while the settings do not fit the scan. */
  get volume() {
    const { assumed } = this.inspection || {};
    if (!assumed) return [];
    return this.shape.length < 3 && assumed.volume[0] === 1 ? assumed.volume.slice(1) : assumed.volume;
  }

  /** Throws what a reconstruction would be refused for. */
  check() {
    const { problem, parameter } = this.inspection || {};
    if (problem) throw new Problem({ detail: problem, parameter });
  }

  /** The geometry as the service resolved it, or else as far as the file and the user gave it. */
  geometry() {
    const { geometry, file = {} } = this.inspection || {};
    if (geometry) return geometry;
    const entered = Object.entries(this.record.settings).map(([name, text]) => [name, Number(text) || text]);
    return /** @type {import("../service/types.js").Geometry} */ (
      { ...file.geometry, ...Object.fromEntries(entered) });
  }

  /** What each axis of the stored projections runs over. */
  axes() {
    const { assumed } = this.inspection || {};
    const { layout, transpose } = assumed || this.record.settings;
    const names = this.shape.length < 3 ? ["view", "bin"]
      : layout === "sinograms" ? ["row", "view", "bin"] : ["view", "row", "bin"];
    return String(transpose) === "true" ? [...names.slice(0, -2), ...names.slice(-2).reverse()] : names;
  }

  async close() {
    const remove = () => discard(`/v1/arrays/${this.input}`);
    const present = this.projected;
    // At once, since a tab that is closing cannot wait for a projection under way.
    if (present) await remove();
    await this.projecting.catch(() => {});
    if (this.projected !== present) await remove();
  }
}
