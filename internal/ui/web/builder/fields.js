// Inputs that are bound to a field of the draft.

import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { icon } from "../lib/dom.js";
import { typing } from "../lib/dom.js";
import { fieldOf } from "./editor.js";

/** @import { Editor, Path } from "./editor.js" */

/**
 * @typedef {object} Field
 * @property {string} key a path such as "loop.max"; "|" separates instead where a key has dots
 * @property {string} label
 * @property {"text" | "code" | "prose" | "number" | "list" | "flag" | "choice"} [kind]
 * @property {string} [hint] an example, or what holds when the field is empty
 * @property {string[]} [options] of a choice
 * @property {string} [suggest] the id of a datalist
 * @property {unknown} [on] the value of a flag that is set, if not true
 * @property {boolean} [keep] leaves the field in the draft when it is empty
 * @property {number} [optional] see Editor.set
 * @property {boolean} [wide]
 */

/**
 * @param {Path} base
 * @param {string} key
 * @returns {Path}
 */
export const pathOf = (base, key) => [...base, ...(key.includes("|") ? key.split("|") : key.split("."))];

/**
 * @param {Editor} editor
 * @param {Path} base
 * @param {Field} spec
 */
export function field(editor, base, { key, label, kind = "text", hint, options = [], suggest, on = true, keep, optional, wide }) {
  const path = pathOf(base, key);
  const id = fieldOf(path);
  const value = editor.get(path);
  const set = (/** @type {unknown} */ to) => editor.set(path, to, optional);
  if (kind === "flag") {
    const checked = String(value).toLowerCase() === "true";
    return h("label.flag", null, h("input", { id, type: "checkbox", checked, onchange: () => set(!checked ? on : keep ? false : undefined) }), label);
  }
  const props = {
    id, value: Array.isArray(value) ? value.join(", ") : value, placeholder: hint, autocomplete: "off", spellcheck: String(kind === "prose"),
    "aria-invalid": String(editor.problems.some((problem) => !problem.warning && problem.field === id)),
    oninput: typing((text) => set(text === "" && !keep ? undefined : parse(kind, text))),
  };
  const input = kind === "choice" ? h("select", props, h("option", { value: "" }, hint), options.map((option) => h("option", null, option)))
    : kind === "prose" || kind === "code" ? h(`textarea.${kind}`, { ...props, rows: 1 })
    : h("input", { ...props, list: suggest, inputmode: kind === "number" && "decimal" });
  return h("label.field", { class: (wide ?? (kind === "prose" || kind === "code")) && "full" }, h("span", null, label), input);
}

/**
 * A value that is not a number stays text, so that the server reports it.
 * @param {Field["kind"]} kind
 * @param {string} text
 */
function parse(kind, text) {
  if (kind === "list") return text.split(",").map((item) => item.trim()).filter(Boolean);
  return kind === "number" && text.trim() && Number.isFinite(Number(text)) ? Number(text) : text;
}

/**
 * @param {Editor} editor
 * @param {Path} base
 * @param {Field[]} specs
 */
export const fields = (editor, base, specs) => h("div.fields", null, specs.map((spec) => field(editor, base, spec)));

/**
 * @param {Problem[]} problems
 * @param {(problem: Problem) => import("../lib/dom.js").Child} [place]
 */
export const problemList = (problems, place) =>
  problems.length > 0 && h("ul.problems", null, problems.map((problem) =>
    h("li", { "data-phase": problem.warning ? "Waiting" : "Failed" }, icon(problem.warning ? "warning" : "Failed"),
      h("div", null, place?.(problem), problem.message, problem.hint && h("small", null, sentence(problem.hint))))));

/**
 * Names the fields of an object that have no input, and so are exported as they came.
 * @param {object} object
 * @param {string[]} edited
 */
export function keptFields(object, edited) {
  const kept = Object.keys(object).filter((key) => !edited.includes(key));
  return kept.length > 0 && h("p.kept", null, "Kept as imported: ", kept.map((key) => h("code", null, key)));
}

/**
 * Moves the focus once the page has been drawn again.
 * @param {string} id
 */
export const focusSoon = (id) => requestAnimationFrame(() => document.getElementById(id)?.focus());
