// Writes volumes on the service's disk: of the open scan, and of others with the same settings.
import { button, html, labelled, section } from "../base/dom.js";
import { errorText } from "../base/tasks.js";
import { FileBrowser } from "../scan/browser.js";
import { recordInPlace } from "../scan/intake.js";
import { Scan } from "../scan/scan.js";
import { Problem, address, requestJson } from "../service/http.js";
import { JobWatch, stateText } from "../service/jobs.js";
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
  /** @param {import("./types.js").Bench} bench */
  constructor(bench) {
    this.bench = bench;
    const { readsFiles, writesFiles } = bench.scan.catalogue;
    /** @type {Set<string>} */
    this.chosen = new Set();
    this.target = html("input", { type: "text", value: "NAME.tif", spellcheck: "false" });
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
        button("Write this volume", () => this.run(bench.scan))] : [],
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
      this.run(new Scan({ ...recordInPlace(path), settings: { ...settings } }, catalogue));
    }
  }

  /** @param {Scan} scan */
  async run(scan) {
    const { lifetime } = this.bench;
    const { title, stem } = scan.record;
    const state = html("p", { class: "quiet", role: "status" }, "Opening…");
    const row = html("li", {}, html("b", {}, title), state);
    const path = this.target.value.replace(/NAME/g, stem);
    /** @type {import("./types.js").Settings} */
    const output = scan.catalogue.writesFiles ? { output: `file:${path}` } : {};
    this.runs.append(row);
    try {
      // Submitted first, so that it goes on if the tab is closed.
      const watch = new JobWatch(await requestJson("POST",
        address("/v1/reconstruct", scan.parameters({ ...output, label: title, async: "true" }))), lifetime);
      watch.addEventListener("change", () => { state.textContent = stateText(watch.job); });
      await watch.ended;
      if (watch.job.state !== "done") throw new Problem(watch.job.error || { detail: "It was cancelled." });
      /** @type {import("../service/types.js").Info} */
      const { findings = [], warnings = [] } = watch.job.info || {};
      state.textContent = output.output ? `Written to ${path}` : "Done; Jobs has the result";
      row.append(...[...findings.map(({ message }) => message), ...warnings].map((text) => html("p", {}, text)));
      await scan.prepare(lifetime);
      /** @type {import("./types.js").Settings} */
      const middle = scan.volume.length > 2 ? { slices: String(Math.floor(scan.volume[0] / 2)) } : {};
      state.after(thumbnail(await fetchPicture("POST", "/v1/reconstruct", scan.parameters(middle), lifetime)));
    } catch (error) {
      state.className = "error";
      state.textContent = errorText(error);
    }
  }
}
