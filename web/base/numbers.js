// Numbers as people read them.

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** @param {number} value @param {number} digits Significant ones; whole digits are all kept. */
export function numberText(value, digits = 4) {
  const size = Math.abs(value);
  if (!Number.isFinite(value) || value === 0) return String(value);
  if (size >= 1e7 || size < 1e-4) return Number(value.toPrecision(digits)).toExponential();
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

/** @param {number} bytes */
export function bytesText(bytes) {
  const power = clamp(Math.floor(Math.log2(bytes) / 10), 0, 4);
  return `${numberText(bytes / 1024 ** power, 3)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} seconds */
export function durationText(seconds) {
  if (seconds < 1) return `${numberText(seconds * 1000, 2)} ms`;
  return seconds < 120 ? `${numberText(seconds, 2)} s` : `${Math.round(seconds / 60)} min`;
}

/** @param {number[]} shape */
export function shapeText(shape) {
  return shape.join(" × ");
}

/** @param {number} count @param {string} noun */
export function countText(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * The largest of 1, 2, 5, 10, 20... that does not exceed the limit.
 * @param {number} limit
 */
export function roundBelow(limit) {
  const decade = 10 ** Math.floor(Math.log10(limit));
  return decade * (limit >= 5 * decade ? 5 : limit >= 2 * decade ? 2 : 1);
}

/**
 * A short name for a text; not a secure hash.
 * @param {string} text
 */
export function fingerprint(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = (hash * 4099 + text.charCodeAt(i)) % 1099511627689;
  return hash.toString(36);
}
