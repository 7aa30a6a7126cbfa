// Steps one numeric setting through a range, so that the best value can be picked by eye.
import { html, labelled, options, section, select } from "../base/dom.js";
import { labelOf } from "../form/field.js";

const STEPS = 20;
/** @type {Record<string, string[]>} What stands before and after the number in a list. */
const LISTS = { detector_tilt: ["", ",0,0"], beam_hardening: ["1,", ""] };
/** @type {Record<string, number[]>} */
const RANGES = { detector_tilt: [-1, 1], beam_hardening: [0, 0.5], paganin: [0, 1000], cutoff: [0.2, 1],
  smoothing: [0.1, 4] };

/** @param {[string, import("../service/types.js").Schema]} entry */
function isNumeric([name, schema]) {
  return name in LISTS || [schema, ...schema.anyOf || []].some(({ type }) => type === "number" || type === "integer");
}

export class SweepTool {
  /** @param {import("./types.js").Bench} bench @param {HTMLElement} regionChoice */
  constructor(bench, regionChoice) {
    this.bench = bench;
    /** @type {import("../service/types.js").Info & Record<string, unknown>} */
    this.used = {};
    this.name = select([], () => this.suggest());
    this.ends = [0, 1].map(() => html("input", { type: "number", step: "any" }));
    this.range = html("input", { type: "range", min: 0, max: STEPS, value: STEPS / 2, oninput: () => this.step() });
    this.reading = html("output", { "aria-label": "Value in use" });
    this.element = section("Sweep", html("details", {}, html("summary", {}, "Try a range of values"),
      labelled("Setting", this.name),
      html("div", { class: "pairs stacked" }, labelled("From", this.ends[0]), labelled("To", this.ends[1])),
      labelled("Value", this.range), this.reading, regionChoice));
  }

  /** @param {import("../service/types.js").Info} used What the slice in view was made with. */
  follow(used) {
    const names = Object.entries(this.bench.scan.schemas()).filter(isNumeric).map(([name]) => name).sort();
    this.used = { ...used };
    if (names.join() === [...this.name.options].map(({ value }) => value).join()) return;
    const before = this.name.value;
    this.name.replaceChildren(...options(names.map((name) => [name, labelOf(name)])));
    this.name.value = names.includes(before) ? before : "center";
    this.suggest();
  }

  suggest() {
    const { scan } = this.bench;
    const name = this.name.value;
    const now = Number(scan.record.settings[name] || this.used[name] || scan.schemas()[name].default) || 0;
    const ends = RANGES[name] || (name === "center" ? [now - 5, now + 5] : [0, 2 * now || 1]);
    this.ends.forEach((box, i) => { box.value = String(Number(ends[i].toPrecision(6))); });
    this.range.value = String(STEPS / 2);
    this.reading.textContent = "";
  }

  /** Whether the present slice differs from the last by this tool's doing. */
  isStepping() {
    return document.activeElement === this.range;
  }

  step() {
    const { scan, redrawSoon } = this.bench;
    const name = this.name.value;
    const [from, to] = this.ends.map((box) => box.valueAsNumber);
    const exact = from + ((to - from) * this.range.valueAsNumber) / STEPS;
    const value = scan.schemas()[name].type === "integer" ? Math.round(exact) : Number(exact.toPrecision(6));
    const [before, after] = LISTS[name] || ["", ""];
    this.reading.textContent = String(value);
    this.range.setAttribute("aria-valuetext", String(value));
    scan.set(name, `${before}${value}${after}`);
    redrawSoon();
  }
}
