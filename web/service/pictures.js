// Slices come as NPY, so the page has their true values.
import { address, request } from "./http.js";

/**
 * @typedef {{width: number, height: number, values: Float32Array, frames: number, file: ArrayBuffer,
 *   metadata: import("./types.js").Metadata}} Picture
 */

/** @type {Record<string, new (bytes: ArrayBuffer) => ArrayLike<number | bigint>>} */
const SAMPLE_TYPES = {
  u1: Uint8Array, u2: Uint16Array, u4: Uint32Array, u8: BigUint64Array, f4: Float32Array,
  i1: Int8Array, i2: Int16Array, i4: Int32Array, i8: BigInt64Array, f8: Float64Array,
};

/**
 * One frame of an NPY file as the service writes it: little-endian, in C order, with the
 * metadata after the samples.
 * @param {ArrayBuffer} file
 * @param {number} frame
 * @returns {Picture}
 */
export function readNpy(file, frame = 0) {
  const text = new TextDecoder();
  const start = 10 + new DataView(file).getUint16(8, true);
  const header = /'descr': '.(\w(\d))'.*'shape': \((.*)\)/.exec(text.decode(file.slice(10, start)));
  if (!header) throw new Error("The answer is not an array.");
  const shape = (header[3].match(/\d+/g) || []).map(Number);
  const [height, width] = [1, 1, ...shape].slice(-2);
  const sampleBytes = Number(header[2]);
  const frameBytes = width * height * sampleBytes;
  const samples = new SAMPLE_TYPES[header[1]](file.slice(start + frame * frameBytes, start + (frame + 1) * frameBytes));
  const trailer = text.decode(file.slice(start + shape.reduce((a, b) => a * b, sampleBytes))).trim();
  const isWide = typeof samples[0] === "bigint";
  return {
    width,
    height,
    file,
    frames: shape.slice(0, -2).reduce((a, b) => a * b, 1),
    values: isWide ? Float32Array.from(samples, Number)
      : new Float32Array(/** @type {ArrayLike<number>} */ (samples)),
    metadata: trailer ? JSON.parse(trailer) : {},
  };
}

/**
 * @param {string} method
 * @param {string} path
 * @param {import("./types.js").Settings} parameters
 * @param {AbortSignal} signal
 */
export async function fetchPicture(method, path, parameters, signal) {
  const response = await request(method, address(path, { ...parameters, format: "npy" }), { signal });
  const file = await response.arrayBuffer();
  signal.throwIfAborted();
  return readNpy(file);
}

/** @param {Picture} picture @returns {Picture} */
export function transposed(picture) {
  const { width, height } = picture;
  const values = picture.values.map((value, i) =>
    picture.values[(i % height) * width + Math.floor(i / height)]);
  return { ...picture, width: height, height: width, values };
}

/** @param {Picture} picture */
export function pixelSizeOf(picture) {
  return (picture.metadata.geometry || {}).pixel_size;
}

/** @param {Picture} picture */
export function warningsOf(picture) {
  return (picture.metadata.info || {}).warnings || [];
}
