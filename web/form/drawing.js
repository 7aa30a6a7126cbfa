// The scan from above: source, beam, the circle that is reconstructed, its views, and the detector.
import { svg } from "../base/dom.js";
import { clamp, numberText } from "../base/numbers.js";
import { anglesOf } from "../scan/facts.js";

/** @typedef {import("../service/types.js").Geometry} Geometry */

const [WIDTH, HEIGHT, MIDDLE, REACH, LONGEST] = [280, 104, 45, 34, 236];
const MOST_TICKS = 72;

/** @param {string} text @param {number} x @param {string} anchor */
function label(text, x, anchor) {
  return svg("text", { x, y: HEIGHT - 3, "text-anchor": anchor }, text);
}

/**
 * Where the source stands for each view.
 * @param {number[]} angles
 * @param {number} x
 * @param {number} radius
 */
function viewTicks(angles, x, radius) {
  const shown = angles.filter((angle, i) => i % Math.ceil(angles.length / MOST_TICKS) === 0);
  return svg("path", {
    class: "views",
    d: shown.map((angle) => {
      const [across, down] = [-Math.cos((angle * Math.PI) / 180), Math.sin((angle * Math.PI) / 180)];
      return `M${x + across * (radius + 3)},${MIDDLE + down * (radius + 3)}l${across * 5},${down * 5}`;
    }).join(""),
  });
}

/**
 * Places in the drawing; to scale where the lengths are known and can be told apart.
 * @param {Geometry} geometry
 */
function layOut({ type, bins = 0, center, detector_spacing: spacing = 0, ...given }) {
  const hasSource = type === "fan" || type === "cone";
  const [near, far] = [Number(given.source_origin), Number(given.source_detector)];
  const isKnown = hasSource && near > 0 && far >= near;
  const share = isKnown ? near / far : 0.5;
  const before = typeof center === "number" && bins > 0 ? clamp((center + 0.5) / bins, -0.2, 1.2) : 0.5;
  const longerSide = Math.max(before, 1 - before);
  const slope = (isKnown && (longerSide * bins * spacing) / far) || REACH / LONGEST;
  const length = clamp(REACH / slope, 60, LONGEST);
  const reach = clamp(slope * length, 16, REACH);
  const source = (WIDTH - length) / 2;
  return {
    hasSource,
    source,
    detector: source + length,
    axis: source + share * length,
    top: MIDDLE - (reach * (1 - before)) / longerSide,
    bottom: MIDDLE + (reach * before) / longerSide,
    radius: hasSource ? Math.max(share * length * Math.sin(Math.atan(reach / length)), 3) : reach,
    distances: isKnown ? `axis at ${numberText(near)}, detector at ${numberText(far)}` : "distances not given",
  };
}

/** @param {Geometry} geometry */
export function geometryDrawing(geometry) {
  const { type = "parallel", bins } = geometry;
  if (type === "vectors") return "";
  const { hasSource, source, detector, axis, top, bottom, radius, distances } = layOut(geometry);
  const start = hasSource ? `M${source},${MIDDLE}` : `M${source},${bottom}V${top}`;
  const words = [`${type} beam`, hasSource ? distances : bins ? `${bins} bins` : ""];
  return svg("svg", {
    class: "geometry", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": words.join(", "),
  },
  svg("path", { class: "beam", d: `${start}L${detector},${top}V${bottom}Z` }),
  svg("circle", { class: "object", cx: axis, cy: MIDDLE, r: radius }),
  svg("path", { class: "central-ray", d: `M${source},${MIDDLE}H${detector}` }),
  viewTicks(anglesOf(geometry), axis, radius),
  svg("circle", { class: "point", cx: axis, cy: MIDDLE, r: 1.5 }),
  ...hasSource ? [svg("circle", { class: "source", cx: source, cy: MIDDLE, r: 4 })] : [],
  svg("path", { class: "detector", d: `M${detector},${top}V${bottom}` }),
  label(words[0], 0, "start"), label(words[1], WIDTH, "end"));
}
