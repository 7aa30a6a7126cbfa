// The first screen: ways to get a scan, and the scans that the service holds.
import { button, html, labelled, section, table } from "../base/dom.js";
import { bytesText, shapeText } from "../base/numbers.js";
import { Alert, Turns } from "../base/tasks.js";
import { FileBrowser } from "../scan/browser.js";
import { chosenFiles } from "../scan/files.js";
import { recordInPlace, storeFiles, storePhantom, storedArrays } from "../scan/intake.js";
import { forgetScan, recordOf } from "../scan/records.js";
import { Problem, request } from "../service/http.js";

/** @typedef {import("../scan/records.js").ScanRecord} ScanRecord */
/** @typedef {import("../scan/files.js").Chosen} Chosen */

/**
 * A button that opens the file chooser.
 * @param {string} label
 * @param {import("../base/dom.js").Attributes} kind
 * @param {(files: Chosen[]) => void} onChoice
 */
function chooser(label, kind, onChoice) {
  /** @type {HTMLInputElement} */
  const input = html("input", {
    type: "file",
    ...kind,
    onchange: () => {
      onChoice(chosenFiles(input.files));
      input.value = "";
    },
  });
  return html("label", { class: "button" }, label, input);
}

export class StartScreen {
  /** @param {(record: ScanRecord) => void} onOpen @param {boolean} readsFiles */
  constructor(onOpen, readsFiles) {
    this.onOpen = onOpen;
    this.intakes = new Turns();
    this.failure = new Alert();
    this.flats = html("input", { type: "file", multiple: true });
    this.darks = html("input", { type: "file", multiple: true });
    this.dataset = html("input", { type: "text", placeholder: "found by the file's convention" });
    this.extras = html("details", {}, html("summary", {}, "Flats, darks or an HDF5 path to give by hand"),
      html("p", { class: "quiet" },
        "Set these first, then choose the scan. Files and folders named “flat” or “dark” need none of it."),
      labelled("Flat fields", this.flats), labelled("Dark fields", this.darks), labelled("HDF5 dataset", this.dataset));
    this.bar = html("progress", { "aria-label": "Progress of the upload" });
    this.state = html("span", { role: "status" });
    this.progress = html("div", { class: "row upload", hidden: true },
      this.bar, this.state, button("Cancel", () => this.intakes.next()));
    this.stored = html("div");
    const browser = new FileBrowser((path, name) =>
      button("Open", () => onOpen(recordInPlace(path)), { "aria-label": `Open ${name}` }));
    if (readsFiles) browser.failure.attempt(() => browser.show(""));
    this.element = html("div", { class: "sheet start" },
      ...readsFiles ? [section("On the service's disk", browser.element)] : [],
      html("div", { class: "drop" },
        html("h2", {}, "Drop a scan here"),
        html("p", { class: "quiet" }, "A sinogram, an HDF5 or NeXus file, a TIFF series or a scanner's whole folder"),
        html("div", { class: "row" },
          chooser("Choose files", { multiple: true }, (files) => this.takeFiles(files, false)),
          chooser("Choose a folder", { webkitdirectory: true }, (files) => this.takeFiles(files, false))),
        this.progress, this.failure.element),
      this.extras,
      section("No scan at hand? Simulate one", html("div", { class: "row" },
        button("Phantom", () => this.take((signal) => storePhantom([256, 256], signal)), { class: "primary" }),
        button("3-D phantom", () => this.take((signal) => storePhantom([128, 128, 128], signal))),
        chooser("Project a picture", {}, (files) => this.takeFiles(files, true)))),
      section("On the service", this.stored));
  }

  /** @param {(signal: AbortSignal) => Promise<ScanRecord>} store */
  take(store) {
    const signal = this.intakes.next();
    this.progress.hidden = false;
    this.showProgress(0, 0);
    signal.addEventListener("abort", () => { this.progress.hidden = true; });
    return this.failure.attempt(async () => {
      try {
        const record = await store(signal);
        signal.throwIfAborted();
        this.flats.value = this.darks.value = this.dataset.value = "";
        this.onOpen(record);
      } catch (error) {
        if (error instanceof Problem && error.parameter === "dataset") this.extras.open = true;
        throw error;
      } finally {
        if (!signal.aborted) this.progress.hidden = true;
      }
    });
  }

  /** @param {Chosen[] | Promise<Chosen[]>} files @param {boolean} isPicture */
  takeFiles(files, isPicture) {
    const [flat, dark] = [this.flats, this.darks].map((input) => (isPicture ? [] : chosenFiles(input.files)));
    const dataset = this.dataset.value.trim();
    return this.take(async (signal) => storeFiles({ data: await files, flat, dark, dataset, isPicture },
      (sent, total) => this.showProgress(sent, total), signal));
  }

  /** @param {number} sent @param {number} total */
  showProgress(sent, total) {
    if (sent < total) this.bar.value = sent / total;
    else this.bar.removeAttribute("value");
    this.state.textContent = sent < total ? `${bytesText(sent)} of ${bytesText(total)}`
      : total > 0 ? `Sent ${bytesText(total)}; reading…` : "Preparing…";
  }

  /** @param {ScanRecord} record */
  async remove({ name, title }) {
    if (!confirm(`Remove “${title}” from the service, for everyone who uses it?`)) return;
    await request("DELETE", `/v1/arrays/${name}`);
    forgetScan(name);
    await this.list();
  }

  async list() {
    const arrays = (await storedArrays()).sort((a, b) => b.written.localeCompare(a.written));
    this.stored.replaceChildren(table(["Scan", "Shape", "Size", "Stored", "Action"],
      arrays.map((array) => {
        const record = recordOf(array);
        return [
          button(record.title, () => this.onOpen(record), { class: "link" }),
          shapeText(array.shape),
          bytesText(array.bytes),
          new Date(array.written).toLocaleString(),
          button("Remove", () => this.failure.attempt(() => this.remove(record)),
            { "aria-label": `Remove ${record.title}` }),
        ];
      }), "Nothing yet. A scan is uploaded once, and stays here until you remove it."));
  }
}
