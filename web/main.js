// Starts the page, and shows the tab that the address names.
import { byId, html } from "./base/dom.js";
import { Alert } from "./base/tasks.js";
import { followTheme } from "./base/theme.js";
import { Catalogue } from "./service/catalogue.js";
import { requestJson } from "./service/http.js";
import { logInIfNeeded } from "./service/login.js";
import { ApiTab } from "./tabs/api.js";
import { DebugTab } from "./tabs/debug.js";
import { JobsTab } from "./tabs/jobs.js";
import { ReconstructTab } from "./tabs/reconstruct.js";

/** @param {Record<string, {element: HTMLElement, enter: () => void}>} tabs */
function showNamedTab(tabs) {
  const wanted = Object.keys(tabs).find((name) => `#${name}` === location.hash) || "reconstruct";
  for (const [name, { element }] of Object.entries(tabs)) element.hidden = name !== wanted;
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.getAttribute("href") === `#${wanted}` ? "page" : "false");
  }
  tabs[wanted].enter();
}

async function start() {
  await logInIfNeeded();
  const catalogue = new Catalogue(await requestJson("GET", "/v1/methods"));
  const reconstruct = new ReconstructTab(catalogue);
  const tabs = {
    reconstruct,
    jobs: new JobsTab(catalogue),
    debug: new DebugTab(() => reconstruct.workspace),
    api: new ApiTab(),
  };
  byId("pages").append(...Object.values(tabs).map(({ element }) => element));
  await reconstruct.resume();
  addEventListener("hashchange", () => showNamedTab(tabs));
  showNamedTab(tabs);
  /** @type {{devices: import("./service/types.js").Device[]}} */
  const { devices } = await requestJson("GET", "/v1/devices");
  byId("device").textContent = devices.filter((device) => device.in_use)
    .map(({ type, name }) => `${type.toUpperCase()}: ${name}`).join(", ");
}

followTheme();
const failure = new Alert();
byId("pages").append(html("div", { class: "start-failure" }, failure.element));
failure.attempt(start);
