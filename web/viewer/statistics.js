// Measurements of pictures.
import { clamp } from "../base/numbers.js";

/** @typedef {import("../service/pictures.js").Picture} Picture */
/** @typedef {[number, number]} Point In pixels, from the picture's top left corner. */

const SAMPLE_SIZE = 40000;
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/**
 * A sorted sample of the finite values, which no column or row dominates.
 * @param {Picture[]} pictures
 */
export function sortedSample(pictures) {
  const sample = [];
  for (const { values } of pictures) {
    const takesAll = values.length <= SAMPLE_SIZE;
    for (let i = 0; i < Math.min(values.length, SAMPLE_SIZE); i++) {
      const value = values[takesAll ? i : Math.floor(((i * GOLDEN_RATIO) % 1) * values.length)];
      if (Number.isFinite(value)) sample.push(value);
    }
  }
  return Float32Array.from(sample.length > 0 ? sample : [0]).sort();
}

/**
 * A range, never empty, that leaves out a share of the sample at each end.
 * @param {Float32Array} sample
 * @param {number} share
 * @returns {[number, number]}
 */
export function innerRange(sample, share) {
  const skipped = Math.floor(share * sample.length);
  const [low, high] = [sample[skipped], sample[sample.length - 1 - skipped]];
  if (low < high) return [low, high];
  return skipped > 0 ? innerRange(sample, 0) : [low, low + (Math.abs(low) || 1)];
}

/** @param {Float32Array} sample @param {number} low @param {number} high @param {number} bins */
export function histogram(sample, low, high, bins) {
  const counts = new Array(bins).fill(0);
  for (const value of sample) {
    const bin = Math.floor(((value - low) / (high - low)) * bins);
    if (bin >= 0 && bin <= bins) counts[Math.min(bin, bins - 1)]++;
  }
  return /** @type {number[]} */ (counts);
}

/** @param {Picture} picture @param {Point} point */
export function valueAt({ width, height, values }, [x, y]) {
  return values[clamp(Math.floor(y), 0, height - 1) * width + clamp(Math.floor(x), 0, width - 1)];
}

/**
 * The pixels along a line, one for each pixel of its length.
 * @param {Picture} picture
 * @param {Point[]} line
 */
export function profile(picture, [[x0, y0], [x1, y1]]) {
  const steps = Math.max(1, Math.round(Math.hypot(x1 - x0, y1 - y0)));
  return Array.from({ length: steps + 1 }, (nothing, i) =>
    valueAt(picture, [x0 + ((x1 - x0) * i) / steps, y0 + ((y1 - y0) * i) / steps]));
}

/** @param {Float32Array} values */
export function rootMeanSquare(values) {
  return Math.sqrt(values.reduce((sum, value) => sum + value * value, 0) / values.length);
}
