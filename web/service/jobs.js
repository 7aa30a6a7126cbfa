// Submitting a job, and watching it.
import { durationText } from "../base/numbers.js";
import { pause } from "../base/tasks.js";
import { Problem, address, discard, request, requestJson } from "./http.js";
import { readNpy } from "./pictures.js";

/** @typedef {import("./types.js").Job} Job */

const PREVIEW_PAUSE_MS = 150;
const STILL_ENDING = 202; // the service answers so after it has waited a while

/** @param {import("./types.js").Settings} parameters @returns {Promise<Job>} */
export function submitReconstruction(parameters) {
  return requestJson("POST",
    address("/v1/reconstruct", { ...parameters, ...parameters.output ? {} : { format: "npy" }, async: "true" }));
}

/** @param {Job} job */
export function stateText(job) {
  if (job.state === "running") {
    const left = job.seconds_left ? `, ${durationText(Math.max(job.seconds_left, 1))} left` : "";
    return `Running: ${Math.floor(100 * job.progress)} %${left}`;
  }
  const state = job.state[0].toUpperCase() + job.state.slice(1);
  return job.error && job.state === "failed" ? `${state}: ${job.error.detail}` : state;
}

/** @param {string} path @param {AbortSignal} signal */
async function fetchPreview(path, signal) {
  const answer = await request("GET", `${path}/preview?format=npy&if_any=true`, { signal });
  return answer.status === 204 ? null : readNpy(await answer.arrayBuffer());
}

/** A job as it goes on. It sends "change" events. */
export class JobWatch extends EventTarget {
  /** @param {Job} job @param {AbortSignal} signal Ends the watching, not the job. */
  constructor(job, signal) {
    super();
    this.job = job;
    this.path = `/v1/jobs/${job.id}`;
    /** @type {number[]} */
    this.residuals = (job.info && job.info.residual) || [];
    /** @type {Promise<void>} Fulfilled when the job has ended, however it did. */
    this.ended = job.finished ? Promise.resolve() : this.listen(signal);
  }

  /** @param {AbortSignal} signal @returns {Promise<void>} */
  listen(signal) {
    const source = new EventSource(`${this.path}/events`);
    /** @param {MessageEvent} event */
    const update = (event) => {
      this.job = JSON.parse(event.data);
      this.dispatchEvent(new Event("change"));
    };
    source.addEventListener("progress", update);
    source.addEventListener("iteration", (event) => {
      const { iteration, residual } = JSON.parse(event.data);
      this.residuals[iteration - 1] = residual;
    });
    return new Promise((resolve, reject) => {
      for (const state of ["done", "failed", "cancelled"]) {
        source.addEventListener(state, (event) => {
          source.close();
          update(event);
          resolve();
        });
      }
      source.onerror = () => {
        if (source.readyState === source.CLOSED) reject(new Error("The job is out of reach."));
      };
      const leave = () => {
        source.close();
        reject(signal.reason);
      };
      signal.addEventListener("abort", leave);
      if (signal.aborted) leave();
    });
  }

  /** Cancels the job, and removes it once it has heeded that. */
  async remove() {
    let hasEnded = Boolean(this.job.finished);
    while (!hasEnded) hasEnded = await discard(this.path) !== STILL_ENDING;
    await discard(`${this.path}?purge=true`);
  }

  /**
   * Shows the work so far until the job is done; fails if it ends otherwise.
   * @param {(picture: import("./pictures.js").Picture) => void} show
   * @param {AbortSignal} signal
   */
  async preview(show, signal) {
    const previews = new AbortController();
    const stop = () => previews.abort();
    signal.addEventListener("abort", stop);
    const keepShowing = async () => {
      while (!this.job.finished) {
        await pause(PREVIEW_PAUSE_MS, previews.signal);
        if (this.job.progress === 0) continue;
        // A preview that fails, as during a restart, is made up for by the next.
        const picture = await fetchPreview(this.path, previews.signal).catch(() => null);
        if (picture && !previews.signal.aborted) show(picture);
      }
    };
    await Promise.race([this.ended, keepShowing()]).finally(stop);
    signal.throwIfAborted();
    if (this.job.state !== "done") {
      throw new Problem(this.job.error || { detail: `The job was ${this.job.state}.` });
    }
  }
}
