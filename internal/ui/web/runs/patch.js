// The lines of one file's patch. They are untrusted, so nothing in them stays invisible.

import { diffWordsWithSpace } from "../third_party/diff.js";
import { html } from "../third_party/lit.js";
import { visible } from "./text.js";

/** @typedef {{kind: string, text: string, number?: number, counterpart?: Line}} Line */

/** Changed words are marked in lines up to this length, if they take no more than so many edits. */
const [longestCompared, mostEdits] = [500, 16];

/** The header lines that say no more than the file's own heading does. */
const redundant = /^(diff --git |index |--- |\+\+\+ |(new|deleted) file mode 100644$|Binary files )/;

/** @type {WeakMap<FileDiff, Line[]>} */
const parsed = new WeakMap();

/** @param {FileDiff} file */
export function linesOf(file) {
  if (!parsed.has(file)) parsed.set(file, parse(file));
  return parsed.get(file) ?? [];
}

/** @param {FileDiff} file */
function parse({ text: patch = "", tooLarge }) {
  /** @type {Line[]} */
  const lines = [];
  let [part, before, after] = ["header", 0, 0];
  for (const text of patch.split("\n")) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (text.startsWith("diff --git ")) part = "header";
    if (!text || part === "binary") continue;
    if (hunk) {
      [part, before, after] = ["hunk", Number(hunk[1]), Number(hunk[2])];
      lines.push({ kind: "meta", text });
    } else if (part === "header" && text === "GIT binary patch") {
      part = "binary";
      lines.push({ kind: "unseen", text: "The contents are not text, and are not shown." });
    } else if (part === "header" || text[0] === "\\") {
      if (!redundant.test(text)) lines.push({ kind: "meta", text });
    } else if (text[0] === "-") {
      lines.push({ kind: "removed", text, number: before++ });
    } else {
      if (text[0] !== "+") before++;
      lines.push({ kind: text[0] === "+" ? "added" : "same", text, number: after++ });
    }
  }
  if (tooLarge) lines.push({ kind: "unseen", text: "The change was too large to store." });
  pairUp(lines);
  return lines;
}

/**
 * Where lines are replaced by as many, each is likely an edit of its counterpart.
 * @param {Line[]} lines
 */
function pairUp(lines) {
  const kinds = lines.map(({ kind }) => ({ removed: "-", added: "+" })[kind] ?? " ").join("");
  for (const { index, 1: removed, 2: added } of kinds.matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== added.length) continue;
    for (let i = index; i < index + removed.length; i++) {
      [lines[i].counterpart, lines[i + removed.length].counterpart] = [lines[i + removed.length], lines[i]];
    }
  }
}

/** @param {Line} line */
function withChangedWords({ kind, text, counterpart }) {
  if (!counterpart || Math.max(text.length, counterpart.text.length) > longestCompared) return visible(text);
  const [before, after] = kind === "added" ? [counterpart.text, text] : [text, counterpart.text];
  const parts = diffWordsWithSpace(before.slice(1), after.slice(1), { maxEditLength: mostEdits })?.filter((part) => !(kind === "added" ? part.removed : part.added));
  // The marks must never change what a reviewer reads.
  if (parts?.map(({ value }) => value).join("") !== text.slice(1)) return visible(text);
  return [text[0], parts.map(({ value, added, removed }) => (added || removed ? html`<span class="changed">${visible(value)}</span>` : visible(value)))];
}

/**
 * A long line wraps beside its number, so that no part of it is out of sight or passes for another line.
 * @param {Line} line
 */
export const lineView = (line) =>
  html`<div class="diff-line ${line.kind}"><span class="line-number">${line.number}</span><span class="line-text">${withChangedWords(line)}</span></div>`;
