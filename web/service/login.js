// Trades the token for the service's cookie. The page never keeps the token.
import { byId } from "../base/dom.js";
import { errorText } from "../base/tasks.js";
import { Problem, onLoginNeeded, request, requestJson } from "./http.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("login"));
const token = /** @type {HTMLInputElement} */ (byId("token"));
/** @type {Array<() => void>} */
const waiting = [];

/** @returns {Promise<void>} */
function askForToken() {
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) => waiting.push(resolve));
}

/** @param {Event} event */
async function submit(event) {
  event.preventDefault();
  byId("login-error").textContent = "";
  // A header's characters are bytes.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token.value.trim()));
  try {
    await request("POST", "/v1/login", { headers: { Authorization: `Bearer ${bytes}` } });
    token.value = "";
    waiting.splice(0).forEach((resume) => resume());
    dialog.close();
  } catch (error) {
    const isWrong = error instanceof Problem && error.status === 401;
    byId("login-error").textContent = isWrong ? "That is not this service's token." : errorText(error);
    token.select();
  }
}

export async function logInIfNeeded() {
  byId("login-form").addEventListener("submit", submit);
  dialog.addEventListener("close", () => waiting.length > 0 && dialog.showModal());
  byId("log-out").addEventListener("click", () =>
    request("DELETE", "/v1/login").finally(() => location.reload()));
  onLoginNeeded(askForToken);
  const { required, authenticated } = await requestJson("GET", "/v1/login");
  if (!authenticated) await askForToken();
  byId("log-out").hidden = !required;
}

export function serviceNeedsToken() {
  return !byId("log-out").hidden;
}
