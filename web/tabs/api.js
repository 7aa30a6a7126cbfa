// The routes, drawn from the OpenAPI document.
import { html, labelled, section, table } from "../base/dom.js";
import { Alert } from "../base/tasks.js";
import { helpOf } from "../form/field.js";
import { requestJson } from "../service/http.js";

/**
 * @typedef {{name: string, in: string, description?: string, schema: import("../service/types.js").Schema}} Parameter
 * @typedef {{description?: string, content?: Record<string, unknown>}} Message
 * @typedef {{summary: string, parameters?: Parameter[], requestBody?: Message,
 *   responses: Record<string, Message>}} Operation
 * @typedef {{info: {title: string, version: string, description: string},
 *   paths: Record<string, Record<string, Operation>>}} OpenApi
 */

/** @template T @param {OpenApi} api @param {T & {$ref?: string}} item @returns {T} */
function resolved(api, item) {
  const keys = item.$ref ? item.$ref.split("/").slice(1) : null;
  return keys ? keys.reduce((node, key) => node[key], /** @type {any} */ (api)) : item;
}

/** @param {Parameter} parameter */
function parameterRow({ name, in: place, description, schema }) {
  const kind = schema.enum ? schema.enum.join(", ") : [schema.type || "number or word"].flat().join(" or ");
  return [
    html("code", {}, name), place, schema["x-unit"] ? `${kind} (${schema["x-unit"]})` : kind,
    helpOf({ description, ...schema }),
  ];
}

/** @param {Message} message */
function mediaTypes({ content = {} }) {
  return Object.keys(content).join(", ");
}

/** @param {OpenApi} api @param {string} method @param {string} path @param {Operation} operation */
function routePart(api, method, path, { summary, parameters = [], requestBody, responses }) {
  return html("details", { class: "route" },
    html("summary", {}, html("b", {}, method.toUpperCase()), " ", html("code", {}, path), " ",
      html("span", {}, summary)),
    ...requestBody ? [html("p", {}, `Body: ${mediaTypes(resolved(api, requestBody))}`)] : [],
    table(["Parameter", "In", "Values", "Meaning"],
      parameters.map((parameter) => parameterRow(resolved(api, parameter))), "No parameters."),
    table(["Status", "Meaning", "Body"], Object.entries(responses).map(([status, reference]) => {
      const response = resolved(api, reference);
      return [status, response.description || "", mediaTypes(response)];
    })));
}

export class ApiTab {
  constructor() {
    this.failure = new Alert();
    /** @type {HTMLElement[]} */
    this.routes = [];
    this.sheet = html("div", { class: "sheet" }, this.failure.element);
    this.element = html("div", { class: "tab", hidden: true }, this.sheet);
  }

  /** @param {OpenApi} api */
  show(api) {
    this.routes = Object.entries(api.paths).flatMap(([path, operations]) =>
      Object.entries(operations).map(([method, operation]) => routePart(api, method, path, operation)));
    const search = html("input", {
      type: "search",
      placeholder: "a route or a parameter",
      oninput: (event) => this.routes.forEach((route) => {
        route.hidden = !(route.textContent || "").toLowerCase().includes(event.target.value.toLowerCase());
      }),
    });
    this.sheet.replaceChildren(section(`The API of ${api.info.title} ${api.info.version}`,
      html("p", {}, api.info.description, " ", html("a", { href: "/v1/openapi.json" }, "The OpenAPI document")),
      labelled("Search", search), html("div", {}, ...this.routes)));
  }

  enter() {
    if (this.routes.length > 0) return;
    this.failure.attempt(async () => this.show(await requestJson("GET", "/v1/openapi.json")));
  }
}
