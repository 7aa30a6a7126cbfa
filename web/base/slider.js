// A labelled slider over 0 to count - 1, with a box for typing the position.
import { html, labelled } from "./dom.js";
import { clamp } from "./numbers.js";

export class Slider {
  /** @param {string} label @param {(position: number) => void} onMove */
  constructor(label, onMove) {
    /** @param {HTMLInputElement} source */
    const move = (source) => {
      this.range.value = String(Math.round(Number(source.value)));
      this.box.value = this.range.value;
      onMove(this.range.valueAsNumber);
    };
    /** @type {HTMLInputElement} */
    this.range = html("input", { type: "range", min: 0, oninput: () => move(this.range) });
    /** @type {HTMLInputElement} */
    this.box = html("input", {
      type: "number", min: 0, "aria-label": `${label} number`, onchange: () => move(this.box),
    });
    this.element = labelled(label, this.range);
    this.element.classList.add("slider");
    this.element.append(this.box);
  }

  /**
   * @param {number | null} position null for the middle
   * @param {number} count
   * @returns {number} the nearest position that exists
   */
  set(position, count) {
    const settled = clamp(position === null ? Math.floor(count / 2) : position, 0, count - 1);
    this.element.hidden = count < 2;
    this.range.max = this.box.max = String(count - 1);
    this.range.value = this.box.value = String(settled);
    return settled;
  }
}
