// A diff from the server, as files that fold. However large it is, only a part is on the page.

import { count, number, sentence } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { when } from "../lib/view.js";
import { button, iconButton, notice, typing } from "../lib/widgets.js";
import { guard, html, repeat } from "../third_party/lit.js";
import { lineView, linesOf } from "./patch.js";
import { visible } from "./text.js";

/** @import { RunState } from "./state.js" */

/** How many more files, and lines of a file, each press of a button shows. */
const [filesAtOnce, linesAtOnce] = [100, 500];
/** Files start unfolded until they have this many lines together. */
const linesUnfolded = 1000;
/** The most files that a notice names, and that a diff has without a filter. */
const fewFiles = 20;

export class DiffView {
  /** Whether the latest view had the diff. */
  loaded = false;
  #filter = "";
  #filesShown = filesAtOnce;
  /** @type {Map<string, number>} how many lines a person has asked to see of a file */
  #linesShown = new Map();
  #state;
  #draw;

  /**
   * @param {RunState} state
   * @param {string} query says which diff it is
   * @param {() => void} draw
   */
  constructor(state, query, draw) {
    this.#state = state;
    this.query = query;
    this.#draw = draw;
  }

  /** @param {number} [version] the diff is fetched again when this changes */
  view(version) {
    /** @type {{value?: Diff, error?: string}} */
    const { value: diff, error } = this.#state.fetcher.get(`diff?${this.query}`, version);
    this.loaded = Boolean(diff);
    const loading = !diff && !error;
    return html`<div class="diff" aria-busy=${loading}>${[
      when(loading, () => html`<p class="muted">Loading the changes…</p>`),
      when(diff?.push, push),
      when(diff?.files, (files) => this.#files(files, diff?.unlisted)),
      when(diff && !diff.files && !diff.omissions, () => html`<p class="muted">No file has changed.</p>`),
      diff?.omissions?.map(omission),
      notice(error && `The changes cannot be shown: ${error}`, "Waiting"),
    ]}</div>`;
  }

  /** @param {FileDiff[]} files */
  #files(files, unlisted = 0) {
    const sum = (/** @type {"added" | "deleted"} */ side) => files.reduce((total, file) => total + (file[side] ?? 0), 0);
    const matching = files.filter(({ path }) => path.toLowerCase().includes(this.#filter.toLowerCase()));
    const filter = typing((text) => { this.#filter = text; this.#draw(); });
    const save = () => this.#state.fetcher.save(`patch?${this.query}`, `${this.#state.run?.name}.patch`);
    let room = linesUnfolded;
    const shown = matching.slice(0, this.#filesShown).map((file) => {
      const length = room > 0 ? Math.min(linesOf(file).length, linesAtOnce) : 0;
      room -= length;
      return { file, length: this.#linesShown.get(file.path) ?? length };
    });
    return html`
      <div class="diff-box">
        <div class="diff-head"><strong>${count(files.length + unlisted, "file")} changed</strong>${lineCounts(sum("added"), sum("deleted"))}${
          when(files.length > fewFiles, () => html`<input type="search" placeholder="Filter files" aria-label="Filter files" .value=${this.#filter} @input=${filter}>`)}${
          iconButton("download", "Download as a patch", save)}</div>
        <div class="diff-files" tabindex="0">
          ${repeat(shown, ({ file }) => file.path, ({ file, length }) => guard([file, length], () => this.#file(file, length)))}
          ${when(!matching.length, () => html`<p class="diff-more">No file matches.</p>`)}
          ${this.#more(matching.length - shown.length, "file", () => { this.#filesShown += filesAtOnce; })}
        </div>
      </div>`;
  }

  /**
   * @param {FileDiff} file
   * @param {number} shown how many of its lines
   */
  #file(file, shown) {
    const lines = shown ? linesOf(file) : [];
    const show = (/** @type {number} */ length) => { this.#linesShown.set(file.path, length); this.#draw(); };
    const notes = [file.status, file.tooLarge ? "too large" : file.binary && "binary"].filter(Boolean);
    return html`
      <section class="diff-file">
        <button type="button" aria-expanded=${shown > 0} @click=${() => show(shown ? 0 : linesAtOnce)}>${icon("right")}<span class="diff-path">${
          visible(file.path)}</span>${notes.map((note) => html`<span class="tag">${note}</span>`)}${lineCounts(file.added, file.deleted)}</button>
        ${lines.slice(0, shown).map(lineView)}
        ${this.#more(lines.length - shown, "line", () => show(shown + linesAtOnce))}
      </section>`;
  }

  /**
   * @param {number} hidden
   * @param {string} unit
   * @param {() => void} reveal
   */
  #more(hidden, unit, reveal) {
    return when(hidden > 0, () => html`<p class="diff-more">${count(hidden, `more ${unit}`)}${button("Show more", () => { reveal(); this.#draw(); })}</p>`);
  }
}

const lineCounts = (added = 0, deleted = 0) =>
  html`<span class="line-counts">${when(added, () => html`<ins>+${number(added)}</ins>`)}${when(deleted, () => html`<del>−${number(deleted)}</del>`)}</span>`;

/** @param {Push} push */
function push({ remote, branch, commits = [] }) {
  /** @type {(term: string, value: unknown) => unknown} */
  const fact = (term, value) => html`<dt>${term}</dt><dd>${value}</dd>`;
  const commit = (/** @type {Commit} */ { id, subject, author }) =>
    html`<li><code title=${id ?? ""}>${visible(id?.slice(0, 10) ?? "new")}</code> <bdi>${visible(subject)}</bdi> <small>${visible(author ?? "")}</small></li>`;
  return html`<dl class="push">${[
    fact("Remote", html`<code>${visible(remote)}</code>`),
    fact("Branch", html`<code>${visible(branch)}</code>`),
    fact(count(commits.length, "commit"), html`<ol>${commits.map(commit)}</ol>`),
  ]}</dl>`;
}

/** @param {Omission} omission */
function omission({ text, files = [] }) {
  const names = files.slice(0, fewFiles).map((path) => html`<li><code>${visible(path)}</code></li>`);
  const others = when(files.length > fewFiles, () => html`<li>and ${number(files.length - fewFiles)} more</li>`);
  return html`<div class="notice" data-phase="Waiting" role="status">${icon("warning")}<div>${visible(sentence(text))}${files.length ? ":" : "."}<ul>${names}${others}</ul></div></div>`;
}
