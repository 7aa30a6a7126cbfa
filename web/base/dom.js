// Builds elements. Strings become text nodes, so nothing that a user named is ever markup.

/** @typedef {Record<string, string | number | boolean | ((event: any) => void)>} Attributes */
/** @typedef {Node | string} Child */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes A function listens for the event that its `on...` name gives.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} id An element of index.html. */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

let idCount = 0;

export function newId() {
  return `element-${++idCount}`;
}

/** @param {string} label @param {() => void} onclick @param {Attributes} attributes */
export function button(label, onclick, attributes = {}) {
  return html("button", { type: "button", onclick: () => onclick(), ...attributes }, label);
}

/** @param {Array<string | string[]>} choices Values, or pairs of a value and its label. */
export function options(choices) {
  return choices.map((choice) => {
    const [value, label] = typeof choice === "string" ? [choice, choice] : choice;
    return html("option", { value }, label);
  });
}

/** @param {Array<string | string[]>} choices @param {() => void} onchange */
export function select(choices, onchange = () => {}) {
  return html("select", { onchange: () => onchange() }, ...options(choices));
}

/** @param {string} text @param {HTMLElement} control */
export function labelled(text, control) {
  control.id = newId();
  return html("div", { class: "labelled" }, html("label", { for: control.id }, text), control);
}

/** @param {string} title @param {...Child} children */
export function section(title, ...children) {
  return html("section", { "aria-label": title }, html("h2", {}, title), ...children);
}

/** @param {Child[][]} pairs */
export function definitions(pairs) {
  return html("dl", {}, ...pairs.flatMap(([term, meaning]) =>
    [html("dt", {}, term), html("dd", {}, meaning)]));
}

/** @param {string[]} headings @param {Child[][]} rows @param {string} whenEmpty */
export function table(headings, rows, whenEmpty = "None.") {
  if (rows.length === 0) return html("p", { class: "quiet" }, whenEmpty);
  return html("table", {},
    html("thead", {}, html("tr", {}, ...headings.map((text) => html("th", { scope: "col" }, text)))),
    html("tbody", {}, ...rows.map((row) =>
      html("tr", {}, ...row.map((cell) => html("td", {}, cell))))));
}

/** @param {string} label @param {string} href @param {string} fileName */
export function downloadLink(label, href, fileName) {
  return html("a", { href, download: fileName }, label);
}

/**
 * Gives the user a file.
 * @param {string} href
 * @param {string} fileName
 */
export function download(href, fileName) {
  downloadLink("", href, fileName).click();
}

/**
 * Keeps the focus where it is when nothing changes.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
export function setChildren(parent, children) {
  for (const old of [...parent.childNodes]) if (!children.includes(old)) old.remove();
  children.forEach((child, i) => {
    if (parent.childNodes[i] !== child) parent.insertBefore(child, parent.childNodes[i] || null);
  });
}
