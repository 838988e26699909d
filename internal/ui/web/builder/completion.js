// What the editor offers: fields and values from the JSON Schema, and the names of steps and roles.

import { get } from "../lib/api.js";
import { flatten, keysOf } from "./outline.js";

/** @import { CompletionContext } from "../third_party/codemirror.js" */
/** @import { DraftState } from "./state.js" */

/**
 * @typedef {object} Schema
 * @property {string} [$ref]
 * @property {string} [type]
 * @property {string} [description]
 * @property {string[]} [enum]
 * @property {Schema} [items]
 * @property {Schema[]} [allOf]
 * @property {Record<string, Schema>} [properties]
 * @property {Schema | false} [additionalProperties]
 */

/** @type {Record<string, Schema> | undefined} */
let definitions;

const placeholders = ["input", "prev", "item", "index", "iteration", "journal"];

/**
 * @param {DraftState} state
 * @returns {(context: CompletionContext) => Promise<{from: number, options: {label: string}[], validFor: RegExp} | null>}
 */
export const completions = (state) => async ({ state: { doc }, pos, explicit }) => {
  const before = doc.sliceString(doc.lineAt(pos).from, pos);
  const word = /[\w-]*$/.exec(before)?.[0].replace(/^-+/, "") ?? "";
  const lead = before.slice(0, before.length - word.length);
  /** @type {{label: string}[]} */
  let options = namesAfter(lead, state, doc.sliceString(pos, pos + 2) === "}}");
  if (!options.length && state.result?.format === "native" && (word || explicit)) {
    definitions ??= (await get("builder/schema").catch(() => ({}))).definitions;
    options = fromSchema(doc.sliceString(0, pos - word.length), state);
  }
  return options.length ? { from: pos - word.length, options, validFor: /^[\w-]*$/ } : null;
};

/** @param {DraftState} state */
const stepNames = ({ outline }) => flatten(outline).filter(({ path, name }) => path && name).map(({ name }) => name);

/** @param {string[]} labels */
const optionsOf = (labels) => labels.map((label) => ({ label }));

/**
 * The names that can follow in a template or an expression.
 * @param {string} lead the line up to the word that is being typed
 * @param {DraftState} state
 * @param {boolean} closed whether the braces that end a placeholder are there already
 */
function namesAfter(lead, state, closed) {
  const arcturn = state.result?.format === "arcturn";
  const inputs = keysOf(state.outline?.fields.inputs);
  if (/(?<![$\\])\{\{ *$/.test(lead)) {
    const names = arcturn ? ["input", "prev", "journal"] : [...stepNames(state), ...placeholders, ...inputs.map((name) => `inputs.${name}`)];
    return names.map((label) => ({ label, apply: closed ? label : `${label}}}` }));
  }
  if (/\bsteps\.$/.test(lead)) return optionsOf(stepNames(state));
  if (/\binputs\.$/.test(lead)) return optionsOf(inputs);
  return optionsOf(arcturn && /\s@$/.test(lead) ? state.result?.roles ?? [] : []);
}

/**
 * @param {string} above the text up to the word that is being typed
 * @param {DraftState} state
 */
function fromSchema(above, state) {
  const { keys, atValue } = placeOf(above);
  const kind = [...above.matchAll(/^kind: *(\w+)/gm)].at(-1)?.[1] ?? "Workflow";
  const schema = keys.reduce((parent, key) => resolve(parent?.properties?.[key] ?? parent?.additionalProperties), resolve(definitions?.[kind]));
  if (!schema) return [];
  if (["needs", "goto"].includes(keys.at(-1) ?? "")) return optionsOf(stepNames(state));
  if (keys.at(-1) === "role") return optionsOf(state.result?.roles ?? []);
  if (atValue || !schema.properties) return optionsOf(schema.enum ?? (schema.type === "boolean" ? ["true", "false"] : []));
  return Object.entries(schema.properties).map(([label, { description }]) => ({ label, apply: `${label}: `, info: description }));
}

/**
 * Follows references, and takes a list for its items.
 * @param {Schema | false} [schema]
 * @returns {Schema | undefined}
 */
function resolve(schema) {
  if (!schema) return undefined;
  const next = schema.$ref ? definitions?.[schema.$ref.replace("#/definitions/", "")] : schema.items ?? schema.allOf?.[0];
  return next ? resolve(next) : schema;
}

/**
 * The keys that lead to the end of a YAML text. It goes by indentation, since a line that is being
 * typed is seldom valid, and by the braces of the last line.
 * @param {string} above
 */
function placeOf(above) {
  const lines = above.split("\n");
  const last = lines.pop() ?? "";
  /** @type {string[]} */
  const keys = [];
  let indent = last.search(/[^ -]|$/);
  for (const line of lines.reverse()) {
    const [, lead, key] = /^([ -]*)([\w./][\w./-]*):(?: |$)/.exec(line) ?? [];
    if (!key || lead.length >= indent) continue;
    keys.unshift(key);
    indent = lead.length;
  }

  /** @type {string[]} the key that is open at each depth of braces, or "" */
  const open = [""];
  for (const [token, key] of last.matchAll(/"(?:\\.|[^"\\])*"|'[^']*'|([\w./-]+): |[{}[\],]/g)) {
    if (token === "{" || token === "[") open.push("");
    else if (open.length > 1 && (token === "}" || token === "]")) open.pop();
    else if (open.length > 1 && token === ",") open[open.length - 1] = "";
    else if (key) open[open.length - 1] ||= key;
  }
  return { keys: [...keys, ...open.filter(Boolean)], atValue: open.at(-1) !== "" };
}
