// Views of what the service holds: the projections, the sinograms, and a simulation's object.
import { labelled, options, select } from "../base/dom.js";
import { Slider } from "../base/slider.js";
import { anglesOf } from "../scan/facts.js";
import { numberText } from "../base/numbers.js";
import { requestJson } from "../service/http.js";
import { fetchPicture, transposed } from "../service/pictures.js";

/** @typedef {import("./types.js").Bench} Bench */
/** @typedef {import("./types.js").Outcome} Outcome */

/** A cut through the projections at one view or one detector row. */
class CutView {
  /** @param {Bench} bench @param {string} label @param {string} across "view" or "row" */
  constructor(bench, label, across) {
    this.bench = bench;
    this.label = label;
    this.across = across;
    /** @type {number | null} */
    this.position = across === "view" ? 0 : null;
    this.slider = new Slider(across === "view" ? "View" : "Row", (position) => {
      this.position = position;
      bench.redrawSoon();
    });
    /** @type {HTMLElement[]} */
    this.controls = [this.slider.element];
    /** @type {HTMLElement[]} */
    this.panels = [];
  }

  /** @param {string} part @param {number[]} shape @param {AbortSignal} signal */
  async cut(part, shape, signal) {
    const { scan } = this.bench;
    const axes = scan.axes();
    const axis = shape.length < 3 ? -1 : axes.indexOf(this.across);
    const index = this.slider.set(this.position, axis < 0 ? 1 : shape[axis]);
    /** @type {import("./types.js").Settings} */
    const place = axis < 0 ? {} : { axis: String(axis), index: String(index) };
    const path = `/v1/arrays/${scan.input}`;
    const stored = await fetchPicture("GET", path, { part, ...place }, signal);
    const isUpright = axes.filter((name) => name !== this.across).pop() === "bin";
    const result = { label: "projections", steps: scan.simulation(), path, oneSlice: { part: place } };
    return {
      index,
      picture: isUpright ? stored : transposed(stored),
      outcome: scan.record.isPicture ? { result: axis < 0 ? { ...result, oneSlice: undefined } : result } : {},
    };
  }
}

export class ProjectionView extends CutView {
  /** @param {Bench} bench */
  constructor(bench) {
    super(bench, "Projections", "view");
    this.part = select([], () => bench.redraw());
    this.partChoice = labelled("Frames", this.part);
    this.controls.push(this.partChoice);
  }

  isAvailable() {
    return this.bench.scan.axes().length > 2;
  }

  /** @param {AbortSignal} signal @returns {Promise<Outcome>} */
  async draw(signal) {
    const { scan, viewer } = this.bench;
    const { shape } = scan;
    const { flats, darks } = scan.inspection || {};
    /** @type {Record<string, {shape: number[]} | undefined>} */
    const parts = { data: { shape }, flats, darks };
    if (this.part.length === 0) this.part.append(...options(Object.keys(parts).filter((name) => parts[name])));
    this.partChoice.hidden = this.part.length < 2;
    const part = this.part.value;
    const { index, picture, outcome } = await this.cut(part, (parts[part] || { shape }).shape, signal);
    const angle = anglesOf(scan.geometry())[index];
    const caption = part !== "data" ? `Frame ${index} of the ${part}`
      : `Projection ${index}${angle === undefined ? "" : `, at ${numberText(angle)}°`}`;
    const stretches = picture.width > 16 * picture.height;
    const pixelSize = scan.geometry().detector_spacing;
    viewer.show([{ picture, caption, stretches, pixelSize, axes: ["bin", "row"] }], part);
    return outcome;
  }
}

export class SinogramView extends CutView {
  /** @param {Bench} bench */
  constructor(bench) {
    super(bench, "Sinogram", "row");
  }

  isAvailable() {
    return true;
  }

  /** @param {AbortSignal} signal @returns {Promise<Outcome>} */
  async draw(signal) {
    const { scan, viewer } = this.bench;
    const { shape } = scan;
    const { index, picture, outcome } = await this.cut("data", shape, signal);
    const caption = `Sinogram${shape.length > 2 ? ` of row ${index}` : ""}: views run down, bins across`;
    viewer.show([{ picture, caption, axes: ["bin", "view"], stretches: true }], "data");
    return outcome;
  }
}

export class ObjectView {
  /** @param {Bench} bench */
  constructor(bench) {
    this.bench = bench;
    this.label = "Object";
    /** @type {number | null} */
    this.position = null;
    this.slider = new Slider("Slice", (position) => {
      this.position = position;
      bench.redrawSoon();
    });
    this.controls = [this.slider.element];
    /** @type {HTMLElement[]} */
    this.panels = [];
  }

  isAvailable() {
    return this.bench.scan.record.isPicture;
  }

  /** @param {AbortSignal} signal @returns {Promise<Outcome>} */
  async draw(signal) {
    const { scan, viewer } = this.bench;
    const path = `/v1/arrays/${scan.record.name}`;
    const { shape } = await requestJson("GET", `${path}/info`, signal);
    const index = this.slider.set(this.position, shape.length > 2 ? shape[0] : 1);
    const picture = await fetchPicture("GET", path, shape.length > 2 ? { index: String(index) } : {}, signal);
    const caption = `The object that is scanned${shape.length > 2 ? `, slice ${index}` : ""}`;
    viewer.show([{ picture, caption, axes: ["column", "row"], pixelSize: scan.geometry().pixel_size }], "object");
    return {};
  }
}
