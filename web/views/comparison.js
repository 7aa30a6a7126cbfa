// A slice that is kept, to be seen beside the present one or subtracted from it.
import { button, html, labelled, section, select } from "../base/dom.js";
import { numberText } from "../base/numbers.js";
import { pixelSizeOf } from "../service/pictures.js";
import { rootMeanSquare } from "../viewer/statistics.js";

/** @typedef {import("./types.js").Settings} Settings */
/** @typedef {{picture: import("../service/pictures.js").Picture, settings: Settings, caption: string}} Slice */

const MODES = [["beside", "side by side"], ["difference", "difference"], ["alone", "B alone"]];

/**
 * The settings in which one slice departs from the other.
 * @param {Slice} own
 * @param {Slice} other
 */
function departures({ settings }, other) {
  const names = Object.keys({ ...settings, ...other.settings })
    .filter((name) => settings[name] !== other.settings[name]);
  const given = names.filter((name) => name in settings);
  return (given.length > 0 ? given : names).map((name) => `${name}=${settings[name] || "default"}`).join(", ");
}

/** @param {import("../service/pictures.js").Picture} picture @param {string} caption */
function layerOf(picture, caption) {
  return { picture, caption, axes: ["column", "row"], pixelSize: pixelSizeOf(picture) };
}

export class Comparison {
  /** @param {import("../viewer/viewer.js").Viewer} viewer */
  constructor(viewer) {
    this.viewer = viewer;
    /** @type {Slice | null} */
    this.present = null;
    /** @type {Slice | null} */
    this.kept = null;
    this.mode = select(MODES, () => this.show(this.present, false));
    this.choice = labelled("Show", this.mode);
    this.choice.hidden = true;
    this.note = html("p", { class: "quiet" });
    this.element = section("Compare", html("div", { class: "row" }, button("Keep as A", () => {
      this.kept = this.present;
      this.choice.hidden = !this.kept;
      if (this.mode.value === "alone") this.mode.value = "beside";
      this.show(this.present, false);
    }, { title: "Keep this slice, to compare it with the next" }), this.choice), this.note);
  }

  /** @param {Slice | null} present @param {boolean} holdsStill The window stays as it is. */
  show(present, holdsStill) {
    const { kept, viewer } = this;
    this.present = present;
    this.note.textContent = "";
    if (!present) return;
    if (!kept || this.mode.value === "alone") {
      viewer.show([layerOf(present.picture, present.caption)], "image", { holdsStill });
      return;
    }
    const [a, b] = [kept.picture, present.picture];
    const isAlike = a.width === b.width && a.height === b.height;
    const difference = { ...b, values: b.values.map((value, i) => value - a.values[i]) };
    this.note.textContent = a === b ? "Now change a setting: B follows it."
      : isAlike ? `RMS difference: ${numberText(rootMeanSquare(difference.values), 3)}`
        : "A and B differ in size, so they cannot be subtracted.";
    if (isAlike && this.mode.value === "difference") {
      viewer.show([layerOf(difference, "B − A")], "difference", { isSigned: true });
      return;
    }
    viewer.show([
      layerOf(a, `A: ${departures(kept, present) || kept.caption}`),
      layerOf(b, `B: ${departures(present, kept) || present.caption}`),
    ], "image", { holdsStill });
  }
}
