// Colour maps, as evenly spaced stops.

/** @type {Record<string, number[]>} */
export const COLOUR_MAPS = {
  grey: [0x000000, 0xffffff],
  inverted: [0xffffff, 0x000000],
  viridis: [0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725],
  magma: [0x000004, 0x1d1147, 0x51127c, 0x832681, 0xb73779, 0xe75263, 0xfc8961, 0xfec488, 0xfcfdbf],
  signed: [0x1c4f9c, 0x7fb0d8, 0xf5f5f5, 0xee9a7c, 0xa81428],
};

/**
 * 256 opaque RGBA colours.
 * @param {string} name
 */
export function colourTable(name) {
  const stops = COLOUR_MAPS[name];
  return new Uint8Array(4 * 256).map((zero, i) => {
    const channel = i % 4;
    if (channel === 3) return 255;
    const position = ((i >> 2) / 255) * (stops.length - 1);
    const below = Math.min(Math.floor(position), stops.length - 2);
    const [from, to] = [below, below + 1].map((stop) => (stops[stop] >> (16 - 8 * channel)) & 255);
    return Math.round(from + (to - from) * (position - below));
  });
}

/** @param {string} name */
export function cssGradient(name) {
  const stops = COLOUR_MAPS[name].map((stop) => `#${stop.toString(16).padStart(6, "0")}`);
  return `linear-gradient(to right, ${stops.join(", ")})`;
}
