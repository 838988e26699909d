// The builder: a diagram, a form for the chosen step and an editor, which are three views of one text.

import { messageOf, session } from "../lib/api.js";
import { fromNow } from "../lib/format.js";
import { arrangeGraphs } from "../lib/graph.js";
import { icon } from "../lib/icons.js";
import { drawer, when } from "../lib/view.js";
import { button, choices, iconButton, notice } from "../lib/widgets.js";
import { html, nothing } from "../third_party/lit.js";
import { Files } from "./files.js";
import { Form } from "./form.js";
import { OpenDialog } from "./open.js";
import { Overview } from "./overview.js";
import { Placing } from "./placing.js";
import { RehearseDialog } from "./rehearse.js";
import { report, verdict } from "./report.js";

/** @import { Editor } from "./editor.js" */

/** @typedef {(part: "diagram" | "form") => void} Focus It waits until the pending changes are made. */

/** A narrow window shows one at a time. */
const panes = /** @type {const} */ (["Diagram", "Form", "Text"]);

/** @type {Promise<Files> | undefined} The draft and its history stay while the user visits other pages. */
let started;

/** @type {Page} */
export async function builderPage(root, signal) {
  const revisited = Boolean(started);
  const [files, { Editor }] = await Promise.all([started ??= Files.start(), import("./editor.js")]);
  if (signal.aborted) return;
  new BuilderPage(root, signal, files, new Editor(files.state, signal));
  if (revisited) files.refresh();
}

class BuilderPage {
  /** @type {typeof panes[number]} */
  #pane = "Diagram";
  /** @type {"diagram" | "form" | undefined} */
  #toFocus;
  /** @type {string | undefined} the step that the diagram was last scrolled to */
  #inView;
  #copied = "";
  #root;
  #files;
  #state;
  #editor;
  #draw;
  #parts;

  /**
   * @param {HTMLElement} root
   * @param {AbortSignal} signal
   * @param {Files} files
   * @param {Editor} editor
   */
  constructor(root, signal, files, editor) {
    const { state } = files;
    this.#root = root;
    this.#files = files;
    this.#state = state;
    this.#editor = editor;
    this.#draw = drawer(root, () => this.#view(), () => this.#drawn());

    /** @type {Focus} */
    const focus = (part) => {
      this.#toFocus = part;
      this.#show(part === "form" ? "Form" : "Diagram");
    };
    const placing = new Placing(state, focus);
    this.#parts = {
      placing,
      overview: new Overview(state, placing, focus),
      form: new Form(state, placing, (line) => this.#goTo(line)),
      open: new OpenDialog(files),
      rehearse: new RehearseDialog(state),
    };

    addEventListener("resize", this.#draw, { signal });
    state.listeners.add(this.#draw);
    signal.addEventListener("abort", () => state.listeners.delete(this.#draw));
    addEventListener("keydown", (event) => this.#key(event), { signal });
    addEventListener("focus", () => files.refresh(), { signal });
    // Whoever clicks or types meanwhile has chosen where to be.
    for (const type of ["pointerdown", "input"]) root.addEventListener(type, () => { this.#toFocus = undefined; });
    this.#draw();
  }

  #view() {
    const state = this.#state;
    const { overview, form, placing, open, rehearse } = this.#parts;
    const busy = !state.settled && !state.error;
    return html`
      ${this.#heading()}
      ${choices("View", panes, this.#pane, (pane) => { this.#show(pane); requestAnimationFrame(() => this.#editor.reveal()); })}
      <div class="panes" data-pane=${this.#pane} aria-busy=${busy}>
        <section class="card" aria-label="Diagram">${overview.view((path) => state.choose(path))}</section>
        <section class="card" aria-label="Form">${form.view()}</section>
        <section class="card" aria-label="Text">
          <div class="card-head"><h2>Text</h2>${button([icon("copy"), this.#copied === state.now.text ? "Copied" : "Copy"], () => this.#copy(), { class: "quiet" })}</div>
          ${this.#editor.element}
        </section>
      </div>
      <div class="report">${this.#fileNotices()}${report(state, (line, column) => this.#goTo(line, column))}</div>
      ${placing.view()}${open.view()}${rehearse.view()}${this.#files.conflictDialog()}`;
  }

  #heading() {
    const [files, state] = [this.#files, this.#state];
    return html`<div class="heading">
      <div class="title">
        <h1 title=${state.now.file || nothing}>${state.now.name}</h1>
        <span id="verdict" role="status">${verdict(state)}</span>
        <small id="saved">${state.unsaved ? "Unsaved changes" : files.inPlace && !files.changedOnDisk ? "Saved" : ""}</small>
      </div>
      <div class="actions">
        ${iconButton("undo", "Undo", () => state.undo(), { disabled: !state.canUndo })}
        ${iconButton("redo", "Redo", () => state.redo(), { disabled: !state.canRedo })}
        ${button([icon("upload"), "Open"], () => this.#parts.open.show())}
        ${when(!session.user, () => button([icon("play"), "Rehearse"], () => this.#parts.rehearse.show()))}
        <button type="button" id="download" class="button ${files.inPlace ? "quiet square" : "primary"}" title="Download" aria-label="Download"
          @click=${() => files.download()}>${icon("download")}${files.inPlace ? nothing : "Download"}</button>
        ${when(files.inPlace, () => button("Save", () => files.save(), { class: "primary" }))}
      </div>
    </div>`;
  }

  #fileNotices() {
    const [files, state] = [this.#files, this.#state];
    return [
      notice(files.error !== state.error && files.error),
      notice(files.storage.failed && "The browser cannot store this draft, so save or download it before you leave."),
      notice(files.changedOnDisk && `${state.now.name} has changed on disk. Saving will ask what to do.`, "Waiting"),
      when(!state.canUndo && !state.canRedo && files.leftBehind, (stored) => notice(html`There is an unsaved draft of ${stored.now.name}, changed ${fromNow(stored.at)}. ${
        html`<button type="button" class="link" @click=${() => files.restore(stored)}>Restore it</button>`}`, "Pending")),
    ];
  }

  #drawn() {
    arrangeGraphs(); // Boxes change their size with the window, and have none while their pane is hidden.
    if (!this.#state.settled) return;
    const chosen = /** @type {HTMLElement | null} */ (this.#root.querySelector("[data-box][aria-pressed=true]"));
    if (this.#inView !== this.#state.now.chosen) chosen?.scrollIntoView({ block: "nearest", inline: "nearest" });
    this.#inView = this.#state.now.chosen;
    if (this.#toFocus === "diagram") chosen?.focus();
    if (this.#toFocus === "form") /** @type {HTMLElement | null} */ (this.#root.querySelector(".form-body :is(input, textarea)"))?.focus();
    this.#toFocus = undefined;
  }

  /** @param {typeof panes[number]} pane */
  #show(pane) {
    this.#pane = pane;
    this.#draw();
  }

  /**
   * @param {number} line
   * @param {number} [column]
   */
  #goTo(line, column) {
    this.#show("Text");
    requestAnimationFrame(() => this.#editor.goTo(line, column));
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const [files, state] = [this.#files, this.#state];
    if (!(event.ctrlKey || event.metaKey) || event.altKey || this.#root.querySelector("dialog[open]")) return;
    // A keyboard for another script has these keys where a US one has them.
    const key = (/^\p{ASCII}/u.test(event.key) ? event.key : event.code.replace("Key", "")).toLowerCase();
    const input = /** @type {HTMLInputElement} */ (event.target);
    // A name is not in the draft before it is entered, so its typing is the browser's to undo.
    const naming = input.name === "name" && input.value !== state.chosen?.name;
    if (key === "s") {
      if (naming) input.blur();
      if (files.inPlace) files.save();
      else files.download();
    } else if (naming) return;
    else if (key === "y" || (key === "z" && event.shiftKey)) state.redo();
    else if (key === "z") state.undo();
    else return;
    event.preventDefault();
  }

  async #copy() {
    await this.#state.drained();
    const { text } = this.#state.now;
    try {
      await navigator.clipboard.writeText(text);
      this.#copied = text;
    } catch (error) {
      this.#files.error = messageOf(error);
    }
    this.#draw();
  }
}
