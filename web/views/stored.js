// Views of what the service holds: the projections, the sinograms, and a simulation's object.
import { html, labelled, options, select } from "../base/dom.js";
import { Slider } from "../base/slider.js";
import { anglesOf } from "../scan/facts.js";
import { numberText } from "../base/numbers.js";
import { address, requestJson } from "../service/http.js";
import { fetchPicture, transposed } from "../service/pictures.js";

/** @typedef {import("./types.js").Bench} Bench */
/** @typedef {import("./types.js").Outcome} Outcome */

// These leave the counts as they were recorded.
const AS_RECORDED = { corrected: "true", log: "false", repair: "none", air: "none", center: "middle" };

/** @param {Bench} bench @param {import("./types.js").Settings} extra @param {AbortSignal} signal */
function fetchPrepared({ scan }, extra, signal) {
  return fetchPicture("POST", "/v1/prepare", scan.catalogue.settingsFor("prepare", scan.parameters(extra)), signal);
}

/** @param {number} view One view is too few to show the geometry. */
function oneView(view) {
  return { views: String(view), center: "middle", reverse: "false", detector_tilt: "0,0,0" };
}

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
    this.comparing = html("input", { type: "checkbox", onchange: () => bench.redraw() });
    this.controls.push(labelled("Prepared too", this.comparing));
    /** @type {HTMLElement[]} */
    this.panels = [];
  }

  /** @param {number} index @returns {import("./types.js").Settings} */
  narrowing(index) {
    if (this.across === "view") return oneView(index);
    return this.bench.scan.shape.length > 2 ? { slices: String(index) } : {};
  }

  /**
   * Shows the recorded picture, and on request the line integrals beside it.
   * @param {import("../viewer/pane.js").Layer} layer @param {number} index @param {string} part
   * @param {AbortSignal} signal
   */
  async show(layer, index, part, signal) {
    const { viewer } = this.bench;
    if (!this.comparing.checked || part !== "data") return viewer.show([layer], part);
    const picture = await fetchPrepared(this.bench, this.narrowing(index), signal);
    // The two share one window, so the line integrals are shown as counts of an even beam.
    const { assumed } = this.bench.scan.inspection || {};
    const beam = layer.picture.values.slice().sort()[Math.floor(0.95 * layer.picture.values.length)];
    if (assumed && assumed.log) picture.values = picture.values.map((value) => beam * Math.exp(-value));
    viewer.show([layer, { ...layer, picture, caption: "Prepared, on the same scale" }], part);
  }

  /** @param {string} part @param {number[]} shape @param {AbortSignal} signal */
  async cut(part, shape, signal) {
    const { scan } = this.bench;
    const axes = scan.axes();
    const axis = shape.length < 3 ? -1 : axes.indexOf(this.across);
    const index = this.slider.set(this.position, axis < 0 ? 1 : shape[axis]);
    /** @type {import("./types.js").Settings} */
    const place = axis < 0 ? {} : { axis: String(axis), index: String(index) };
    if (scan.isInPlace) {
      const { layout = "", transpose = "" } = scan.record.settings;
      const given = { input: scan.input, layout, transpose, ...this.narrowing(index), ...AS_RECORDED };
      const parameters = Object.fromEntries(Object.entries(given).filter(([, value]) => value));
      return { index, picture: await fetchPicture("POST", "/v1/prepare", parameters, signal), outcome: {} };
    }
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
    const { scan } = this.bench;
    const { shape } = scan;
    const { flats = undefined, darks = undefined } = (!scan.isInPlace && scan.inspection) || {};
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
    await this.show({ picture, caption, stretches, pixelSize, axes: ["bin", "row"] }, index, part, signal);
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
    const { shape } = this.bench.scan;
    const { index, picture, outcome } = await this.cut("data", shape, signal);
    const caption = `Sinogram${shape.length > 2 ? ` of row ${index}` : ""}: views run down, bins across`;
    await this.show({ picture, caption, axes: ["bin", "view"], stretches: true }, index, "data", signal);
    return outcome;
  }
}

/** The first view beside its opposite, mirrored about the axis. With the right centre they match. */
export class EndsView {
  /** @param {Bench} bench */
  constructor(bench) {
    this.bench = bench;
    this.label = "Opposites";
    /** @type {HTMLElement[]} */
    this.controls = this.panels = [];
  }

  isAvailable() {
    const { scan } = this.bench;
    return !scan.record.isPicture && scan.axes().length > 2 && anglesOf(scan.geometry()).length > 1;
  }

  /** @param {AbortSignal} signal @returns {Promise<Outcome>} */
  async draw(signal) {
    const { scan, viewer } = this.bench;
    const misses = anglesOf(scan.geometry()).map((angle, i, [first]) => Math.abs(Math.abs(angle - first) - 180));
    const view = misses.indexOf(misses.reduce((a, b) => Math.min(a, b)));
    const [first, opposite] = await Promise.all([0, view].map((k) => fetchPrepared(this.bench, oneView(k), signal)));
    const { width, metadata, values } = opposite;
    const url = address("/v1/calibrate", scan.catalogue.settingsFor("calibrate", scan.parameters()));
    const { center } = (await requestJson("POST", url, signal)).geometry;
    // Cropping and binning move the axis as they move the detector's middle.
    const { bins = width } = scan.geometry();
    const binning = Number(scan.record.settings.binning || 1);
    const axis = Number((metadata.geometry || {}).center) + (center - (bins - 1) / 2) / binning;
    opposite.values = values.map((value, i) => {
      const bin = Math.round(2 * axis - (i % width));
      return bin < 0 || bin >= width ? 0 : values[i - (i % width) + bin];
    });
    const layer = { axes: ["bin", "row"], stretches: width > 16 * first.height };
    viewer.show([{ ...layer, picture: first, caption: "View 0" },
      { ...layer, picture: opposite, caption: `View ${view}, mirrored about bin ${numberText(center, 5)}` },
    ], "opposites");
    return { center };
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
