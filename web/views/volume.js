// The whole scan as a job, and three cuts through its result, each fetched on its own.
import { button, html, labelled, section } from "../base/dom.js";
import { bytesText, shapeText } from "../base/numbers.js";
import { Slider } from "../base/slider.js";
import { Turns } from "../base/tasks.js";
import { address, request, requestJson } from "../service/http.js";
import { JobWatch, stateText, submitReconstruction } from "../service/jobs.js";
import { fetchPicture } from "../service/pictures.js";
import { Convergence } from "./convergence.js";

/** @typedef {import("../scan/records.js").VolumeJob} VolumeJob */
/** @typedef {import("../service/types.js").Job} Job */
/** @typedef {import("../service/pictures.js").Picture} Picture */

const AXES = ["Slice", "Row", "Column"];
// A larger volume is cut at a coarser level of its pyramid.
const LONGEST_CUT = 512;

export class VolumeView {
  /** @param {import("./types.js").Bench} bench */
  constructor(bench) {
    this.bench = bench;
    this.label = "Volume";
    /** @type {JobWatch | null} */
    this.watch = null;
    this.watches = new Turns();
    /** @type {Array<number | null>} */
    this.point = [null, null, null];
    /** @type {Array<{key: string, picture: Picture}>} */
    this.cuts = [];
    this.sliders = AXES.map((label, axis) => new Slider(label, (position) => {
      this.point[axis] = position;
      bench.redrawSoon();
    }));
    this.convergence = new Convergence();
    this.sharp = html("input", { type: "checkbox", onchange: () => bench.redraw() });
    this.sharpChoice = labelled("Every voxel", this.sharp);
    this.controls = [...this.sliders.map(({ element }) => element), this.sharpChoice];
    this.panels = [this.convergence.element];

    this.run = button("Reconstruct all", () => this.submit().catch(bench.report), { class: "primary" });
    this.cancel = button("Cancel", () => this.watch && request("DELETE", this.watch.path).catch(bench.report));
    this.progress = html("progress", { max: 1, "aria-label": "Progress of the job" });
    this.state = html("p", { class: "quiet", role: "status" });
    this.jobPanel = section("Whole scan",
      html("div", { class: "row" }, this.run, this.progress, this.cancel), this.state);
    bench.lifetime.addEventListener("abort", () => this.watches.next());
    this.showState();
  }

  isAvailable() {
    return this.watch !== null;
  }

  /** Picks up the job of an earlier visit, if the service still has it. */
  async resume() {
    const { job } = this.bench.scan.record;
    if (!job) return;
    /** @type {{jobs: Job[]}} */
    const { jobs } = await requestJson("GET", "/v1/jobs", this.bench.lifetime);
    if (jobs.some(({ id }) => id === job.id)) {
      this.follow(await requestJson("GET", `/v1/jobs/${job.id}`, this.bench.lifetime));
    }
  }

  /** @param {import("./types.js").Settings} writing Where the volume goes, if not to the job's own result. */
  async submit(writing = {}) {
    const { scan, lifetime } = this.bench;
    this.run.disabled = true;
    try {
      await scan.prepare(lifetime);
      scan.check();
      const shape = [...scan.volume.slice(0, scan.volume.length - scan.sliceShape.length), ...scan.sliceShape];
      const plan = { steps: scan.steps(), shape, pixelSize: scan.geometry().pixel_size };
      const job = await submitReconstruction(scan.parameters(writing));
      scan.record.job = { id: job.id, ...plan };
      scan.save();
      lifetime.throwIfAborted();
      this.follow(job);
    } finally {
      this.run.disabled = false;
    }
    this.cancel.focus();
    this.bench.turnTo(this);
    return /** @type {JobWatch} */ (this.watch);
  }

  /** @param {Job} job */
  follow(job) {
    this.watch = new JobWatch(job, this.watches.next());
    this.watch.addEventListener("change", () => this.showState());
    this.watch.ended.catch(this.bench.report);
    this.convergence.follow(this.watch);
    this.showState();
  }

  showState() {
    const { scan } = this.bench;
    const job = this.watch && this.watch.job;
    const isUnderWay = job !== null && !job.finished;
    const hadFocus = document.activeElement === this.cancel;
    this.run.hidden = isUnderWay;
    this.progress.hidden = this.cancel.hidden = !isUnderWay;
    if (hadFocus && !isUnderWay) this.run.focus();
    if (job && scan.record.job) {
      const isOutdated = JSON.stringify(scan.record.job.steps) !== JSON.stringify(scan.steps());
      this.progress.value = job.progress;
      this.state.textContent = `${stateText(job)}.${isUnderWay ? " You may close this tab." : ""}${
        isOutdated && job.state === "done" ? " The settings have changed since." : ""}`;
      return;
    }
    const { volume } = scan;
    const sampleBytes = scan.record.settings.dtype === "float64" ? 8 : 4;
    this.state.textContent = volume.length > 0
      ? `${shapeText(volume)}, ${bytesText(volume.reduce((a, b) => a * b, sampleBytes))}, as a job` : "";
  }

  /** @param {string} path @param {VolumeJob} plan @param {AbortSignal} signal */
  async drawCuts(path, { shape, pixelSize }, signal) {
    const point = this.sliders.map((slider, axis) => slider.set(this.point[axis], shape[axis]));
    const coarsest = 2 ** Math.ceil(Math.log2(Math.max(1, ...shape.map((side) => side / LONGEST_CUT))));
    // A slice lies together in the file, so it is quick at any level.
    const steps = AXES.map((name, axis) => (this.sharp.checked ? 1 : Math.max(coarsest / (axis ? 1 : 4), 1)));
    this.sharpChoice.hidden = coarsest === 1;
    this.cuts = await Promise.all(point.map(async (index, axis) => {
      const place = { axis: String(axis), index: String(index), step: String(steps[axis]) };
      const key = address(path, place);
      if (this.cuts[axis] && this.cuts[axis].key === key) return this.cuts[axis];
      return { key, picture: await fetchPicture("GET", path, place, signal) };
    }));
    signal.throwIfAborted();
    this.bench.viewer.show(this.cuts.map(({ picture }, axis) => {
      const plane = [2, 1, 0].filter((other) => other !== axis);
      const step = steps[axis];
      return {
        picture,
        step,
        pixelSize: step * (pixelSize || 1),
        caption: `${AXES[axis]} ${point[axis]}${step > 1 ? `, at 1:${step}` : ""}`,
        axes: plane.map((other) => AXES[other].toLowerCase()),
        cross: plane.map((other) => point[other] / step),
        onPick: (pixel) => {
          plane.forEach((other, i) => { this.point[other] = step * pixel[i]; });
          this.bench.redraw();
        },
      };
    }), "image");
    return String(point[0]);
  }

  /** @param {AbortSignal} signal @returns {Promise<import("./types.js").Outcome>} */
  async draw(signal) {
    const { watch, bench: { scan, viewer, say } } = this;
    const plan = scan.record.job;
    if (!watch || !plan) return {};
    const isStack = plan.shape.length > 2;
    /** @param {string} caption @returns {(picture: Picture) => void} */
    const showing = (caption) => (picture) =>
      viewer.show([{ picture, caption, axes: ["column", "row"], pixelSize: plan.pixelSize }], "image");
    this.sharpChoice.hidden = true;
    if (watch.job.state !== "done" || !isStack) this.sliders.forEach((slider) => slider.set(0, 1));
    if (!watch.job.finished) say("The job is under way.");
    try {
      await watch.preview(showing("The work so far"), signal);
    } catch (error) {
      if (watch.job.state !== "cancelled" || signal.aborted) throw error;
      viewer.clear();
      return { status: "The job was cancelled, so there is no result." };
    }
    const path = `${watch.path}/result`;
    const { warnings } = watch.job.info || {};
    const steps = watch.job.stopped ? stoppedAt(plan.steps, watch.job) : plan.steps;
    if (!isStack) {
      showing("The job's result")(await fetchPicture("GET", path, {}, signal));
      return { warnings, result: { label: "slice", steps, path } };
    }
    const index = await this.drawCuts(path, plan, signal);
    const oneSlice = { part: { index }, request: { slices: index } };
    return { warnings, result: { label: "volume", steps, path, oneSlice }, status: "Click a point to cut through it." };
  }
}

/** @param {import("../scan/records.js").Step[]} steps @param {Job} job */
function stoppedAt(steps, { iteration }) {
  return steps.map(({ operation, settings }) => ({
    operation,
    settings: operation === "reconstruct" ? { ...settings, iterations: String(iteration) } : settings,
  }));
}
