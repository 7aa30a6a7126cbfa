// Finds the rotation centre, and scrubs through the centres around it.
import { button, html, labelled } from "../base/dom.js";
import { numberText } from "../base/numbers.js";
import { Turns } from "../base/tasks.js";
import { Problem, address, requestJson } from "../service/http.js";

const REACH = 10;
const STEP = 0.25;

export class CentreTool {
  /** @param {import("./types.js").Bench} bench @param {() => import("./types.js").Settings} slicing */
  constructor(bench, slicing) {
    this.bench = bench;
    this.slicing = slicing;
    this.searches = new Turns();
    /** The centre at the middle of the slider. */
    this.anchor = NaN;
    /** The centre that the slider asked for last. */
    this.trial = NaN;
    this.range = html("input", {
      type: "range", min: -REACH, max: REACH, step: STEP, value: 0, disabled: true, oninput: () => this.scrub(),
    });
    this.reading = html("output", { "aria-label": "Centre in use" });
    this.element = labelled("Trial centre", this.range);
    this.element.classList.add("slider");
    this.element.append(this.reading, button("Find centre", () => this.find().catch(bench.report)));
  }

  /** @param {number} center */
  read(center) {
    this.reading.textContent = numberText(center, 6);
    this.range.setAttribute("aria-valuetext", this.reading.textContent);
  }

  /** Whether the slider chose the present centre, rather than the user's typing or the service. */
  isScrubbing() {
    return Number(this.bench.scan.record.settings.center) === this.trial;
  }

  /** @param {number} [used] The centre of the slice that is shown. */
  follow(used) {
    if (this.isScrubbing()) return;
    this.range.disabled = used === undefined;
    if (used === undefined) return;
    this.anchor = used;
    this.trial = NaN;
    this.range.value = "0";
    this.read(used);
  }

  scrub() {
    this.trial = Number((this.anchor + this.range.valueAsNumber).toFixed(3));
    this.read(this.trial);
    this.bench.scan.set("center", String(this.trial));
    this.bench.redrawSoon();
  }

  async find() {
    const { scan, say, redraw, lifetime } = this.bench;
    const signal = this.searches.next();
    say("Looking for the centre…");
    await scan.prepare(signal);
    const parameters = scan.catalogue.settingsFor("center", scan.parameters({ ...this.slicing(), center: "auto" }));
    const { center, confidence, reason } = await requestJson("POST", address("/v1/center", parameters), signal);
    lifetime.throwIfAborted();
    if (center === null) throw new Problem({ detail: `No centre was found: ${reason}`, parameter: "center" });
    this.trial = NaN;
    scan.set("center", String(center));
    await redraw();
    say(`Found the centre at ${numberText(center, 6)}, with confidence ${confidence.toFixed(2)} of 1.`);
  }
}
