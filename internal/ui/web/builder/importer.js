// Importing a file, by paste, from disk, or from the examples. A rejected one changes nothing.

import { get, messageOf, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dialog, dialogOf, typing } from "../lib/dom.js";

/** @import { Editor } from "./editor.js" */

export class Importer {
  /** What the loader said of the file that was imported last. */
  warnings = "";
  #rejection = "";
  /** @type {{name: string, text: string}[]} */
  #examples = [];
  #editor;

  /** @param {Editor} editor */
  constructor(editor) {
    this.#editor = editor;
    get("builder/examples").then((examples) => { this.#examples = examples; editor.changed(); }, () => {}); // The verdict shows the same failure.
  }

  /**
   * @param {string} name
   * @param {BodyInit} body
   */
  async #load(name, body) {
    /** @type {{draft?: Draft, report: string}} */
    const { draft, report } = await request(`builder/import?name=${encodeURIComponent(name)}`, { method: "POST", body })
      .then((response) => response.json(), (error) => ({ report: messageOf(error) }));
    if (draft) {
      [this.warnings, this.#rejection] = [report, ""];
      dialogOf("import")?.close();
      this.#editor.replace(draft);
    } else {
      this.#rejection = report;
      dialogOf("import")?.showModal();
      this.#editor.changed();
    }
  }

  /** @param {Record<string, () => Draft>} blanks */
  starters(blanks) {
    const start = (/** @type {Event} */ event) => {
      const select = /** @type {HTMLSelectElement} */ (event.target);
      const example = this.#examples.find(({ name }) => name === select.value);
      this.warnings = "";
      if (example) this.#load(example.name, example.text);
      else this.#editor.replace(blanks[select.value]());
      select.selectedIndex = 0;
    };
    return h("select.starters", { id: "starters", "aria-label": "Start from", onchange: start },
      h("option", { hidden: true }, "Start from…"),
      h("optgroup", { label: "New" }, Object.keys(blanks).map((name) => h("option", null, name))),
      h("optgroup", { label: "Examples" }, this.#examples.map(({ name }) => h("option", null, name))));
  }

  dialog() {
    const pick = async (/** @type {Event} */ event) => {
      const input = /** @type {HTMLInputElement} */ (event.target);
      for (const file of input.files ?? []) await this.#load(file.name, file);
      input.value = "";
    };
    return dialog("import", "Import a workflow", (form) => this.#load("", form.pasted.value), [
      h("p.muted", null, "A Baton, arcturn, octomind or pikit file. It replaces what is in the builder."),
      h("label.field", null, h("span", null, "From a file"), h("input", { id: "upload", type: "file", accept: ".yaml,.yml,.json,.md,.markdown,.toml", onchange: pick })),
      h("label.field", null, h("span", null, "Or paste it"), h("textarea.code.pasted", {
        name: "pasted", required: true, spellcheck: "false", oninput: typing(() => { this.#rejection = ""; this.#editor.changed(); }),
      })),
      this.#rejection && h("pre.rejection", { role: "alert", "data-phase": "Failed" }, this.#rejection),
    ], h("button.button.primary", null, "Import"));
  }
}
