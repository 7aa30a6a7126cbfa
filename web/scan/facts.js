// What the service found in a scan, in words.
import { countText, numberText } from "../base/numbers.js";

/** @typedef {import("./scan.js").Scan} Scan */

/**
 * In degrees; none where the views are free vectors.
 * @param {import("../service/types.js").Geometry} geometry
 */
export function anglesOf({ angles, angle_unit: unit }) {
  return Array.isArray(angles) ? angles.map((angle) => (unit === "rad" ? (angle * 180) / Math.PI : angle)) : [];
}

/** @param {Scan} scan */
function anglesText(scan) {
  const angles = anglesOf(scan.geometry());
  if (angles.length === 0 || !scan.inspection) return "";
  const { geometry = {} } = scan.inspection.file;
  const isEntered = ["angles", "angle_range", "angle_start"].some((name) => name in scan.record.settings);
  const source = isEntered || scan.record.isPicture ? "" : geometry.angles ? ", from the file" : ", assumed";
  return `${numberText(angles[0])}° to ${numberText(angles[angles.length - 1])}°${source}`;
}

/** @param {Scan} scan @returns {string[][]} */
export function factsOf(scan) {
  if (!scan.inspection) return [];
  const { shape, dtype, format, flats, darks, assumed } = scan.inspection;
  const sizes = scan.axes().map((axis, i, axes) => countText(shape[shape.length - axes.length + i], axis));
  const frames = [flats, darks].map((part) => (!part ? 0 : part.shape.length < shape.length ? 1 : part.shape[0]));
  const fields = flats || darks ? `${countText(frames[0], "flat")}, ${countText(frames[1], "dark")}` : "none";
  return [
    ["Shape", [...shape.slice(0, -sizes.length), ...sizes].join(" × ")],
    ["Data", [
      scan.record.isPicture ? "simulated" : format.toUpperCase(),
      dtype,
      ...assumed ? [assumed.log ? "intensities" : "line integrals"] : [],
    ].join(", ")],
    ["Angles", anglesText(scan)],
    ["Flats", scan.record.isPicture ? "" : fields],
  ].filter(([, text]) => text);
}

/**
 * Where to start with a file that says nothing about its scan, until the user has set something.
 * @param {Scan} scan
 */
export function adviceFor({ inspection, record }) {
  if (!inspection || inspection.file.geometry || Object.keys(record.settings).length > 0) return [];
  return ["the file gives no geometry. If the slice looks wrong, open Sinogram: if its waves run across, set "
    + "Transpose. Then check Type and Angle range, and press Find centre"];
}

/**
 * The values that the service takes where the user gave none.
 * @param {Scan} scan
 */
export function presumptionsOf(scan) {
  const { assumed } = scan.inspection || {};
  /** @type {import("../service/types.js").Settings} */
  const texts = {};
  for (const [name, value] of Object.entries({ ...scan.geometry(), ...assumed })) {
    if (typeof value === "number") texts[name] = numberText(value, 6);
    else if (!Array.isArray(value)) texts[name] = String(value);
    else if (value.length <= 3) texts[name] = value.join();
  }
  const angles = anglesOf(scan.geometry());
  if (angles.length > 1) {
    const range = ((angles[angles.length - 1] - angles[0]) * angles.length) / (angles.length - 1);
    Object.assign(texts, { angles: String(angles.length), angle_range: numberText(range) });
  }
  return texts;
}
