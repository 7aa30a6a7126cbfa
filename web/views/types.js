// What the workspace and its views ask of each other.

/** @typedef {import("../service/types.js").Settings} Settings */

/**
 * @typedef {object} Result Something that can be downloaded, and made again.
 * @property {string} label
 * @property {import("../scan/records.js").Step[]} steps
 * @property {string} [path] Where the service keeps it; if it does not, it is computed again.
 * @property {Settings} [parameters] Of the request that computes it.
 * @property {{part: Settings, request?: Settings}} [oneSlice] How to narrow a 3-D result, kept or
 *   computed, for a format that holds one slice.
 *
 * @typedef {{result?: Result, warnings?: string[], center?: number, status?: string}} Outcome
 *
 * @typedef {object} View
 * @property {string} label
 * @property {HTMLElement[]} controls They go under the picture.
 * @property {HTMLElement[]} panels They go beside it.
 * @property {() => boolean} isAvailable
 * @property {(signal: AbortSignal) => Promise<Outcome>} draw
 *
 * @typedef {object} Bench
 * @property {import("../scan/scan.js").Scan} scan
 * @property {import("../viewer/viewer.js").Viewer} viewer
 * @property {AbortSignal} lifetime Aborted when the scan is closed.
 * @property {() => Promise<void>} redraw Drops what is under way.
 * @property {() => Promise<void>} redrawSoon For sliders.
 * @property {(view: View) => void} turnTo
 * @property {(text: string) => void} say What is under way.
 * @property {(error: unknown) => void} report
 */

export {};
