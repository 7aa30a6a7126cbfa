// Writes volumes on the service's disk: of the open scan, and of others with the same settings.
import { button, html, labelled, section } from "../base/dom.js";
import { errorText } from "../base/tasks.js";
import { FileBrowser } from "../scan/browser.js";
import { recordInPlace } from "../scan/intake.js";
import { Scan } from "../scan/scan.js";
import { Problem } from "../service/http.js";
import { JobWatch, stateText, submitReconstruction } from "../service/jobs.js";
import { fetchPicture } from "../service/pictures.js";

// Each scan is calibrated by itself.
const OF_ONE_SCAN = ["center", "center_row", "detector_tilt", "axis_offset", "shifts", "skip_views"];
const THUMBNAIL = 96;

/** @param {import("../service/pictures.js").Picture} picture */
function thumbnail({ width, height, values }) {
  const scale = Math.max(width, height) / THUMBNAIL;
  const image = new ImageData(Math.ceil(width / scale), Math.ceil(height / scale));
  const samples = Float32Array.from({ length: image.width * image.height }, (unused, i) =>
    values[Math.floor(Math.floor(i / image.width) * scale) * width + Math.floor((i % image.width) * scale)]);
  const sorted = samples.slice().sort();
  const [low, high] = [0.005, 0.995].map((share) => sorted[Math.floor(share * sorted.length)]);
  samples.forEach((value, i) => image.data.set([...Array(3).fill((255 * (value - low)) / (high - low)), 255], 4 * i));
  const canvas = html("canvas",
    { width: image.width, height: image.height, role: "img", "aria-label": "Middle slice" });
  /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d")).putImageData(image, 0, 0);
  return canvas;
}

export class BatchPanel {
  /** @param {import("./types.js").Bench} bench @param {import("./volume.js").VolumeView} volume */
  constructor(bench, volume) {
    this.bench = bench;
    const { readsFiles, writesFiles } = bench.scan.catalogue;
    /** @type {Set<string>} */
    this.chosen = new Set();
    this.target = html("input", { type: "text", value: "NAME.zarr", spellcheck: "false" });
    this.browser = new FileBrowser((path, name) => html("input", {
      type: "checkbox",
      "aria-label": `Choose ${name}`,
      checked: this.chosen.has(path),
      onchange: () => this.chosen.delete(path) || this.chosen.add(path),
    }));
    this.runs = html("ul", { class: "runs" });
    const folder = bench.scan.input.startsWith("file:") ? bench.scan.input.slice(5).replace(/\/?[^/]*$/, "") : "";
    this.element = section("On the service's disk",
      ...writesFiles ? [labelled("Write to", this.target),
        button("Write this volume", () => this.run(bench.scan, (writing) => volume.submit(writing)))] : [],
      ...readsFiles ? [html("details",
        { ontoggle: () => this.browser.failure.attempt(() => this.browser.show(folder)) },
        html("summary", {}, "Other scans, with these settings"), this.browser.element,
        button("Reconstruct the chosen scans", () => this.runChosen()))] : [],
      this.runs);
    this.element.hidden = !readsFiles && !writesFiles;
  }

  runChosen() {
    const { catalogue, record } = this.bench.scan;
    const settings = Object.fromEntries(
      Object.entries(record.settings).filter(([name]) => !OF_ONE_SCAN.includes(name)));
    for (const path of this.chosen) {
      const scan = new Scan({ ...recordInPlace(path), settings: { ...settings } }, catalogue);
      this.run(scan, async (writing) =>
        new JobWatch(await submitReconstruction(scan.parameters(writing)), this.bench.lifetime));
    }
  }

  /** @param {Scan} scan @param {(writing: import("./types.js").Settings) => Promise<JobWatch>} submit */
  async run(scan, submit) {
    const { lifetime } = this.bench;
    const { title, stem } = scan.record;
    const state = html("p", { class: "quiet", role: "status" }, "Opening…");
    const row = html("li", {}, html("b", {}, title), state);
    const path = this.target.value.replace(/NAME/g, stem);
    /** @type {import("./types.js").Settings} */
    const output = scan.catalogue.writesFiles ? { output: `file:${path}` } : {};
    this.runs.append(row);
    try {
      const watch = await submit({ ...output, label: title });
      watch.addEventListener("change", () => { state.textContent = stateText(watch.job); });
      await watch.ended;
      if (watch.job.state !== "done") throw new Problem(watch.job.error || { detail: "It was cancelled." });
      /** @type {import("../service/types.js").Info} */
      const { findings = [], warnings = [] } = watch.job.info || {};
      state.textContent = output.output ? `Written to ${path}` : "Done; Jobs has the result";
      row.append(...[...findings.map(({ message }) => message), ...warnings].map((text) => html("p", {}, text)));
      await scan.prepare(lifetime);
      const step = String(2 ** Math.floor(Math.log2(Math.max(1, ...scan.volume.map((side) => side / THUMBNAIL)))));
      // A time series has no one middle slice.
      const middle = await fetchPicture("GET", `${watch.path}/preview`, { step }, lifetime).catch(() => null);
      if (middle) state.after(thumbnail(middle));
    } catch (error) {
      state.className = "error";
      state.textContent = errorText(error);
    }
  }
}
