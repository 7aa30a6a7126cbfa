// One picture, with its caption, scale bar and marks.
import { html, svg } from "../base/dom.js";
import { clamp, numberText, roundBelow } from "../base/numbers.js";
import { Camera } from "./camera.js";
import { paintOnCanvas } from "./paint-canvas.js";
import { newWebGlPainter } from "./paint-webgl.js";

/**
 * @typedef {object} Layer
 * @property {import("../service/pictures.js").Picture} picture
 * @property {string} caption
 * @property {string[]} axes What runs across and down. Pictures alike in these and in size move together.
 * @property {number} [pixelSize]
 * @property {number} [step] How many of the volume's voxels a pixel stands for, each way.
 * @property {boolean} [stretches] It fills the pane, and so has no scale bar.
 * @property {number[]} [cross] A pixel that two lines mark.
 * @property {(pixel: number[]) => void} [onPick]
 */

const LONGEST_SCALE_BAR = 120;

export class Pane {
  constructor() {
    this.canvas = html("canvas");
    this.marks = svg("svg", { "aria-hidden": "true" });
    this.caption = html("div", { class: "caption" });
    this.scaleBar = html("div", { class: "scale-bar" });
    this.element = html("div", {
      class: "pane", tabindex: 0, role: "application", "aria-describedby": "viewer-keys",
    }, this.canvas, this.marks, this.caption, this.scaleBar);
    this.paintWithWebGl = newWebGlPainter();
    /** @type {Layer} */
    this.layer = {
      picture: { width: 1, height: 1, values: new Float32Array(1), metadata: {},
        frames: 1, file: new ArrayBuffer(0) }, caption: "", axes: [],
    };
    this.camera = new Camera([1, 1], false);
  }

  /** @param {Layer} layer @param {Camera} camera */
  hold(layer, camera) {
    this.layer = layer;
    this.camera = camera;
    this.caption.textContent = layer.caption;
    this.element.setAttribute("aria-label", layer.caption);
  }

  placement() {
    return this.camera.placement([this.element.clientWidth, this.element.clientHeight]);
  }

  /** @param {MouseEvent} event @returns {number[]} in the picture's pixels */
  pointOf(event) {
    const { left, top } = this.element.getBoundingClientRect();
    const { origin, scale } = this.placement();
    return [event.clientX - left, event.clientY - top].map((at, axis) =>
      (at - origin[axis]) / scale[axis]);
  }

  /** @param {{low: number, high: number, colours: Uint8Array}} look */
  paint({ low, high, colours }) {
    const { canvas, element } = this;
    if (element.clientWidth === 0 || element.clientHeight === 0) return;
    canvas.width = Math.round(element.clientWidth * devicePixelRatio);
    canvas.height = Math.round(element.clientHeight * devicePixelRatio);
    const { origin, scale } = this.camera.placement([canvas.width, canvas.height]);
    const samples = clamp(Math.ceil(2 / Math.min(...scale)), 1, 4);
    const painting = { picture: this.layer.picture, origin, scale, samples, low, high, colours };
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    canvas.dataset.painter = this.paintWithWebGl(context, painting) ? "WebGL" : "canvas";
    if (canvas.dataset.painter === "canvas") paintOnCanvas(context, painting);
  }

  /** @param {boolean} showsLine @param {string} unit */
  mark(showsLine, unit) {
    const { origin, scale } = this.placement();
    /** @param {number[]} point */
    const place = (point) => point.map((at, axis) => origin[axis] + at * scale[axis]);
    const marks = [];
    const { line, cursor, size } = this.camera;
    if (this.layer.cross) {
      const [[x, y], [left, top], [right, bottom]] =
        [this.camera.snap(this.layer.cross), [0, 0], size].map(place);
      marks.push(svg("path", { class: "cross", d: `M${left},${y}H${right}M${x},${top}V${bottom}` }));
    }
    if (showsLine) {
      const [from, to] = line.map(place);
      marks.push(svg("path", { class: "line", d: `M${from}L${to}` }),
        svg("circle", { class: "line", cx: from[0], cy: from[1], r: 3 }));
    }
    if (cursor) {
      const [cx, cy] = place(cursor);
      marks.push(svg("circle", { class: "cursor", cx, cy, r: 5 }));
    }
    this.marks.replaceChildren(...marks);
    this.markScale(scale[0], unit);
  }

  /** @param {number} scale @param {string} unit */
  markScale(scale, unit) {
    const pixelSize = this.layer.pixelSize || 1;
    const length = roundBelow((LONGEST_SCALE_BAR / scale) * pixelSize);
    this.scaleBar.hidden = Boolean(this.layer.stretches);
    this.scaleBar.style.width = `${(length / pixelSize) * scale}px`;
    this.scaleBar.textContent = `${numberText(length)} ${this.unitName(unit)}`;
  }

  /**
   * The service never learns the unit, and takes a pixel as 1 where no length is given.
   * @param {string} unit
   */
  unitName(unit) {
    const { pixelSize, step = 1 } = this.layer;
    return pixelSize && unit ? unit : (pixelSize || 1) === step ? "px" : "units";
  }
}
