// Every job of the service, whoever started it.
import { button, download, html, labelled, section, select, table } from "../base/dom.js";
import { Alert, Turns, pause } from "../base/tasks.js";
import { storedArrays } from "../scan/intake.js";
import { recordOf } from "../scan/records.js";
import { request, requestJson } from "../service/http.js";
import { stateText } from "../service/jobs.js";

/** @typedef {import("../service/types.js").Job} Job */

const REFRESH_MS = 1000;

export class JobsTab {
  /** @param {import("../service/catalogue.js").Catalogue} catalogue */
  constructor(catalogue) {
    this.formats = catalogue.formats.filter((format) => !format.one_slice);
    this.format = select(this.formats.map(({ name }) => name));
    this.format.value = "tiff";
    this.visits = new Turns();
    this.failure = new Alert();
    this.list = html("div");
    this.listed = "";
    /** @type {Text[]} */
    this.states = [];
    this.element = html("div", { class: "tab", hidden: true }, html("div", { class: "sheet" },
      section("Jobs", labelled("Download arrays as", this.format), this.failure.element, this.list)));
  }

  /** @param {Job} job */
  actions({ id, state, finished, media_type: mediaType }) {
    const path = `/v1/jobs/${id}`;
    /** @param {string} url */
    const remove = (url) => this.failure.attempt(() => request("DELETE", url).then(() => this.refresh()));
    const save = () => {
      const { name, extension } = this.formats[this.format.selectedIndex];
      if (mediaType === "application/json") download(`${path}/result`, `${id}.json`);
      else download(`${path}/result?format=${name}`, `${id}.${extension}`);
    };
    return html("div", { class: "row" }, ...state === "done" ? [button("Download", save)] : [], finished
      ? button("Remove", () => confirm("Remove this job and its result?") && remove(`${path}?purge=true`))
      : button("Cancel", () => remove(path)));
  }

  async refresh() {
    /** @type {{jobs: Job[]}} */
    const { jobs } = await requestJson("GET", "/v1/jobs");
    // Progress alone does not rebuild the table, which would take the focus from its buttons.
    const listed = jobs.map(({ id, state }) => id + state).join() || "none";
    if (listed !== this.listed) {
      const records = (await storedArrays()).map(recordOf);
      const titles = new Map(records.map(({ job, title }) => [job && job.id, title]));
      this.listed = listed;
      this.states = jobs.map(() => new Text());
      this.list.replaceChildren(table(["Job", "Work", "Submitted", "State", "Actions"], jobs.map((job, i) => [
        html("code", {}, job.id), `${job.operation} ${job.label || titles.get(job.id) || ""}`,
        new Date(job.created).toLocaleString(), this.states[i], this.actions(job),
      ]), "No jobs. “Reconstruct all” starts one."));
    }
    jobs.forEach((job, i) => { this.states[i].data = stateText(job); });
  }

  enter() {
    const signal = this.visits.next();
    this.failure.attempt(async () => {
      while (!this.element.hidden) {
        await this.refresh();
        await pause(REFRESH_MS, signal);
      }
    });
  }
}
