// What the browser knows about a stored array, beyond what the service does.
import { recall, remember } from "../base/memory.js";

/**
 * @typedef {import("../service/types.js").Settings} Settings
 * @typedef {{operation: string, settings: Settings}} Step
 * @typedef {{id: string, steps: Step[], shape: number[], pixelSize?: number}} VolumeJob
 * @typedef {object} ScanRecord
 * @property {string} name The stored array, or file:PATH.
 * @property {string} title
 * @property {string} stem The start of the names of downloads.
 * @property {boolean} isPicture The array is an object, of which a scan is simulated.
 * @property {Settings} settings
 * @property {string[]} [inputs] Its files, as the command line takes them.
 * @property {Step} [origin] What made it, if no files did.
 * @property {string[]} [warnings] From the upload.
 * @property {Record<string, import("../service/types.js").Finding>} [declined] Those that were switched off.
 * @property {VolumeJob} [job]
 */

/** @param {string} name @returns {ScanRecord | null} */
export function recallScan(name) {
  return recall(`scan.${name}`);
}

/** @param {ScanRecord} record */
export function rememberScan(record) {
  remember(`scan.${record.name}`, record);
}

/** @param {string} name */
export function forgetScan(name) {
  remember(`scan.${name}`, null);
}

/** @param {import("../service/types.js").Stored} stored @returns {ScanRecord} */
export function recordOf({ name, metadata = {} }) {
  return recallScan(name)
    || { name, title: name, stem: name, isPicture: metadata.content === "image", settings: {} };
}
