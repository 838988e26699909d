// The ways to show what a model or a command wrote.

import { h } from "../lib/dom.js";
import { elapsed } from "../lib/format.js";
import { empty } from "../lib/dom.js";

/** @param {string} html from the server's renderer, and from nowhere else */
export const markdown = (html) => h("div.markdown", { key: "markdown", markdown: html });

/** @param {string} text */
export const verbatim = (text) => h("pre.verbatim", null, text);

/**
 * @param {Activity[]} lines
 * @param {Attempt} attempt
 */
export function activityList(lines, attempt) {
  if (!lines.length) return empty(attempt.finished ? "No tool was called" : "Working…");
  return h("ol.activity", null, lines.map(({ at, tool, detail, error }) =>
    h(error ? "li.failed-call" : "li", null,
      h("small", null, elapsed(attempt.started, at)),
      h("span.tool", null, error ? `✗ ${tool}` : tool || "note"),
      h("span", null, detail, error ? h("span.cause", null, `Failed: ${error}`) : null))));
}
