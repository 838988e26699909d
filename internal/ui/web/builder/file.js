// The draft as a file, with its verdict.

import { download, messageOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { icon } from "../lib/dom.js";
import { button, choices, empty, notice } from "../lib/dom.js";
import { stepFieldOf } from "./editor.js";
import { problemList } from "./fields.js";

/** @import { Editor } from "./editor.js" */

const formats = /** @type {const} */ ({ "Baton YAML": ["yaml", "yaml"], "arcturn Markdown": ["markdown", "md"] });

export class FilePane {
  /** @type {keyof typeof formats | undefined} by default, that of the draft */
  format;
  #copied = "";
  #error = "";
  #editor;

  /** @param {Editor} editor */
  constructor(editor) {
    this.#editor = editor;
  }

  view() {
    const editor = this.#editor;
    const format = this.format ?? (editor.draft.outline ? "arcturn Markdown" : "Baton YAML");
    const [key, extension] = formats[format];
    const { text = "", problems } = editor.verdict?.[key] ?? {};
    const name = `${editor.verdict?.name ?? "workflow"}.${extension}`;
    const disabled = !text || editor.stale;
    return h("section.card.file", { "aria-label": "File", "aria-busy": String(editor.stale) },
      h("div.card-head", null,
        choices("Format", /** @type {(keyof typeof formats)[]} */ (Object.keys(formats)), format, (chosen) => { this.format = chosen; editor.changed(); }),
        h("div.actions", null,
          button([icon("copy"), text && this.#copied === text ? "Copied" : "Copy"], () => this.#copy(text), { id: "copy", disabled }),
          button([icon("download"), "Download"], () => { download(name, text); editor.unsaved = false; }, { id: "download", class: "primary", disabled }))),
      h("div.verdict", null, notice(editor.error || this.#error), this.#verdict(name),
        problemList([...editor.problems, ...(problems ?? [])], placeLink)),
      text ? h("pre.source", { id: "source", tabindex: 0 }, text.split(/(?<=\n)/).map(line))
        : editor.verdict && (problems?.length ? empty("arcturn cannot say this workflow", "Baton YAML can.") : empty("Not available yet", "Correct the errors first.")));
  }

  /** @param {string} name */
  #verdict(name) {
    const { verdict, problems } = this.#editor;
    if (!verdict) return null;
    const phase = verdict.valid ? "Succeeded" : "Failed";
    return h("p.ruling", { id: "verdict", role: "status", "data-phase": phase }, icon(phase),
      h("strong", null, verdict.valid ? "Valid" : count(problems.filter(({ warning }) => !warning).length, "error")),
      verdict.valid && h("code", null, `baton run ${name}`));
  }

  /** @param {string} text */
  async #copy(text) {
    try {
      await navigator.clipboard.writeText(text);
      [this.#copied, this.#error, this.#editor.unsaved] = [text, "", false];
    } catch (error) {
      this.#error = messageOf(error);
    }
    this.#editor.changed();
  }
}

/** @param {Problem} problem */
function placeLink(problem) {
  const step = stepFieldOf(problem);
  const position = step.match(/\d+/g)?.map((i) => Number(i) + 1).join(".");
  const go = () => (document.getElementById(problem.field) ?? document.getElementById(step))?.focus();
  return step && h("button.link", { type: "button", onclick: go }, `Step ${position}`);
}

/**
 * Colours keys, stage numbers, roles and placeholders, and indents what wraps. The text stays as it is.
 * @param {string} text
 */
function line(text) {
  const parts = text.split(/(\$?\{\{[^{}]*\}\}|^[ -]*[\w./-]+:(?=\s)|^\d+\.(?=\s)|(?<= )@[\w-]+)/);
  return h("span", { style: { "--hang": `${text.search(/[^ -]/) + 2}ch` } },
    parts.map((part, i) => (i % 2 ? h("span", { class: /^[${@]/.test(part) ? "placeholder" : "key" }, part) : part)));
}
