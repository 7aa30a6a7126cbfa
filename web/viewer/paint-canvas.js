// Paints a picture without WebGL, by the same arithmetic as the shader in paint-webgl.js.

/**
 * @typedef {object} Painting
 * @property {import("../service/pictures.js").Picture} picture
 * @property {number[]} origin The picture's top left corner, in the canvas's pixels.
 * @property {number[]} scale Canvas pixels for one picture pixel, across and down.
 * @property {number} samples Each canvas pixel is the mean of this many squared.
 * @property {number} low
 * @property {number} high
 * @property {Uint8Array} colours
 */

/**
 * The picture's index for each sample of the canvas pixels that it covers, along one axis.
 * @param {Painting} painting
 * @param {number} axis
 * @param {number} canvasSize
 * @param {number} pictureSize
 */
function lookUp({ origin, scale, samples }, axis, canvasSize, pictureSize) {
  const first = Math.max(0, Math.ceil(origin[axis] - 0.5));
  const end = Math.min(canvasSize, Math.ceil(origin[axis] + pictureSize * scale[axis] - 0.5));
  const count = Math.max(0, end - first);
  const indices = new Int32Array(count * samples).map((zero, i) => {
    const index = (first + (i + 0.5) / samples - origin[axis]) / scale[axis];
    return Math.min(Math.max(index, 0), pictureSize - 1);
  });
  return { first, count, indices };
}

/** @param {CanvasRenderingContext2D} context @param {Painting} painting */
export function paintOnCanvas(context, painting) {
  const { picture: { width, height, values }, samples, low, high } = painting;
  const columns = lookUp(painting, 0, context.canvas.width, width);
  const rows = lookUp(painting, 1, context.canvas.height, height);
  if (columns.count === 0 || rows.count === 0) return;
  const image = context.createImageData(columns.count, rows.count);
  const pixels = new Uint32Array(image.data.buffer);
  const colours = new Uint32Array(painting.colours.buffer);
  for (let y = 0; y < rows.count; y++) {
    for (let x = 0; x < columns.count; x++) {
      let sum = 0;
      for (let j = y * samples; j < (y + 1) * samples; j++) {
        const row = rows.indices[j] * width;
        for (let i = x * samples; i < (x + 1) * samples; i++) sum += values[row + columns.indices[i]];
      }
      const level = (sum / (samples * samples) - low) / (high - low);
      pixels[y * columns.count + x] = colours[level > 0 ? Math.round(255 * Math.min(level, 1)) : 0];
    }
  }
  context.putImageData(image, columns.first, rows.first);
}
