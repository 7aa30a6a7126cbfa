// A small line plot.
import { svg } from "../base/dom.js";
import { numberText } from "../base/numbers.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [256, 96, 54, 6, 80];
const MOST_POINTS = 2000;

/**
 * @param {number[][]} curves Evenly spaced values; those that cannot be drawn leave a gap.
 * @param {{title: string, from: string, to: string, logarithmic?: boolean, marks?: number[]}} labels
 *   `marks` are indices to point out.
 */
export function plot(curves, { title, from, to, logarithmic, marks = [] }) {
  const scaled = logarithmic ? Math.log : Number;
  const drawable = curves.flat().filter((value) => Number.isFinite(scaled(value)));
  const low = drawable.reduce((a, b) => Math.min(a, b), drawable[0] || 0);
  const high = drawable.reduce((a, b) => Math.max(a, b), low);
  /** @param {number[]} values */
  const trace = (values) => {
    let path = "";
    let isDown = false;
    for (let i = 0; i < values.length; i += Math.ceil(values.length / MOST_POINTS)) {
      const level = (scaled(values[i]) - scaled(low)) / (scaled(high) - scaled(low) || 1);
      const x = LEFT + ((WIDTH - LEFT - 1) * i) / Math.max(values.length - 1, 1);
      const y = BOTTOM - level * (BOTTOM - TOP);
      if (Number.isFinite(y)) path += `${isDown ? "L" : "M"}${x.toFixed(1)},${y.toFixed(1)}`;
      isDown = Number.isFinite(y);
    }
    return path;
  };
  /** @param {string} text @param {number} x @param {number} y @param {string} anchor */
  const label = (text, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);
  const [lowest, highest] = [numberText(low, 3), numberText(high, 3)];
  return svg("svg", {
    class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img",
    "aria-label": `${title}, between ${lowest} and ${highest}`,
  },
  svg("rect", { class: "ground", x: LEFT, y: TOP, width: WIDTH - LEFT - 1, height: BOTTOM - TOP }),
  ...marks.map((i) => svg("path", {
    class: "mark", d: `M${LEFT + ((WIDTH - LEFT - 1) * i) / (curves[0].length - 1)},${TOP}V${BOTTOM}`,
  })),
  ...curves.map((values, i) => svg("path", { class: `curve curve-${i}`, d: trace(values) })),
  label(highest, LEFT - 4, TOP + 7, "end"), label(lowest, LEFT - 4, BOTTOM, "end"),
  label(from, LEFT, HEIGHT - 3, "start"), label(to, WIDTH, HEIGHT - 3, "end"));
}
