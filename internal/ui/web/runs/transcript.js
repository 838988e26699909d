// All that an attempt said, called and printed.

import { count, elapsed, number } from "../lib/format.js";
import { param, setParams } from "../lib/router.js";
import { when } from "../lib/view.js";
import { button, empty, iconButton, notice, typing } from "../lib/widgets.js";
import { guard, html, live } from "../third_party/lit.js";
import { marked, verbatim } from "./text.js";

/** @import { RunState } from "./state.js" */

/** @param {() => void} save */
export const onlyTheStart = (save) => html`<p class="cut">Only the start is shown. ${button("Download all of it", save)}</p>`;

/**
 * The server does the search, so that it covers what is too long for the page.
 * @param {RunState} state
 * @param {Attempt} attempt one that has ended
 */
export function transcript(state, attempt) {
  const sought = param("find");
  /** @type {{value?: Transcript, error?: string}} */
  const { value, error } = state.fetcher.get(`transcripts/${attempt.id}?find=${encodeURIComponent(sought)}`);
  const save = () => state.fetcher.save(`transcripts/${attempt.id}/all`, `${state.run?.name}-${attempt.id}-transcript.jsonl`);
  /** @param {Transcript} found */
  const list = ({ entries, cut }) => (entries.length
    ? [html`<ol class="transcript">${guard([entries], () => entries.map((entry) => entryView(entry, attempt, sought)))}</ol>`, when(cut, () => onlyTheStart(save))]
    : empty(sought ? "No line matches" : "Nothing was recorded"));
  return html`
    <div class="find" aria-busy=${!value && !error}>
      <input type="search" placeholder="Search the transcript" aria-label="Search the transcript" .value=${live(sought)} @input=${typing((find) => setParams({ find }))}>
      <small role="status">${when(sought && value, ({ matches = 0, cut }) => `${count(matches, "line")}${cut ? " or more" : ""}`)}</small>
      ${iconButton("download", "Download the transcript", save)}
    </div>
    ${notice(error)}${when(value, list)}`;
}

/**
 * @param {TranscriptEntry} entry
 * @param {Attempt} attempt
 * @param {string} sought
 */
const entryView = (entry, attempt, sought) => html`
  <li class=${entry.failed ? "failed-call" : ""}>
    <p>
      <span class="tool">${marked(title(entry), entry.tool ? sought : "")}</span>
      <small>${entry.recovered ? "from an earlier attempt's checkpoint" : when(entry.at, (at) => elapsed(attempt.started, at))}</small>
    </p>
    ${when(entry.text, (text) => html`<div class="contents">${verbatim(text, sought)}</div>`)}
  </li>`;

/** @param {TranscriptEntry} entry */
function title({ type, tool, failed, omitted }) {
  if (type === "tool_call") return `▸ ${tool}`;
  if (type === "tool_result") return failed ? `✗ ${tool} failed` : `✓ ${tool}`;
  return omitted ? `cut: ${number(omitted)} bytes are left out` : type;
}

/**
 * A model's tool calls.
 * @param {Activity[]} lines
 * @param {Attempt} attempt
 * @param {boolean} running
 */
export function activityList(lines, attempt, running) {
  const calls = lines.filter(({ stream }) => !stream);
  if (!calls.length) return empty(running ? "Working…" : attempt.finished ? "No tool was called" : "This attempt was interrupted");
  return html`<ol class="activity">${calls.map(({ at, tool, detail, error }) => html`
    <li class=${error ? "failed-call" : ""}>
      <small>${elapsed(attempt.started, at)}</small>
      <span class="tool">${error ? `✗ ${tool}` : tool || "note"}</span>
      <span>${detail}${when(error, () => html`<span class="cause">Failed: ${error}</span>`)}</span>
    </li>`)}</ol>`;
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
  return text && html`<div class="printed" role="log" aria-live="off" aria-label="What the command prints" tabindex="0">${verbatim(text)}</div>`;
}
