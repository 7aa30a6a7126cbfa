// Puts a user's files, or a phantom, into the service, unless they are there already.
import { countText, fingerprint } from "../base/numbers.js";
import { address, requestJson, upload } from "../service/http.js";
import { topNames } from "./files.js";
import { recallScan } from "./records.js";

/** @typedef {import("./files.js").Chosen} Chosen */
/** @typedef {import("./records.js").ScanRecord} ScanRecord */
/** @typedef {{data: Chosen[], flat: Chosen[], dark: Chosen[], dataset: string, isPicture: boolean}} Parcel */

const ROLES = /** @type {const} */ (["data", "flat", "dark"]);

/** @returns {Promise<import("../service/types.js").Stored[]>} */
export async function storedArrays() {
  return (await requestJson("GET", "/v1/arrays")).arrays;
}

/** @param {string} fileName */
function stemOf(fileName) {
  const words = fileName.replace(/\.\w+$/, "").normalize("NFKD").match(/\w+/g) || ["scan"];
  return words.join("-").slice(0, 48);
}

/** @param {Parcel} parcel */
function commandInputs({ data, flat, dark, dataset }) {
  /** @param {Chosen[]} files */
  const paths = (files) => topNames(files).map((name) => (/^[-@]|^file:/.test(name) ? `./${name}` : name));
  return [
    ...paths(data),
    ...paths(flat).flatMap((path) => ["--flat", path]),
    ...paths(dark).flatMap((path) => ["--dark", path]),
    ...dataset ? ["--dataset", dataset] : [],
  ];
}

/** @param {Parcel} parcel */
function formOf(parcel) {
  const form = new FormData();
  for (const role of ROLES) {
    // A folder's own name says nothing about which files are flats or darks.
    const isOneFolder = topNames(parcel[role]).length === 1;
    for (const { path, file } of parcel[role]) {
      form.append(role, file, isOneFolder ? path.replace(/^[^/]*\//, "./") : path);
    }
  }
  return form;
}

/**
 * @param {Parcel} parcel
 * @param {(sent: number, total: number) => void} onProgress
 * @param {AbortSignal} signal
 * @returns {Promise<ScanRecord>}
 */
export async function storeFiles(parcel, onProgress, signal) {
  const { data, dataset, isPicture } = parcel;
  if (data.length === 0) throw new Error("There are no files in that folder.");
  const [first, ...others] = topNames(data);
  const identity = ROLES.map((role) =>
    parcel[role].map(({ path, file }) => [path, file.size, file.lastModified]).sort());
  const stem = stemOf(first);
  const name = `${stem}-${fingerprint(JSON.stringify([identity, dataset, isPicture]))}`;
  const known = recallScan(name);
  // Asked in any case, so that a session that has ended is renewed before a long upload.
  const isStored = (await storedArrays()).some((array) => array.name === name);
  if (known && isStored) return known;
  signal.throwIfAborted();
  const url = address(`/v1/arrays/${name}`, dataset ? { dataset } : {});
  const warnings = await upload(url, formOf(parcel), onProgress, signal);
  const title = others.length > 0 ? `${first} and ${countText(others.length, "other")}` : first;
  return { name, title, stem, isPicture, settings: {}, inputs: commandInputs(parcel), warnings };
}

/** @param {string} path Under the service's --data-root. @returns {ScanRecord} */
export function recordInPlace(path) {
  const name = `file:${path}`;
  const title = path.replace(/.*\//, "");
  return recallScan(name)
    || { name, title, stem: stemOf(title), isPicture: false, settings: {}, inputs: [`./${path}`] };
}

/** @param {number[]} size @param {AbortSignal} signal @returns {Promise<ScanRecord>} */
export async function storePhantom(size, signal) {
  const name = `shepp-logan-${size.join("x")}`;
  const settings = { size: size.join() };
  await requestJson("GET", address("/v1/phantom", { ...settings, output: name }), signal);
  return recallScan(name) || {
    name,
    title: size.length > 2 ? "3-D phantom" : "Phantom",
    stem: "phantom",
    isPicture: true,
    settings: {},
    origin: { operation: "phantom", settings },
  };
}
