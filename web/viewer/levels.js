// Window, level and colour map, set on a histogram.
import { button, html, labelled, select, svg } from "../base/dom.js";
import { clamp, numberText } from "../base/numbers.js";
import { COLOUR_MAPS, colourTable, cssGradient } from "./colours.js";
import { histogram, innerRange, sortedSample } from "./statistics.js";

/** @typedef {{low: number, high: number, map: string, isAutomatic: boolean, isSigned: boolean}} Look */

const [WIDTH, HEIGHT, BINS, GRIP] = [256, 56, 128, 10];
const OUTLIER_SHARE = 0.002;

/** @param {boolean} isSigned It is centred on zero. @returns {Look} */
export function newLook(isSigned) {
  return { low: 0, high: 1, map: isSigned ? "signed" : "grey", isAutomatic: true, isSigned };
}

export class Levels {
  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.look = newLook(false);
    this.sample = sortedSample([]);
    this.extent = [0, 1];
    this.bars = svg("path", { class: "bars" });
    this.window = svg("rect", { class: "window", y: -2, height: HEIGHT + 4 });
    this.chart = svg("svg", {
      class: "histogram", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img",
      "aria-label": "Histogram of the values, with the window",
      onpointerdown: (event) => this.startDrag(event),
    }, this.bars, this.window);
    this.ramp = html("div", { class: "ramp" });
    /** @type {HTMLSelectElement} */
    this.map = select(Object.keys(COLOUR_MAPS), () => this.adjust({ map: this.map.value }));
    this.automatic = button("Auto", () => this.adjust({ isAutomatic: true }),
      { title: "Fit the window to each new picture" });
    /** @type {Record<string, (value: number, look: Look) => number[]>} */
    const meanings = {
      Low: (value, { high }) => [value, high],
      High: (value, { low }) => [low, value],
      Level: (value, { low, high }) => [value - (high - low) / 2, value + (high - low) / 2],
      Window: (value, { low, high }) => [(low + high - value) / 2, (low + high + value) / 2],
    };
    this.boxes = Object.values(meanings).map((meaning) => html("input", {
      type: "text", inputmode: "decimal",
      onchange: (event) => this.setWindow(meaning(parseFloat(event.target.value), this.look)),
    }));
    this.element = html("div", { class: "levels" }, this.chart, this.ramp,
      html("div", { class: "pairs" },
        ...Object.keys(meanings).map((label, i) => labelled(label, this.boxes[i])),
        labelled("Colours", this.map), this.automatic));
  }

  /**
   * @param {import("../service/pictures.js").Picture[]} pictures
   * @param {Look} look
   * @param {boolean} holdsStill Even an automatic window stays as it is.
   */
  measure(pictures, look, holdsStill) {
    this.look = look;
    this.sample = sortedSample(pictures);
    if (look.isAutomatic && !holdsStill) this.fitWindow();
    this.drawBars();
    this.drawWindow();
  }

  shading() {
    return { ...this.look, colours: colourTable(this.look.map) };
  }

  fitWindow() {
    const [low, high] = innerRange(this.sample, OUTLIER_SHARE);
    const reach = Math.max(-low, high);
    Object.assign(this.look, this.look.isSigned ? { low: -reach, high: reach } : { low, high });
  }

  /** @param {Partial<Look>} change */
  adjust(change) {
    Object.assign(this.look, change);
    if (change.isAutomatic) this.fitWindow();
    this.drawWindow();
    this.onChange();
  }

  /** @param {number[]} window An empty one is ignored. */
  setWindow([low, high]) {
    this.adjust(low < high && Number.isFinite(high - low) ? { low, high, isAutomatic: false } : {});
  }

  drawBars() {
    const [low, high] = innerRange(this.sample, OUTLIER_SHARE / 4);
    const margin = (high - low) / 16;
    this.extent = [low - margin, high + margin];
    const heights = histogram(this.sample, low - margin, high + margin, BINS).map(Math.log1p);
    const tallest = Math.max(...heights, 1);
    const steps = heights.map((height) => `V${HEIGHT * (1 - 0.95 * height / tallest)}h${WIDTH / BINS}`);
    this.bars.setAttribute("d", `M0,${HEIGHT}${steps.join("")}V${HEIGHT}Z`);
  }

  edges() {
    const [first, last] = this.extent;
    return [this.look.low, this.look.high].map((value) =>
      clamp((WIDTH * (value - first)) / (last - first), 1, WIDTH - 1));
  }

  drawWindow() {
    const { low, high, map, isAutomatic } = this.look;
    const [left, right] = this.edges();
    this.window.setAttribute("x", String(left));
    this.window.setAttribute("width", String(Math.max(right - left, 1)));
    this.ramp.style.background = cssGradient(map);
    this.ramp.style.margin = `0 ${100 - (100 * right) / WIDTH}% 0 ${(100 * left) / WIDTH}%`;
    [low, high, (low + high) / 2, high - low].forEach((value, i) => {
      this.boxes[i].value = numberText(value);
    });
    this.map.value = map;
    this.automatic.setAttribute("aria-pressed", String(isAutomatic));
  }

  /**
   * An edge moves alone; between them, both move.
   * @param {PointerEvent} press
   */
  startDrag(press) {
    const { left, width } = this.chart.getBoundingClientRect();
    const [first, last] = this.extent;
    /** @param {PointerEvent} event */
    const valueOf = (event) => first + ((event.clientX - left) / width) * (last - first);
    const { low, high } = this.look;
    const [lowEdge, highEdge] = this.edges();
    const x = (WIDTH * (press.clientX - left)) / width;
    const holdsLow = x < Math.min(lowEdge + GRIP, (lowEdge + highEdge) / 2);
    const holdsHigh = !holdsLow && x > highEdge - GRIP;
    this.chart.setPointerCapture(press.pointerId);
    this.chart.onpointermove = (event) => {
      const value = valueOf(event);
      const shift = value - valueOf(press);
      this.setWindow(holdsLow ? [value, high] : holdsHigh ? [low, value] : [low + shift, high + shift]);
    };
    this.chart.onpointerup = this.chart.onpointercancel = () => { this.chart.onpointermove = null; };
  }
}
