// Where a draft comes from and goes to: the file that `baton ui FILE` has opened, and downloads.

import { download, get, messageOf, post } from "../lib/api.js";
import { button, dialog, dialogOf } from "../lib/widgets.js";
import { html } from "../third_party/lit.js";
import { DraftState } from "./state.js";
import { draftOfTab, DraftStorage, newOrigin } from "./storage.js";
import { decode, encode, fromBase64, toBase64 } from "./text.js";

/** @import { Source } from "./state.js" */
/** @import { Stored } from "./storage.js" */

/** @type {Record<string, string>} */
export const blanks = {
  "my-workflow.yaml": `apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: my-workflow
spec:
  steps:
  - name: plan
    role: architect
    prompt: "Plan this change, in numbered steps: {{input}}"
  - name: build
    role: developer
    prompt: "Carry out this plan, and say how you tested it: {{plan}}"
`,
  "my-workflow.md": `---
name: my-workflow
---
1. @architect Plan this change, in numbered steps: {{input}}
2. @developer Carry out this plan, and say how you tested it: {{prev}}
`,
};

/**
 * @param {string} name
 * @param {string} text
 * @returns {Source}
 */
export const sourceOf = (name, text) => ({ name, text, encoding: "utf-8", file: "" });

export class Files {
  /** @type {Draft.File | undefined} the server's file, as it was last read */
  disk;
  error = "";
  /** @type {Stored | undefined} is offered until the first change */
  leftBehind;
  /** Saves and reads take turns, since each needs the version that the one before has left. */
  #turns = Promise.resolve();
  #before = draftOfTab();

  constructor() {
    const blank = sourceOf(...Object.entries(blanks)[0]);
    const now = this.#before?.now;
    this.state = new DraftState({ ...blank, chosen: "", pending: [], ...now, origin: newOrigin(now?.origin ?? { kept: blank.text }) });
    this.storage = new DraftStorage(this.state);
    if (this.#before) this.storage.adopt(this.#before);
  }

  /** Opens the server's file, unless this tab has done so before. */
  static async start() {
    const files = new Files();
    await files.refresh();
    const { disk, state } = files;
    if (disk?.version && (!files.#before || sessionStorage.file !== disk.path)) {
      files.openDisk();
      state.forgetHistory();
    }
    if (disk) sessionStorage.file = disk.path;
    if (!files.#before) files.leftBehind = files.storage.others().find(({ now }) => !disk || now.file === disk.path);
    return files;
  }

  /** Reports whether the draft is that of the server's file. A converted one has another name, and is not. */
  get inPlace() { return this.state.now.file === this.disk?.path && this.state.now.name === this.disk.name; }
  get changedOnDisk() { return this.inPlace && this.disk?.version !== this.state.now.origin.version; }

  /** Reads the file again, and follows it if the draft has no changes of its own. */
  refresh() {
    this.#turns = this.#turns.then(async () => {
      await this.#read();
      if (this.changedOnDisk && this.disk?.version && !this.state.unsaved) this.openDisk();
      else this.state.recheck();
    });
    return this.#turns;
  }

  async #read() {
    try {
      [this.disk, this.error] = [(await get("builder/file")) ?? undefined, ""];
    } catch (error) {
      this.error = messageOf(error);
    }
  }

  /**
   * @param {Source} source
   * @param {string} [kept] is "" for a text that is nowhere else
   * @param {string} [version]
   */
  open(source, kept = source.text, version) { this.state.replace({ ...source, origin: newOrigin({ kept, version }) }); }

  openDisk() {
    if (!this.disk) return;
    const { name, path, data, version } = this.disk;
    try {
      const { text, encoding } = decode(fromBase64(data ?? ""));
      this.open({ name, file: path, text, encoding }, text, version);
    } catch (error) {
      this.error = `${name}: ${messageOf(error)}`;
      this.state.changed();
    }
  }

  /** @param {Stored} stored */
  restore(stored) {
    this.open(stored.now, stored.now.origin.kept, stored.now.origin.version);
    this.storage.adopt(stored);
  }

  /** @param {string} [over] a version on disk that the user has agreed to replace */
  save(over) {
    this.#turns = this.#turns.then(() => this.#save(over)).catch((error) => { this.error = `Not saved: ${messageOf(error)}`; })
      .finally(() => this.state.changed());
  }

  /** @param {string} [over] */
  async #save(over) {
    const { state } = this;
    if (!(await state.drained())) throw new Error(state.error);
    if (!this.disk || !this.inPlace) return;
    const { now } = state;
    const file = { ...this.disk, data: toBase64(encode(now)), version: over ?? now.origin.version };
    const { version } = await post("builder/file", file);
    if (version) {
      [this.disk, this.error, now.origin.version, now.origin.kept] = [{ ...file, version }, "", version, now.text];
    } else {
      await this.#read();
      dialogOf("conflict")?.showModal();
    }
  }

  /** Needs no server, so that a draft can always be taken out. */
  async download() {
    await this.state.drained();
    const { now } = this.state;
    download(now.name, encode(now));
    if (!this.inPlace) now.origin.kept = now.text;
    this.state.changed();
  }

  conflictDialog() {
    const { name, version } = this.disk ?? {};
    const closing = (/** @type {() => void} */ act) => () => { dialogOf("conflict").close(); act(); };
    return dialog("conflict", version ? `${name} has changed on disk` : `${name} is no longer on disk`, closing(() => this.save(version)),
      html`<p>Nothing has been saved. ${version ? "If you load the file, Undo brings your draft back." : ""}</p>`,
      html`${button("Load the file", closing(() => this.openDisk()), { disabled: !version })}<button class="button danger">${version ? "Overwrite it" : "Write it again"}</button>`);
  }
}
