// Up to three pictures that share a window and a colour map.
import { button, html, labelled, section, select } from "../base/dom.js";
import { recall, remember } from "../base/memory.js";
import { numberText } from "../base/numbers.js";
import { Camera } from "./camera.js";
import { followKeys, followPointer } from "./gestures.js";
import { Levels, newLook } from "./levels.js";
import { Pane } from "./pane.js";
import { plot } from "./plot.js";
import { profile, valueAt } from "./statistics.js";

/** @typedef {import("./pane.js").Layer} Layer */

const UNITS = [["", "not named"], "mm", "µm", "nm", "cm", "m"];

export class Viewer {
  constructor() {
    /** @type {Pane[]} */
    this.allPanes = [];
    /** @type {Pane[]} */
    this.panes = [];
    /** @type {Map<string, Camera>} */
    this.cameras = new Map();
    /** @type {Map<string, import("./levels.js").Look>} */
    this.looks = new Map();
    this.showsProfile = false;
    /** @type {Pane | null} */
    this.lastUsed = null;
    this.frameRequest = 0;

    this.stage = html("div", { class: "panes" });
    this.readout = html("output", { class: "readout", "aria-label": "Value at the cursor" });
    this.levels = new Levels(() => this.paintSoon());
    /** @type {HTMLSelectElement} */
    this.unit = select(UNITS, () => {
      remember("unit", this.unit.value);
      this.mark();
    });
    this.unit.value = recall("unit") || "";
    this.profilePlot = html("div");
    this.profile = section("Line profile", this.profilePlot,
      html("p", { class: "quiet" }, "Drag to draw the line; Shift-drag pans."));
    this.profile.hidden = true;
    this.display = section("Display", this.levels.element, labelled("Length unit", this.unit));
    this.tools = this.newTools();
    new ResizeObserver(() => this.paint()).observe(this.stage);
  }

  newTools() {
    /** @param {(camera: Camera) => void} move */
    const onCameras = (move) => () => {
      new Set(this.panes.map(({ camera }) => camera)).forEach(move);
      this.paint();
    };
    const profiling = button("Profile", () => {
      this.showsProfile = !this.showsProfile;
      profiling.setAttribute("aria-pressed", String(this.showsProfile));
      this.profile.hidden = !this.showsProfile;
      this.mark();
      this.profile.scrollIntoView({ block: "nearest" });
    }, { "aria-pressed": "false", title: "Plot the values along a line" });
    return html("div", { class: "row" }, profiling, html("div", { class: "joined" },
      button("−", onCameras((camera) => camera.zoomBy(0.5)), { "aria-label": "Zoom out" }),
      button("Fit", onCameras((camera) => camera.fit())),
      button("+", onCameras((camera) => camera.zoomBy(2)), { "aria-label": "Zoom in" })));
  }

  /** @param {string} [unit] The scan's own, which goes before the user's choice. */
  takeUnit(unit) {
    this.unit.disabled = Boolean(unit);
    this.unit.value = unit ? unit.replace("um", "µm") : recall("unit") || "";
  }

  /** Forgets the windows and zooms of the last scan. */
  reset() {
    this.cameras.clear();
    this.looks.clear();
    this.clear();
  }

  clear() {
    this.panes = [];
    this.stage.replaceChildren();
    this.mark();
  }

  /**
   * @param {Layer[]} layers
   * @param {string} kind Each kind of picture keeps its own window and colours.
   * @param {{holdsStill?: boolean, isSigned?: boolean}} how
   */
  show(layers, kind, { holdsStill = false, isSigned = false } = {}) {
    while (this.allPanes.length < layers.length) {
      const pane = new Pane();
      followPointer(pane, this);
      followKeys(pane, this);
      this.allPanes.push(pane);
    }
    if (this.panes.length !== layers.length) {
      this.panes = this.allPanes.slice(0, layers.length);
      this.stage.replaceChildren(...this.panes.map(({ element }) => element));
      this.stage.dataset.count = String(layers.length);
    }
    layers.forEach((layer, i) => this.panes[i].hold(layer, this.cameraFor(layer)));
    const look = this.looks.get(kind) || newLook(isSigned);
    this.levels.measure(layers.map(({ picture }) => picture), look, holdsStill && this.looks.has(kind));
    this.looks.set(kind, look);
    this.paint();
  }

  /** The window of the pictures in view, or for a difference, of the pictures behind it. */
  imageWindow() {
    const { look } = this.levels;
    return (look.isSigned && this.looks.get("image")) || look;
  }

  /** @param {Layer} layer */
  cameraFor({ picture: { width, height }, axes, stretches }) {
    const key = [width, height, ...axes].join();
    const camera = this.cameras.get(key) || new Camera([width, height], Boolean(stretches));
    this.cameras.set(key, camera);
    return camera;
  }

  paint() {
    cancelAnimationFrame(this.frameRequest);
    const shading = this.levels.shading();
    for (const pane of this.panes) pane.paint(shading);
    this.mark();
  }

  paintSoon() {
    cancelAnimationFrame(this.frameRequest);
    this.frameRequest = requestAnimationFrame(() => this.paint());
  }

  /**
   * Redraws all but the pictures.
   * @param {Pane | null} used The pane that the user is working in.
   */
  mark(used = this.lastUsed) {
    this.lastUsed = used;
    this.readout.textContent = "";
    if (this.panes.length === 0) return;
    const leader = used && this.panes.includes(used) ? used : this.panes[0];
    const { cursor, line } = leader.camera;
    const linked = this.panes.filter(({ camera }) => camera === leader.camera);
    const pictures = linked.map(({ layer }) => layer.picture);
    for (const pane of this.panes) pane.mark(this.showsProfile && linked.includes(pane), this.unit.value);
    if (cursor) {
      const { axes, step = 1 } = leader.layer;
      const place = cursor.map((at, axis) => `${axes[axis]} ${step * Math.floor(at)}`);
      const values = pictures.map((picture) => numberText(valueAt(picture, cursor), 5));
      const isAttenuation = axes.includes("column") || axes.includes("slice");
      const unit = isAttenuation && this.unit.disabled ? ` /${this.unit.value}` : "";
      this.readout.textContent = `${place.join(", ")}: ${values.join(" | ")}${unit}`;
    }
    if (!this.showsProfile) return;
    const length = Math.hypot(line[1][0] - line[0][0], line[1][1] - line[0][1]);
    this.profilePlot.replaceChildren(plot(pictures.map((picture) => profile(picture, line)), {
      title: "Values along the line",
      from: "0",
      to: `${numberText(length * (leader.layer.pixelSize || 1))} ${leader.unitName(this.unit.value)}`,
    }));
  }
}
