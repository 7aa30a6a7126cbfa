// Which part of a picture a pane shows, and the marks that the user has put on it.
import { clamp } from "../base/numbers.js";

/** @typedef {import("./statistics.js").Point} Point */

const LEAST_ZOOM = 0.5;
const MOST_ZOOM = 256;

export class Camera {
  /** @param {number[]} size The picture's width and height. @param {boolean} stretches */
  constructor(size, stretches) {
    this.size = size;
    this.stretches = stretches;
    this.zoom = 1;
    this.middle = size.map((side) => side / 2);
    /** @type {Point | null} */
    this.cursor = null;
    const middleRow = Math.floor(size[1] / 2) + 0.5;
    /** @type {Point[]} The profile's two ends. */
    this.line = [[0.5, middleRow], [size[0] - 0.5, middleRow]];
  }

  fit() {
    this.zoom = 1;
    this.middle = this.size.map((side) => side / 2);
  }

  /**
   * Where the picture lies in a pane.
   * @param {number[]} room The pane's width and height.
   */
  placement(room) {
    const fitting = room.map((length, axis) => length / this.size[axis]);
    const scale = fitting.map((own) => this.zoom * (this.stretches ? own : Math.min(...fitting)));
    return { scale, origin: room.map((length, axis) => length / 2 - this.middle[axis] * scale[axis]) };
  }

  /** @param {number[]} shift In picture pixels. */
  pan(shift) {
    this.middle = this.middle.map((at, axis) => clamp(at + shift[axis], 0, this.size[axis]));
  }

  /** @param {number} factor @param {number[]} fixed The point that stays where it is. */
  zoomBy(factor, fixed = this.middle) {
    const before = this.zoom;
    this.zoom = clamp(before * factor, LEAST_ZOOM, MOST_ZOOM);
    this.pan(fixed.map((at, axis) => (at - this.middle[axis]) * (1 - before / this.zoom)));
  }

  /**
   * The middle of the nearest pixel.
   * @param {number[]} point
   * @returns {Point}
   */
  snap(point) {
    const [x, y] = point.map((at, axis) => clamp(Math.floor(at), 0, this.size[axis] - 1) + 0.5);
    return [x, y];
  }

  /** @param {number[]} point */
  contains(point) {
    return point.every((at, axis) => at >= 0 && at < this.size[axis]);
  }
}
