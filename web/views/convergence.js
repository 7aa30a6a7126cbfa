// An iterative job's residuals as they come, and the button that stops it and keeps the iterate.
import { button, html, section } from "../base/dom.js";
import { Alert } from "../base/tasks.js";
import { request } from "../service/http.js";
import { plot } from "../viewer/plot.js";

export class Convergence {
  constructor() {
    /** @type {import("../service/jobs.js").JobWatch | null} */
    this.watch = null;
    this.chart = html("div");
    const failure = new Alert();
    this.stop = button("Stop and keep", () => failure.attempt(async () =>
      this.watch && request("POST", `${this.watch.path}/stop`)));
    this.element = section("Convergence", this.chart, this.stop, failure.element);
    this.follow(null);
  }

  /** @param {import("../service/jobs.js").JobWatch | null} watch */
  follow(watch) {
    this.watch = watch;
    if (watch) watch.addEventListener("change", () => this.draw());
    this.draw();
  }

  draw() {
    const { watch } = this;
    this.element.hidden = !watch || watch.residuals.length === 0;
    if (!watch) return;
    this.stop.hidden = Boolean(watch.job.finished);
    this.chart.replaceChildren(plot([watch.residuals], {
      title: "Residual", from: "residual", to: `iteration ${watch.residuals.length}`, logarithmic: true,
    }));
  }
}
