// Narrows the slice to what is in view, so that a slow method or a sweep answers sooner.
import { html, labelled } from "../base/dom.js";

/** @typedef {import("./types.js").Settings} Settings */

export class RegionTool {
  /** @param {import("./types.js").Bench} bench */
  constructor(bench) {
    this.bench = bench;
    /** @type {Settings} Empty for the whole slice. */
    this.settings = {};
    this.box = html("input", { type: "checkbox", onchange: () => {
      this.settings = this.box.checked ? this.inView() : {};
      bench.redraw();
    } });
    this.element = labelled("Only the region in view", this.box);
  }

  /** @returns {Settings} */
  inView() {
    const [pane] = this.bench.viewer.panes;
    if (!pane) return {};
    const { width, height, metadata } = pane.layer.picture;
    const { pixel_size: pixel = 1, volume_center: [x = 0, y = 0, z = 0] = [], size } = metadata.geometry || {};
    const { origin, scale } = pane.placement();
    const [across, down] = [[pane.element.clientWidth, width], [pane.element.clientHeight, height]].map(
      ([room, side], axis) => {
        const first = Math.max(Math.floor(-origin[axis] / scale[axis]), 0);
        const end = Math.min(Math.ceil((room - origin[axis]) / scale[axis]), side);
        return { count: end - first, move: ((first + end - side) / 2) * pixel };
      });
    return {
      size: [...(size || []).slice(0, -2), down.count, across.count].join(),
      volume_center: [x + across.move, y - down.move, ...z ? [z] : []].join(),
    };
  }
}
