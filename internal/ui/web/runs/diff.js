// A diff from the server, as files that fold. However large it is, only a part is on the page.

import { download, get, messageOf, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number, sentence } from "../lib/format.js";
import { icon } from "../lib/dom.js";
import { button, iconButton, notice, typing } from "../lib/dom.js";
import { lineView, linesOf, visible } from "./patch.js";

/** @import { RunState } from "./state.js" */

/** How many more files, and lines of a file, each press of a button shows. */
const [filesAtOnce, linesAtOnce] = [100, 500];
/** Files start unfolded until they have this many lines together. */
const linesUnfolded = 1000;
/** The most files that a notice names, and that a diff has without a filter. */
const fewFiles = 20;

export class DiffView {
  /** @type {Diff | undefined} */
  #diff;
  #error = "";
  #fetching = false;
  /** @type {unknown} that of the latest request */
  #version;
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

  get loading() { return !this.#diff && !this.#error; }

  /** @param {string | number} [version] the diff is fetched again when this changes */
  view(version = "") {
    if (version !== this.#version && !this.#fetching) this.#fetch(version);
    const diff = this.#diff;
    const again = () => { this.#version = undefined; this.#draw(); };
    return h("div.diff", { "aria-busy": String(this.loading) },
      this.loading && h("p.muted", null, "Loading the changes…"),
      diff?.push && push(diff.push),
      diff && (diff.files ? this.#files(diff.files, diff.unlisted) : !diff.omissions && h("p.muted", null, "No file has changed.")),
      diff?.omissions?.map(omission),
      this.#error && [notice(`the changes cannot be shown: ${this.#error}`, "Waiting"), h("p", null, button("Try again", again))]);
  }

  /** @param {unknown} version */
  async #fetch(version) {
    [this.#fetching, this.#version] = [true, version];
    try {
      [this.#diff, this.#error] = [await get(`${this.#state.path}/diff?${this.query}`), ""];
    } catch (error) {
      this.#error = messageOf(error);
    }
    this.#fetching = false;
    this.#draw();
  }

  async #save() {
    try {
      download(`${this.#state.run?.name}.patch`, await (await request(`${this.#state.path}/patch?${this.query}`)).blob());
    } catch (error) {
      this.#error = messageOf(error);
      this.#draw();
    }
  }

  /** @param {FileDiff[]} files */
  #files(files, unlisted = 0) {
    const sum = (/** @type {"added" | "deleted"} */ side) => files.reduce((total, file) => total + (file[side] ?? 0), 0);
    const matching = files.filter(({ path }) => path.toLowerCase().includes(this.#filter.toLowerCase()));
    const hidden = matching.length - this.#filesShown;
    const oninput = typing((text) => { this.#filter = text; this.#draw(); });
    let room = linesUnfolded;
    return h("div.diff-box", null,
      h("div.diff-head", null,
        h("strong", null, `${count(files.length + unlisted, "file")} changed`), lineCounts(sum("added"), sum("deleted")),
        files.length > fewFiles && h("input", { type: "search", placeholder: "Filter files", "aria-label": "Filter files", oninput }),
        iconButton("download", "Download as a patch", () => this.#save())),
      h("div.diff-files", { tabindex: 0 },
        matching.slice(0, this.#filesShown).map((file) => {
          const length = room > 0 ? Math.min(linesOf(file).length, linesAtOnce) : 0;
          room -= length;
          return this.#file(file, this.#linesShown.get(file.path) ?? length);
        }),
        !matching.length && h("p.diff-more", null, "No file matches."),
        hidden > 0 && this.#more(hidden, "file", () => { this.#filesShown += filesAtOnce; })));
  }

  /**
   * @param {FileDiff} file
   * @param {number} shown how many of its lines
   */
  #file(file, shown) {
    const lines = shown ? linesOf(file) : [];
    const show = (/** @type {number} */ length) => { this.#linesShown.set(file.path, length); this.#draw(); };
    return h("section.diff-file", { key: file.path },
      h("button", { type: "button", "aria-expanded": String(shown > 0), onclick: () => show(shown ? 0 : linesAtOnce) },
        icon("right"), h("span.diff-path", null, visible(file.path)),
        [file.status, file.tooLarge ? "too large" : file.binary && "binary"].map((note) => note && h("span.tag", null, note)),
        lineCounts(file.added, file.deleted)),
      lines.slice(0, shown).map(lineView),
      lines.length > shown && this.#more(lines.length - shown, "line", () => show(shown + linesAtOnce)));
  }

  /**
   * @param {number} hidden
   * @param {string} unit
   * @param {() => void} reveal
   */
  #more(hidden, unit, reveal) {
    return h("p.diff-more", null, count(hidden, `more ${unit}`), button("Show more", () => { reveal(); this.#draw(); }));
  }
}

const lineCounts = (added = 0, deleted = 0) =>
  h("span.line-counts", null, added > 0 && h("ins", null, `+${number(added)}`), deleted > 0 && h("del", null, `−${number(deleted)}`));

/** @param {Push} push */
function push({ remote, branch, commits = [] }) {
  const commit = (/** @type {Commit} */ { id, subject, author }) =>
    h("li", null, h("code", { title: id }, visible(id?.slice(0, 10) ?? "new")), " ", h("bdi", null, visible(subject)), " ", author && h("small", null, visible(author)));
  return h("dl.push", null,
    h("dt", null, "Remote"), h("dd", null, h("code", null, visible(remote))),
    h("dt", null, "Branch"), h("dd", null, h("code", null, visible(branch))),
    h("dt", null, count(commits.length, "commit")), h("dd", null, h("ol", null, commits.map(commit))));
}

/** @param {Omission} omission */
function omission({ text, files = [] }) {
  return h("div.notice", { "data-phase": "Waiting", role: "status" }, icon("warning"),
    h("div", null, visible(sentence(text)), files.length ? ":" : ".",
      h("ul", null, files.slice(0, fewFiles).map((path) => h("li", null, h("code", null, visible(path)))),
        files.length > fewFiles && h("li", null, `and ${number(files.length - fewFiles)} more`))));
}
