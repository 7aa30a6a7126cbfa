// The main tab: the start screen, or the open scan.
import { html } from "../base/dom.js";
import { recall, remember } from "../base/memory.js";
import { errorText } from "../base/tasks.js";
import { droppedFiles } from "../scan/files.js";
import { recordInPlace, storedArrays } from "../scan/intake.js";
import { recordOf } from "../scan/records.js";
import { Scan } from "../scan/scan.js";
import { Viewer } from "../viewer/viewer.js";
import { Workspace } from "../views/workspace.js";
import { StartScreen } from "./start.js";

export class ReconstructTab {
  /** @param {import("../service/catalogue.js").Catalogue} catalogue */
  constructor(catalogue) {
    this.catalogue = catalogue;
    this.viewer = new Viewer();
    /** @type {Workspace | null} */
    this.workspace = null;
    this.start = new StartScreen((record) => this.open(record), catalogue.readsFiles);
    this.element = html("div", { class: "tab", hidden: true }, this.start.element);
    this.acceptDrops();
    addEventListener("pagehide", () => this.workspace && this.workspace.close());
    addEventListener("pageshow", (event) => event.persisted && location.reload());
  }

  acceptDrops() {
    /** @param {DragEvent} event */
    const holdsFiles = ({ dataTransfer }) => dataTransfer !== null && dataTransfer.types.includes("Files");
    addEventListener("dragover", (event) => {
      if (!holdsFiles(event)) return;
      event.preventDefault();
      document.body.classList.add("is-target");
    });
    addEventListener("dragleave", () => document.body.classList.remove("is-target"));
    addEventListener("drop", (event) => {
      document.body.classList.remove("is-target");
      const isForChooser = event.target instanceof HTMLInputElement && event.target.type === "file";
      if (!event.dataTransfer || !holdsFiles(event) || isForChooser) return;
      event.preventDefault();
      location.hash = "#reconstruct";
      this.close();
      this.start.takeFiles(droppedFiles(event.dataTransfer), false);
    });
  }

  /** Opens the scan of the last visit, if the service still holds it. */
  async resume() {
    const name = recall("open");
    if (name && name.startsWith("file:")) return this.open(recordInPlace(name.slice("file:".length)));
    const stored = name && (await storedArrays()).find((array) => array.name === name);
    if (stored) this.open(recordOf(stored));
  }

  enter() {
    if (this.workspace) return;
    this.start.list().catch((error) => { this.start.failure.element.textContent = errorText(error); });
  }

  /** @param {import("../scan/records.js").ScanRecord} record */
  open(record) {
    if (this.workspace) this.workspace.close();
    this.start.intakes.next();
    this.workspace = new Workspace(new Scan(record, this.catalogue), this.viewer, () => this.close());
    this.start.element.hidden = true;
    this.element.append(this.workspace.element);
    document.title = `${record.title} · radond`;
    remember("open", record.name);
    this.workspace.start();
  }

  async close() {
    const closing = this.workspace && this.workspace.close();
    this.workspace = null;
    this.start.element.hidden = false;
    this.start.failure.element.textContent = "";
    document.title = "radond";
    remember("open", null);
    await closing;
    this.enter();
  }
}
