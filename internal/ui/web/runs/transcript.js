// All that an attempt said, called and printed.

import { h } from "../lib/dom.js";
import { elapsed, number } from "../lib/format.js";
import { empty } from "../lib/dom.js";
import { verbatim } from "./result.js";

/** @param {TranscriptEntry} entry */
function title({ type, tool, failed, omitted }) {
  if (type === "tool_call") return `▸ ${tool}`;
  if (type === "tool_result") return failed ? `✗ ${tool} failed` : `✓ ${tool}`;
  return omitted ? `cut: ${number(omitted)} bytes are left out` : type;
}

/**
 * @param {TranscriptEntry[]} entries
 * @param {Attempt} attempt
 */
export function transcriptList(entries, attempt) {
  if (!entries.length) return empty("Nothing was recorded");
  return h("ol.transcript", null, entries.map((entry) =>
    h(entry.failed ? "li.failed-call" : "li", null,
      h("p", null,
        h("span.tool", null, title(entry)),
        h("small", null, entry.recovered ? "from an earlier attempt's checkpoint" : entry.at && elapsed(attempt.started, entry.at))),
      entry.text && h("div.contents", { tabindex: 0 }, verbatim(entry.text)))));
}

/**
 * The latest lines of a command, with a mark where others were left out.
 * @param {Activity[]} lines
 */
export function printedLines(lines) {
  const text = lines.map(({ n, stream, detail }, i) => {
    const gap = n - (lines[i - 1]?.n ?? 0) > 1 ? "…\n" : "";
    return stream ? `${gap}${detail ?? ""}\n` : "";
  }).join("");
  return text && h("div.printed", { role: "log", "aria-live": "off", "aria-label": "What the command prints", tabindex: 0 }, verbatim(text));
}
