// What the service's devices have built, moved and run.
import { button, definitions, downloadLink, html, section, table } from "../base/dom.js";
import { bytesText, countText, numberText, shapeText } from "../base/numbers.js";
import { Alert } from "../base/tasks.js";
import { address, request, requestJson } from "../service/http.js";
import { readNpy } from "../service/pictures.js";

/** @typedef {import("../service/types.js").Device} Device */
/** @typedef {{name: string, options: string, origin: string, hits: number, build_ms: number, log: string}} Program */
/** @typedef {{kernel: string, file?: string, global: number[]}} Call */

/** @param {string} summary @param {string} text */
function folded(summary, text) {
  return html("details", {}, html("summary", {}, summary), html("pre", {}, text));
}

/** @param {{devices: Device[]}} answer */
function devicesPart({ devices }) {
  return [table(["Device", "Driver", "Compute units", "Memory in use", "Float64", "Used"], devices.map((device) => [
    folded(`${device.index}: ${device.name} (${device.type.toUpperCase()})`, device.extensions.join("\n")),
    `${device.platform} ${device.driver}`,
    String(device.compute_units),
    `${bytesText(device.memory_in_use_bytes)} of ${bytesText(device.memory_bytes)}`,
    device.float64 ? "yes" : "no",
    device.in_use ? "yes" : "no",
  ]))];
}

/** @param {{builds: number, memory_hits: number, disk_hits: number, programs: Program[]}} cache */
function programsPart(cache) {
  return [
    html("p", {}, `${countText(cache.builds, "build")}, ${countText(cache.memory_hits, "hit")} in memory, ${
      cache.disk_hits} on disk`),
    table(["Program", "From", "Hits", "Build, ms"], cache.programs.map((program) => [
      folded(program.name, `${program.options}\n${program.log}`.trim()),
      program.origin, String(program.hits), numberText(program.build_ms, 3),
    ])),
  ];
}

/** @param {Record<string, number> & {buffers: Record<string, Record<string, number>>}} transfers */
function transfersPart(transfers) {
  /** @param {Record<string, number>} counts @param {string} kind */
  const amount = (counts, kind) =>
    `${bytesText(counts[`${kind}_bytes`])} in ${countText(counts[`${kind}_calls`], "call")}`;
  return [
    definitions([["To the devices", "h2d"], ["From the devices", "d2h"], ["Tables", "table"], ["Sums", "scalar"],
      ["Saved to disk", "checkpoint"]].map(([label, kind]) => [label, amount(transfers, kind)])),
    table(["Buffer", "To the devices", "From the devices"], Object.entries(transfers.buffers).map(([name, counts]) =>
      [name, amount(counts, "h2d"), amount(counts, "d2h")])),
  ];
}

/** @param {Record<string, import("../service/types.js").Timing[]>} profile @param {string} id */
function timingsPart(profile, id) {
  const rows = ["kernels", "upload", "download", "build"].flatMap((phase) =>
    [...profile[phase] || []].sort((a, b) => b.total_ms - a.total_ms).map((timing) =>
      [phase, timing.name, String(timing.calls), numberText(timing.total_ms, 3), numberText(timing.longest_ms, 3)]));
  return [
    html("p", {}, downloadLink("Download the trace", `/v1/profiles/${id}`, "trace.json"), ", which Perfetto opens."),
    table(["Phase", "Name", "Calls", "Total, ms", "Longest, ms"], rows),
  ];
}

/** @param {{calls: Call[], calls_skipped: number, bytes: number}} capture @param {string} id */
function capturePart({ calls, calls_skipped: skipped, bytes }, id) {
  return html("details", { open: true },
    html("summary", {}, `${new Date().toLocaleTimeString()}: ${countText(calls.length, "call")}, ${bytesText(bytes)}${
      skipped > 0 ? `; ${skipped} more did not fit` : ""}`),
    table(["Call", "Kernel", "File", "Work size", "Run it again with"], calls.map((call, i) => [
      String(i), call.kernel, call.file || "", shapeText(call.global),
      html("div", { class: "row" }, ...[["C", "c"], ["PyOpenCL", "py"], ["radond replay", "json"]].map(
        ([label, extension]) => downloadLink(label, `/v1/captures/${id}/${i}.${extension}`, `${i}.${extension}`))),
    ])));
}

export class DebugTab {
  /** @param {() => import("../views/workspace.js").Workspace | null} openWorkspace */
  constructor(openWorkspace) {
    this.openWorkspace = openWorkspace;
    this.failure = new Alert();
    this.devices = html("div");
    this.programs = html("div");
    this.transfers = html("div");
    this.timings = html("div");
    this.captures = html("div");
    this.kernelFilter = html("input", {
      type: "text", placeholder: "every kernel", "aria-label": "Kernels to capture",
    });
    this.element = html("div", { class: "tab", hidden: true }, html("div", { class: "sheet" },
      this.failure.element,
      section("Devices", this.devices),
      section("Kernel timings", this.action("Time the current slice", () => this.time()), this.timings),
      section("Captures", html("div", { class: "row" },
        this.action("Capture the current slice", () => this.capture()), this.kernelFilter), this.captures),
      section("Transfers", this.transfers,
        this.action("Reset the counts", () => request("DELETE", "/v1/debug/transfers"))),
      section("Cached programs", this.programs,
        this.action("Empty the cache", () => request("DELETE", "/v1/debug/programs")))));
  }

  /**
   * A button with its own line for errors.
   * @param {string} label
   * @param {() => Promise<unknown>} act
   */
  action(label, act) {
    const failure = new Alert();
    const control = button(label, async () => {
      control.setAttribute("aria-busy", "true");
      await failure.attempt(() => act().then(() => this.refresh()));
      control.setAttribute("aria-busy", "false");
    });
    return html("div", {}, control, failure.element);
  }

  /** @param {import("../service/types.js").Settings} extra */
  reconstructSlice(extra) {
    const workspace = this.openWorkspace();
    if (!workspace) throw new Error("Open a scan first, on the Reconstruct tab.");
    const parameters = workspace.scan.parameters({ ...workspace.slice.slicing(), ...extra, format: "npy" });
    return request("POST", address("/v1/reconstruct", parameters));
  }

  async time() {
    const answer = await this.reconstructSlice({ profile: "true" });
    const { profile = {} } = readNpy(await answer.arrayBuffer()).metadata.info || {};
    this.timings.replaceChildren(...timingsPart(profile, answer.headers.get("Radond-Profile") || ""));
  }

  async capture() {
    const filter = this.kernelFilter.value.trim();
    const answer = await this.reconstructSlice({ capture: "true", ...filter ? { capture_kernel: filter } : {} });
    const id = answer.headers.get("Radond-Capture") || "";
    await answer.arrayBuffer();
    this.captures.prepend(capturePart(await requestJson("GET", `/v1/captures/${id}`), id));
  }

  async refresh() {
    this.devices.replaceChildren(...devicesPart(await requestJson("GET", "/v1/devices")));
    this.transfers.replaceChildren(...transfersPart(await requestJson("GET", "/v1/debug/transfers")));
    this.programs.replaceChildren(...programsPart(await requestJson("GET", "/v1/debug/programs")));
  }

  enter() {
    this.failure.attempt(() => this.refresh());
  }
}
