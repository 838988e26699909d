// The ways to show what a model or a command wrote.

import { Anser } from "../third_party/anser.js";
import { guard, html } from "../third_party/lit.js";

/** Past this many changes of colour, a text is shown without any. */
const mostColours = 5000;

/**
 * Shows a command's colours, and leaves out its other terminal codes. A code cannot hide text.
 * @param {string} text
 * @param {string} [sought] is marked wherever it occurs
 */
const coloured = (text, sought = "") => guard([text, sought], () => {
  if (!text.includes("\x1b")) return marked(text, sought);
  const parts = Anser.ansiToJson(text.replace(otherCodes, ""), { use_classes: true, remove_empty: true });
  if (parts.length > mostColours) return marked(parts.map(({ content }) => content).join(""), sought);
  return parts.map(({ content, fg, decorations }) =>
    html`<span class="${fg?.replace("bright-", "") ?? ""} ${decorations.includes("bold") ? "ansi-bold" : ""}">${marked(content, sought)}</span>`);
});

/** A window's title, a link's address and the choice of a character set, which anser would show. */
const otherCodes = /\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[()][0-9A-B]/g;

/**
 * @param {string} text
 * @param {string} sought
 */
export function marked(text, sought) {
  if (!sought) return text;
  const pattern = new RegExp(`(${sought.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")})`, "iu");
  return text.split(pattern).map((part, i) => (i % 2 ? html`<mark>${part}</mark>` : part));
}

/**
 * @param {string} text
 * @param {string} [sought]
 */
export const verbatim = (text, sought) => html`<pre class="verbatim">${coloured(text, sought)}</pre>`;

const invisible = /((?!\t)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;

/**
 * Shows each character that takes up no room, or reorders its line, as an escape.
 * @param {string} text
 */
export const visible = (text) => text.split(invisible).map((part, i) => (i % 2 ? html`<mark class="escape">${escapeOf(part)}</mark>` : part));

/** @param {string} character */
function escapeOf(character) {
  const code = (character.codePointAt(0) ?? 0).toString(16).padStart(4, "0");
  return character === "\r" ? "\\r" : code.length > 4 ? `\\u{${code}}` : `\\u${code}`;
}
