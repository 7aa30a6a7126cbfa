// Requests to the service.

/** @typedef {import("./types.js").Settings} Settings */

const UNREACHABLE = "The service does not answer. Is it still running?";

/** A refusal, in the service's words. */
export class Problem extends Error {
  /** @param {{detail: string, parameter?: string}} problem @param {number} status */
  constructor(problem, status = 0) {
    super(problem.detail);
    this.parameter = problem.parameter || "";
    this.status = status;
  }
}

/** @param {number} status @param {string} body */
function problemOf(status, body) {
  try {
    return new Problem(JSON.parse(body), status);
  } catch (error) {
    return new Problem({ detail: `The answer was an error, with status ${status}.` }, status);
  }
}

/** @type {() => Promise<void>} */
let logIn = () => Promise.reject(new Error("The service wants a token."));

/** @param {() => Promise<void>} ask Called on a 401, after which the request goes again. */
export function onLoginNeeded(ask) {
  logIn = ask;
}

/** @param {string} path @param {Settings} parameters */
export function address(path, parameters = {}) {
  /** @param {string} text */
  const encode = (text) => encodeURIComponent(text).replace(/%2C/g, ",").replace(/%3A/g, ":");
  const query = Object.entries(parameters).map(([name, value]) => `${name}=${encode(value)}`);
  return query.length > 0 ? `${path}?${query.join("&")}` : path;
}

/**
 * @param {string} method
 * @param {string} url
 * @param {RequestInit} init
 * @returns {Promise<Response>}
 */
export async function request(method, url, init = {}) {
  const response = await fetch(url, { method, ...init }).catch((error) => {
    throw error instanceof TypeError ? new Error(UNREACHABLE) : error;
  });
  if (response.ok) return response;
  if (response.status !== 401 || url === "/v1/login") {
    throw problemOf(response.status, await response.text());
  }
  await logIn();
  return request(method, url, init);
}

/** @param {string} method @param {string} url @param {AbortSignal} [signal] */
export async function requestJson(method, url, signal) {
  return (await request(method, url, { signal })).json();
}

/**
 * Removes something that may be gone already.
 * @param {string} url
 * @returns {Promise<number>} the answer's status, or 0
 */
export function discard(url) {
  return fetch(url, { method: "DELETE", keepalive: true }).then(({ status }) => status, () => 0);
}

/**
 * A PUT that tells how far it is, which fetch cannot.
 * @param {string} url
 * @param {FormData} form
 * @param {(sent: number, total: number) => void} onProgress
 * @param {AbortSignal} signal
 * @returns {Promise<string[]>} the service's warnings
 */
export function upload(url, form, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const transfer = new XMLHttpRequest();
    transfer.open("PUT", url);
    transfer.upload.onprogress = (event) => onProgress(event.loaded, event.total);
    transfer.onabort = () => reject(signal.reason);
    transfer.onerror = () => reject(new Error(
      "The upload broke off: a file is unreadable, the scan is past the service's --max-body-size, "
      + "or the service has stopped."));
    transfer.onload = () => {
      if (transfer.status < 300) resolve(JSON.parse(transfer.responseText).warnings);
      else reject(problemOf(transfer.status, transfer.responseText));
    };
    signal.addEventListener("abort", () => transfer.abort());
    transfer.send(form);
  });
}
