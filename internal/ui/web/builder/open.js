// The dialog that brings another text into the builder. Any text is taken, to be corrected there.

import { get, messageOf } from "../lib/api.js";
import { fromNow } from "../lib/format.js";
import { when } from "../lib/view.js";
import { button, dialog, dialogOf, notice } from "../lib/widgets.js";
import { html } from "../third_party/lit.js";
import { blanks, sourceOf } from "./files.js";
import { decode, maxSize } from "./text.js";

/** @import { Files } from "./files.js" */
/** @import { Stored } from "./storage.js" */

export class OpenDialog {
  #error = "";
  /** @type {{name: string, text: string}[]} */
  #examples = [];
  /** @type {Stored[]} */
  #drafts = [];
  #files;

  /** @param {Files} files */
  constructor(files) {
    this.#files = files;
  }

  async show() {
    [this.#error, this.#drafts] = ["", this.#files.storage.others()];
    this.#files.state.changed();
    dialogOf("open").showModal();
    this.#examples = await get("builder/examples").catch(() => this.#examples); // The rest needs no server.
    this.#files.state.changed();
  }

  /** @param {() => void | Promise<void>} open */
  async #attempt(open) {
    try {
      await open();
      dialogOf("open").querySelector("form")?.reset();
      dialogOf("open").close();
    } catch (error) {
      this.#error = messageOf(error);
      this.#files.state.changed();
    }
  }

  /** @param {HTMLInputElement} input */
  async #upload(input) {
    const [file] = input.files ?? [];
    input.value = "";
    if (!file) return;
    if (file.size > maxSize) throw new Error(`${file.name} is larger than the limit of 1 MiB`);
    this.#files.open({ name: file.name, file: "", ...decode(new Uint8Array(await file.arrayBuffer())) });
  }

  /** @param {Stored} stored */
  #draft(stored) {
    const discard = () => {
      this.#files.storage.discard(stored);
      this.#drafts = this.#files.storage.others();
    };
    return html`<li><span title=${stored.now.file}>${stored.now.name} <small>${fromNow(stored.at)}</small></span>
      ${button("Restore", () => this.#attempt(() => this.#files.restore(stored)))}${button("Discard", discard, { class: "quiet" })}</li>`;
  }

  view() {
    const files = this.#files;
    /** @type {(label: string, buttons: unknown) => unknown} */
    const row = (label, buttons) => html`<div class="field" role="group" aria-label=${label}><span>${label}</span><div class="actions">${buttons}</div></div>`;
    /** @type {(label: string, name: string, text: string) => unknown} */
    const starter = (label, name, text) => button(label, () => this.#attempt(() => files.open(sourceOf(name, text))));
    return dialog("open", "Open a workflow", ({ pasted }) => this.#attempt(() => files.open(sourceOf(nameOf(pasted.value), pasted.value), "")), html`
      <p class="muted">A Baton, arcturn, octomind or pikit file. Undo brings back what is in the builder now.</p>
      <label class="field"><span>From a file</span><input id="upload" type="file" accept=".yaml,.yml,.json,.md,.markdown,.toml"
        @change=${(/** @type {Event} */ event) => this.#attempt(() => this.#upload(/** @type {HTMLInputElement} */ (event.target)))}></label>
      ${when(files.disk?.version && files.disk, ({ name }) => row("On disk", button(name, () => this.#attempt(() => files.openDisk()))))}
      ${when(this.#drafts.length, () => html`<div class="field"><span>Unsaved drafts</span><ul class="drafts">${this.#drafts.map((stored) => this.#draft(stored))}</ul></div>`)}
      ${row("New", Object.entries(blanks).map(([name, text]) => starter(name.endsWith(".md") ? "arcturn workflow" : "Baton workflow", name, text)))}
      ${when(this.#examples.length, () => row("Examples", this.#examples.map(({ name, text }) => starter(name, name, text))))}
      <label class="field"><span>Or paste it</span><textarea class="code pasted" name="pasted" required spellcheck="false"></textarea></label>
      ${notice(this.#error)}`,
    html`<button class="button primary">Open the pasted text</button>`);
  }
}

/**
 * A name tells the format, so a pasted text needs the right one.
 * @param {string} text
 */
const nameOf = (text) => `workflow.${/^\[\[steps\]\]/m.test(text) ? "toml" : /^1[.)]( |$)/m.test(text) ? "md" : "yaml"}`;
