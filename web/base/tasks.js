// Work that a newer wish makes stale.
import { html } from "./dom.js";

/** Hands out signals, of which only the newest is not aborted. */
export class Turns {
  constructor() {
    this.controller = new AbortController();
  }

  next() {
    this.controller.abort();
    this.controller = new AbortController();
    return this.controller.signal;
  }
}

const PATIENCE_MS = 400;

/**
 * For a slider: work that is quick runs to its end, so that pictures keep coming during a drag.
 * Of the calls that come meanwhile, only the last is made.
 * @param {() => Promise<unknown>} work
 */
export function paced(work) {
  let isBusy = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isBusy) return;
    isBusy = true;
    while (isWanted) {
      isWanted = false;
      await Promise.race([work(), new Promise((resolve) => setTimeout(resolve, PATIENCE_MS))]);
    }
    isBusy = false;
  };
}

/** @param {number} milliseconds @param {AbortSignal} signal */
export async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal.throwIfAborted();
}

/** @param {unknown} error */
export function errorText(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {unknown} error */
export function wasDropped(error) {
  return error instanceof DOMException && error.name === "AbortError";
}

/** A line that shows why the last action failed. */
export class Alert {
  constructor() {
    this.element = html("p", { class: "error", role: "alert" });
  }

  /** @param {() => Promise<unknown>} action */
  async attempt(action) {
    this.element.textContent = "";
    try {
      await action();
    } catch (error) {
      if (!wasDropped(error)) this.element.textContent = errorText(error);
    }
  }
}
