// What examining found in the scan: each finding with its switch, and the evidence on request.
import { html, section } from "../base/dom.js";
import { Alert, Turns } from "../base/tasks.js";
import { address, requestJson } from "../service/http.js";
import { plot } from "../viewer/plot.js";

/** @typedef {import("../service/types.js").Finding} Finding */

/** @type {Record<string, string[]>} The setting that switches a finding off. */
const SWITCHES = {
  air: ["air", "none"],
  axis_offset: ["axis_offset", "0"],
  center: ["center", "middle"],
  corrected: ["corrected", "false"],
  detector_tilt: ["detector_tilt", "0,0,0"],
  intensities: ["log", "false"],
  margin: ["margin", "0"],
  reverse: ["reverse", "false"],
  shifts: ["align", "none"],
  signed_counts: ["signed_counts", "none"],
  zingers: ["zingers", "0"],
  ...Object.fromEntries(["beam_shifts", "markers", "saturation", "spoilt_darks", "spoilt_flats", "spoilt_views",
    "starved_rays", "unlit_bins"].map((name) => [name, ["repair", "none"]])),
};

/** @param {string} title @param {number[][]} curves @param {number[]} ends @param {number[]} marks */
function figure(title, curves, ends = [0, curves[0].length - 1], marks = []) {
  return curves[0].length < 2 ? [] : [html("figure", {}, html("figcaption", {}, title),
    plot(curves, { title, from: String(ends[0]), to: String(ends[1]), marks }))];
}

/** @param {import("../service/types.js").Calibration} calibration */
function figuresOf({ evidence = {}, geometry }) {
  const { beam_by_view: beam = [], spoilt_views: spoilt = [], center_by_row: centres = [] } = evidence;
  const rows = centres.map(([row]) => row);
  const shifts = (geometry.shifts || []).flat();
  return [
    ...figure("Beam level against view", [beam], undefined, spoilt),
    ...figure("Centre against row", [centres.map(([, centre]) => centre)], [rows[0], rows[rows.length - 1]]),
    ...figure("Shifts against view, in bins and rows", [0, 1].map((k) => shifts.filter((shift, i) => i % 2 === k))),
  ];
}

export class FindingsPanel {
  /** @param {import("./types.js").Bench} bench */
  constructor(bench) {
    this.bench = bench;
    this.searches = new Turns();
    this.failure = new Alert();
    this.list = html("ul", { class: "findings" });
    this.figures = html("div");
    /** @type {HTMLDetailsElement} */
    this.evidence = html("details", { ontoggle: () => this.showEvidence() },
      html("summary", {}, "Evidence"), this.figures, this.failure.element);
    this.element = section("What radond found", this.list, this.evidence);
  }

  /** @param {Finding} finding @param {boolean} isOn */
  item(finding, isOn) {
    const { scan, redraw } = this.bench;
    const [name, off] = SWITCHES[finding.name] || [];
    const text = `${finding.message[0].toUpperCase()}${finding.message.slice(1)}.`;
    const onchange = () => {
      scan.record.declined = { ...scan.record.declined, [finding.name]: finding };
      scan.set(name, isOn ? off : "");
      redraw();
    };
    return html("li", {}, html("label", { title: `Confidence ${finding.confidence} of 1` },
      html("input", {
        type: "checkbox", "aria-label": `Apply ${finding.name}`, checked: isOn, disabled: !name, onchange,
      }), text));
  }

  /** @param {Finding[]} findings */
  show(findings) {
    const { declined = {}, settings } = this.bench.scan.record;
    const off = Object.values(declined).filter(({ name }) => settings[SWITCHES[name][0]] === SWITCHES[name][1]);
    const all = [...findings, ...off].sort((a, b) => a.name.localeCompare(b.name));
    const focused = [...this.list.querySelectorAll("input")].findIndex((box) => box === document.activeElement);
    this.list.replaceChildren(...all.length > 0 ? all.map((finding) => this.item(finding, !off.includes(finding)))
      : [html("li", { class: "quiet" }, "Nothing needed repair.")]);
    const box = this.list.querySelectorAll("input")[focused];
    if (box) box.focus();
    this.showEvidence();
  }

  showEvidence() {
    if (!this.evidence.open) return;
    const { scan } = this.bench;
    this.failure.attempt(async () => {
      const url = address("/v1/calibrate", scan.catalogue.settingsFor("calibrate", scan.parameters()));
      const figures = figuresOf(await requestJson("POST", url, this.searches.next()));
      this.figures.replaceChildren(...figures.length > 0 ? figures : ["There is nothing to plot for this scan."]);
    });
  }
}
