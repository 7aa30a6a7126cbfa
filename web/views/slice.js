// One slice, reconstructed again whenever a setting changes.
import { countText, durationText } from "../base/numbers.js";
import { Slider } from "../base/slider.js";
import { JobWatch, stateText, submitReconstruction } from "../service/jobs.js";
import { fetchPicture, readNpy, warningsOf } from "../service/pictures.js";
import { CentreTool } from "./centre.js";
import { Comparison } from "./comparison.js";
import { Convergence } from "./convergence.js";
import { FindingsPanel } from "./findings.js";
import { RegionTool } from "./region.js";
import { SweepTool } from "./sweep.js";

/** @typedef {import("./types.js").Settings} Settings */
/** @typedef {import("./types.js").Outcome} Outcome */
/** @typedef {import("../service/pictures.js").Picture} Picture */

export class SliceView {
  /** @param {import("./types.js").Bench} bench */
  constructor(bench) {
    this.bench = bench;
    this.label = "Slice";
    /** @type {number | null} */
    this.position = null;
    /** @type {{key: string, picture: Picture, outcome: Outcome} | null} */
    this.finished = null;
    /** @type {JobWatch | null} The job behind an iterative slice, kept for downloads until the next slice. */
    this.watch = null;
    this.slider = new Slider("Slice", (position) => {
      this.position = position;
      bench.redrawSoon();
    });
    this.slider.set(0, 1);
    this.centre = new CentreTool(bench, () => this.slicing());
    this.comparison = new Comparison(bench.viewer);
    this.convergence = new Convergence();
    this.findings = new FindingsPanel(bench);
    this.region = new RegionTool(bench);
    this.sweep = new SweepTool(bench, this.region.element);
    this.moment = 0;
    this.time = new Slider("Time", (moment) => {
      this.moment = moment;
      bench.redrawSoon();
    });
    this.time.set(0, 1);
    this.controls = [this.slider.element, this.time.element, this.centre.element];
    this.panels = [this.convergence.element, this.sweep.element, this.comparison.element];
    bench.lifetime.addEventListener("abort", () => this.forget());
  }

  isAvailable() {
    return true;
  }

  /** @returns {Settings} */
  slicing() {
    this.bench.scan.check();
    const shape = this.bench.scan.volume;
    const isStack = shape.length > 2;
    const index = this.slider.set(this.position, isStack ? shape[shape.length - 3] : 1);
    return isStack ? { slices: String(index) } : {};
  }

  forget() {
    if (this.watch) this.watch.remove();
    this.watch = null;
    this.finished = null;
    this.convergence.follow(null);
  }

  /** @param {Picture} picture @param {Settings} slicing @param {string} [progress] */
  show(picture, slicing, progress) {
    const { record, method } = this.bench.scan;
    const caption = [...slicing.slices ? [`Slice ${slicing.slices}`] : [], method.name, ...progress ? [progress] : []];
    const settings = { ...record.settings, method: method.name, ...slicing };
    const last = this.comparison.present;
    // Trial centres can be judged only in one window.
    const holdsStill = this.sweep.isStepping()
      || (this.centre.isScrubbing() && last !== null && last.settings.center !== record.settings.center);
    this.comparison.show({ picture, settings, caption: caption.join(" · ") }, holdsStill);
  }

  /**
   * Runs an iterative method as a job, to be seen live.
   * @param {Settings} slicing
   * @param {AbortSignal} signal
   */
  async solve(slicing, signal) {
    const { scan, say } = this.bench;
    const watch = new JobWatch(await submitReconstruction(scan.parameters(slicing)), signal);
    if (signal.aborted) watch.remove();
    else this.watch = watch;
    const abandon = () => this.forget();
    signal.addEventListener("abort", abandon);
    if (!signal.aborted) this.convergence.follow(watch);
    watch.addEventListener("change", () => say(stateText(watch.job)));
    const metadata = { geometry: scan.geometry() };
    await watch.preview((picture) =>
      this.show({ ...picture, metadata }, slicing, `iteration ${watch.residuals.length}`), signal);
    const picture = await fetchPicture("GET", `${watch.path}/result`, {}, signal);
    signal.removeEventListener("abort", abandon);
    // So that the copied lines and the volume stop where the user did.
    if (watch.job.stopped && watch.job.iteration) scan.set("iterations", String(watch.job.iteration));
    return picture;
  }

  /** @param {Settings} slicing @param {AbortSignal} signal */
  async compute(slicing, signal) {
    const { scan, say } = this.bench;
    const start = performance.now();
    this.forget();
    say(this.comparison.present ? "Reconstructing…" : "Reconstructing… The first time, kernels are compiled.");
    const picture = scan.method.iterative ? await this.solve(slicing, signal)
      : await fetchPicture("POST", "/v1/reconstruct", scan.parameters(slicing), signal);
    const steps = scan.steps(slicing);
    const outcome = {
      result: {
        label: slicing.slices ? `slice ${slicing.slices}` : "slice",
        steps,
        path: this.watch ? `${this.watch.path}/result` : undefined,
        parameters: scan.parameters(slicing),
      },
      warnings: warningsOf(picture),
      center: (picture.metadata.info || {}).center,
      status: `Reconstructed in ${durationText((performance.now() - start) / 1000)}`,
    };
    return { key: JSON.stringify(steps), picture, outcome };
  }

  /** @param {AbortSignal} signal */
  async draw(signal) {
    const slicing = { ...this.slicing(), ...this.region.settings };
    if (!this.finished || this.finished.key !== JSON.stringify(this.bench.scan.steps(slicing))) {
      this.finished = await this.compute(slicing, signal);
    }
    const { picture, outcome } = this.finished;
    const { info = {}, findings = [] } = picture.metadata;
    const moment = this.time.set(this.moment, picture.frames);
    if (!this.region.settings.size) this.bench.scan.sliceShape = [picture.height, picture.width];
    this.show(moment > 0 ? readNpy(picture.file, moment) : picture, slicing,
      info.iterations ? countText(info.iterations, "iteration") : "");
    this.findings.show(findings);
    this.sweep.follow(info);
    this.centre.follow(outcome.center);
    return outcome;
  }
}
