// An open scan: its settings on the left, the view in the middle, the tools on the right.
import { button, definitions, html, setChildren } from "../base/dom.js";
import { numberText } from "../base/numbers.js";
import { Turns, errorText, paced, wasDropped } from "../base/tasks.js";
import { geometryDrawing } from "../form/drawing.js";
import { SettingsForm } from "../form/form.js";
import { adviceFor, factsOf, presumptionsOf } from "../scan/facts.js";
import { Problem } from "../service/http.js";
import { BatchPanel } from "./batch.js";
import { ExportPanel } from "./export.js";
import { SliceView } from "./slice.js";
import { EndsView, ObjectView, ProjectionView, SinogramView } from "./stored.js";
import { VolumeView } from "./volume.js";

/** @typedef {import("./types.js").View} View */

export class Workspace {
  /**
   * @param {import("../scan/scan.js").Scan} scan
   * @param {import("../viewer/viewer.js").Viewer} viewer
   * @param {() => void} onClose
   */
  constructor(scan, viewer, onClose) {
    this.scan = scan;
    this.viewer = viewer;
    this.life = new AbortController();
    this.drawings = new Turns();
    this.status = html("p", { class: "status", role: "status" });
    this.failure = html("p", { class: "failure", role: "alert" });
    /** @type {import("./types.js").Bench} */
    const bench = {
      scan,
      viewer,
      lifetime: this.life.signal,
      redraw: () => this.redraw(),
      redrawSoon: paced(() => this.redraw()),
      turnTo: (view) => this.turnTo(view),
      say: (text) => this.say(text),
      report: (error) => this.report(error),
    };
    this.slice = new SliceView(bench);
    this.volume = new VolumeView(bench);
    /** @type {View[]} */
    this.views = [new ObjectView(bench), new ProjectionView(bench), new SinogramView(bench),
      new EndsView(bench), this.slice, this.volume];
    /** @type {View} */
    this.view = this.slice;
    this.viewButtons = this.views.map((view) => button(view.label, () => this.turnTo(view)));
    this.exporting = new ExportPanel(bench);
    this.batch = new BatchPanel(bench, this.volume);
    /** @type {SettingsForm} */
    this.form = new SettingsForm(scan, (name, value) => {
      scan.set(name, value);
      this.turnTo(this.view === this.volume ? this.slice : this.view);
    });
    this.facts = html("div", { class: "facts" });
    this.warnings = html("ul", { class: "warnings", "aria-label": "Warnings", tabindex: 0 });
    this.controls = html("div", { class: "controls" });
    this.panels = html("div");
    this.stage = html("div", { class: "stage" }, viewer.stage, this.failure);
    this.element = html("div", { class: "workspace" },
      this.settingsColumn(onClose), this.viewColumn(), this.toolColumn());
    viewer.reset();
    this.describe();
  }

  /** @param {() => void} onClose */
  settingsColumn(onClose) {
    const { title } = this.scan.record;
    return html("aside", { class: "left", "aria-label": "Scan and settings" },
      html("div", { class: "scrolling" },
        html("section", { "aria-label": "Scan" },
          html("div", { class: "row" }, html("h2", { class: "title", title }, title), button("Other scan", onClose)),
          this.facts),
        this.form.element,
        html("section", {}, button("Reset all settings", () => {
          this.scan.reset();
          this.redraw();
        }))),
      this.form.help);
  }

  viewColumn() {
    return html("div", { class: "middle" },
      html("div", { class: "row toolbar" },
        html("div", { class: "joined", role: "group", "aria-label": "View" }, ...this.viewButtons), this.viewer.tools),
      this.stage, this.warnings, this.controls,
      html("div", { class: "row footer" }, this.status, this.viewer.readout));
  }

  toolColumn() {
    return html("aside", { class: "right scrolling", "aria-label": "Tools" },
      this.volume.jobPanel, this.slice.findings.element, this.viewer.display, this.viewer.profile, this.panels,
      this.exporting.element, this.batch.element);
  }

  async start() {
    this.stage.setAttribute("aria-busy", "true");
    await this.volume.resume().catch((error) => this.report(error));
    const { watch } = this.volume;
    this.turnTo(watch && watch.job.state !== "cancelled" ? this.volume : this.slice);
  }

  /** @param {View} view */
  turnTo(view) {
    if (view !== this.view) this.viewer.clear();
    this.view = view;
    this.redraw();
  }

  /**
   * Shows all but the picture.
   * @param {number} [center] The one that the service used.
   */
  describe(center) {
    const presumed = presumptionsOf(this.scan);
    const geometry = { ...this.scan.geometry(), ...center === undefined ? {} : { center } };
    if (presumed.center === "auto" && center !== undefined) presumed.center = `auto: ${numberText(center, 5)}`;
    this.form.show(presumed);
    this.viewer.takeUnit(geometry.length_unit);
    this.facts.replaceChildren(definitions(factsOf(this.scan)), geometryDrawing(geometry));
    this.views.forEach((view, i) => {
      this.viewButtons[i].hidden = !view.isAvailable();
      this.viewButtons[i].setAttribute("aria-pressed", String(view === this.view));
    });
    setChildren(this.controls, this.view.controls);
    setChildren(this.panels, this.view.panels);
    this.volume.showState();
  }

  /** @param {string} text */
  say(text) {
    this.status.textContent = text;
    this.viewer.stage.dataset.status = text;
  }

  /** @param {unknown} error */
  report(error) {
    if (wasDropped(error)) return;
    const message = errorText(error);
    const label = this.form.blame(error instanceof Problem ? error.parameter : "", message);
    this.failure.textContent = label ? `See the setting “${label}”.` : message;
    this.say("");
  }

  /** @param {string[]} ofView */
  warn(ofView) {
    const { record, inspection } = this.scan;
    const ofScan = (inspection && inspection.info.warnings) || [];
    const all = [...adviceFor(this.scan), ...record.warnings || [], ...ofScan, ...ofView];
    this.warnings.replaceChildren(...[...new Set(all)].map((text) => html("li", {}, text)));
  }

  async redraw() {
    if (this.life.signal.aborted) return;
    const signal = this.drawings.next();
    this.stage.setAttribute("aria-busy", "true");
    this.say("Working…");
    this.exporting.offer(undefined);
    /** @type {import("./types.js").Outcome} */
    let outcome = {};
    try {
      // A job's result does not depend on the present settings.
      await this.scan.prepare(signal).catch((error) => {
        if (this.view !== this.volume || signal.aborted) throw error;
      });
      this.failure.textContent = this.form.blame("", "");
      this.describe();
      outcome = await this.view.draw(signal);
      signal.throwIfAborted();
      this.describe(outcome.center);
      this.say(outcome.status || "");
      const { problem = "", parameter = "" } = this.scan.inspection || {};
      this.form.blame(parameter, problem);
    } catch (error) {
      if (signal.aborted) return;
      this.describe();
      this.report(error);
    }
    this.warn(outcome.warnings || []);
    this.exporting.offer(outcome.result);
    this.stage.setAttribute("aria-busy", "false");
  }

  close() {
    this.life.abort();
    this.drawings.next();
    this.element.remove();
    return this.scan.close();
  }
}
