// Downloads the result in view, and writes the lines that make it again.
import { button, download, html, labelled, section, select } from "../base/dom.js";
import { Alert } from "../base/tasks.js";
import { commandLine, curlLine, pythonLines } from "../scan/commands.js";
import { address, request } from "../service/http.js";
import { serviceNeedsToken } from "../service/login.js";

/** @typedef {import("./types.js").Result} Result */
/** @typedef {import("./types.js").Settings} Settings */

const DEPTHS = [["", "full range"], ["16", "16-bit window"], ["8", "8-bit window"]];
const BLOB_LIFE_MS = 60000;

export class ExportPanel {
  /** @param {import("./types.js").Bench} bench */
  constructor(bench) {
    this.bench = bench;
    /** @type {Result | undefined} */
    this.result = undefined;
    this.format = select(bench.scan.catalogue.formats.map(({ name }) =>
      [name, name === "zip" ? "TIFF series" : name.toUpperCase()]), () => this.offer(this.result));
    this.format.value = "tiff";
    this.depth = select(DEPTHS, () => this.offer(this.result));
    this.failure = new Alert();
    this.save = button("Download", () => this.failure.attempt(() => this.download()));
    this.copyCurl = button("Copy as curl", () => this.copy(curlLine,
      serviceNeedsToken() ? "Set RADOND_TOKEN first." : "It reads the scan that the service holds."));
    const where = bench.scan.record.origin ? "It needs no service."
      : `Run it in ${bench.scan.isInPlace ? "the service's --data-root" : "the folder that your files came from"}.`;
    this.copyCommand = button("Copy as command line", () => this.copy(commandLine, where));
    this.copyPython = button("Copy as Python", () => this.copy(pythonLines, where));
    this.line = html("textarea", { readonly: true, rows: 4, spellcheck: "false", "aria-label": "The copied line" });
    this.note = html("p", { class: "quiet", role: "status" });
    this.element = section("Export",
      html("div", { class: "pairs stacked" }, labelled("Format", this.format), labelled("Values", this.depth)),
      this.save, html("div", { class: "row" }, this.copyCurl, this.copyCommand), this.copyPython,
      this.line, this.note, this.failure.element);
    this.offer(undefined);
  }

  /** @param {Result | undefined} result */
  offer(result) {
    const { inputs, origin } = this.bench.scan.record;
    this.result = result;
    const plan = result && this.plan(result);
    this.save.textContent = plan ? `Download ${plan.label}` : "Download";
    this.save.disabled = !plan;
    this.copyCurl.disabled = !plan || !plan.steps;
    this.copyCommand.disabled = this.copyCurl.disabled || !(inputs || origin);
    this.copyPython.disabled = this.copyCurl.disabled || !inputs || this.bench.scan.record.isPicture;
    this.line.hidden = true;
    this.note.textContent = "";
  }

  /**
   * The result in the chosen format.
   * @param {Result} result
   */
  plan(result) {
    const { scan, viewer } = this.bench;
    const format = scan.catalogue.formats[this.format.selectedIndex];
    const narrowing = format.one_slice ? result.oneSlice : undefined;
    const { low, high } = viewer.imageWindow();
    /** @type {Settings} */
    const writing = { format: format.name };
    if (this.depth.value) Object.assign(writing, { bits: this.depth.value, window: `${low},${high}` });
    const label = narrowing ? "the slice in view" : result.label;
    const last = result.steps[result.steps.length - 1];
    const settings = { ...last.settings, ...narrowing && narrowing.request, ...writing };
    const stem = [scan.record.stem, ...result.label.split(" "), ...narrowing ? [narrowing.part.index] : []].join("-");
    return {
      label,
      stem,
      fileName: `${stem}.${format.extension}`,
      query: { ...narrowing && narrowing.part, ...writing },
      steps: narrowing && !narrowing.request ? null : [...result.steps.slice(0, -1), { ...last, settings }],
    };
  }

  async download() {
    if (!this.result) return;
    const { path, parameters } = this.result;
    const { query, stem, fileName } = this.plan(this.result);
    // The browser streams a kept result to disk, however large it is.
    if (path) return download(address(path, { ...query, stem }), fileName);
    const answer = await request("POST", address("/v1/reconstruct", { ...parameters, ...query }));
    const url = URL.createObjectURL(await answer.blob());
    download(url, fileName);
    setTimeout(() => URL.revokeObjectURL(url), BLOB_LIFE_MS);
  }

  /** @param {typeof curlLine} write @param {string} advice */
  async copy(write, advice) {
    const plan = this.result && this.plan(this.result);
    if (!plan || !plan.steps) return;
    this.line.value = write(this.bench.scan.record, plan.steps, plan.fileName, serviceNeedsToken());
    this.line.hidden = false;
    let isCopied = true;
    try {
      await navigator.clipboard.writeText(this.line.value);
    } catch (error) {
      // Browsers offer that clipboard only over HTTPS and on this machine.
      this.line.select();
      isCopied = document.execCommand("copy");
    }
    this.note.textContent = `${isCopied ? "Copied." : "Copy the line above."} ${advice}`;
    this.note.scrollIntoView({ block: "nearest" });
  }
}
