// The folders under the service's --data-root, a page at a time.
import { button, html, table } from "../base/dom.js";
import { bytesText, countText, shapeText } from "../base/numbers.js";
import { Alert, Turns } from "../base/tasks.js";
import { address, requestJson } from "../service/http.js";

/** @typedef {import("../service/types.js").Listing} Listing */
/** @typedef {(path: string, name: string) => HTMLElement} Action */

const PAGE = 100;
const FEWEST_FRAMES = 8;
// Single frames and text, which are many, or are read whole.
const UNDESCRIBED = ["tiff", "png", "json", "csv", "zip"];

/** @param {Listing["files"][0]} file */
function describe({ type, format = "", size = 0 }) {
  return type === "folder" ? "folder" : [format, bytesText(size)].filter(Boolean).join(", ");
}

/**
 * What a file or a folder holds, if that is a scan.
 * @param {Listing["files"][0]} file @param {string} path @param {AbortSignal} signal
 */
async function contentsOf({ type, format = "" }, path, signal) {
  if (type === "folder") {
    /** @type {Listing} */
    const { frames } = await requestJson("GET", address("/v1/files", { path, limit: "1" }), signal);
    return frames < FEWEST_FRAMES ? "" : `: ${countText(frames, "frame")}`;
  }
  if (!format || UNDESCRIBED.includes(format)) return "";
  /** @type {import("../service/types.js").Inspection} */
  const { shape, flats, geometry = {} } = await requestJson("POST",
    address("/v1/inspect", { input: `file:${path}` }), signal);
  const beam = geometry.type && geometry.type !== "parallel" ? `, ${geometry.type}` : "";
  return `: ${shapeText(shape)}${beam}${flats ? ", with flats" : ""}`;
}

export class FileBrowser {
  /** @param {Action} action The control for a file or a folder that may be a scan. */
  constructor(action) {
    this.action = action;
    this.visits = new Turns();
    this.failure = new Alert();
    this.list = html("div", { class: "browser", tabindex: -1 });
    this.element = html("div", {}, this.list, this.failure.element);
  }

  /** @param {string} path @param {number} offset */
  async show(path, offset = 0) {
    const signal = this.visits.next();
    /** @type {Listing} */
    const page = await requestJson("GET",
      address("/v1/files", { path, offset: String(offset), limit: String(PAGE) }), signal);
    /** @param {string} label @param {string} to @param {number} from */
    const link = (label, to, from = 0) => button(label,
      () => this.failure.attempt(() => this.show(to, from).then(() => this.list.focus())), { class: "link" });
    const parts = path.split("/").filter(Boolean);
    const entries = page.files.map((file) =>
      ({ file, inner: [...parts, file.name].join("/"), kind: html("span", {}, describe(file)) }));
    const rows = entries.map(({ file, inner, kind }) =>
      [file.type === "folder" ? link(`${file.name}/`, inner) : file.name, kind, this.action(inner, file.name)]);
    this.list.replaceChildren(
      html("div", { class: "row path" }, link("Top", ""),
        ...parts.flatMap((name, i) => ["/", link(name, parts.slice(0, i + 1).join("/"))])),
      ...page.frames < FEWEST_FRAMES ? [] : [html("div", { class: "row" },
        `A series of ${countText(page.frames, "frame")}`, this.action(path || ".", "this folder"))],
      table(["Name", "Kind", "Scan"], rows, "This folder is empty."),
      html("div", { class: "row" },
        ...offset > 0 ? [link("Previous files", path, offset - PAGE)] : [],
        ...page.next ? [link("Next files", path, page.next)] : []));
    // One at a time, and while the list is in sight.
    entries.reduce((before, { file, inner, kind }) => before.then(async () => {
      if (signal.aborted || !kind.isConnected) return;
      kind.append(await contentsOf(file, inner, signal).catch(() => ": unreadable"));
    }), Promise.resolve());
  }
}
