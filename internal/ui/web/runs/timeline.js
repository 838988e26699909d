// A run's attempts against time. Only the rows in sight are drawn.

import { duration, elapsed, withItem } from "../lib/format.js";
import { when } from "../lib/view.js";
import { empty, mark } from "../lib/widgets.js";
import { html } from "../third_party/lit.js";
import { choose, reveal } from "./choice.js";

/** @import { Choice } from "./choice.js" */
/** @import { RunState } from "./state.js" */

const rowHeight = 30;
const rowsDrawn = 48;

const rows = () => document.getElementById("rows");

/**
 * @param {RunState} state
 * @param {Choice} choice
 * @param {() => void} draw
 */
export function timeline(state, choice, draw) {
  const { attempts } = state;
  if (!attempts.length) return empty("No attempts yet");
  const { startedAt = attempts[0].started, finishedAt } = state.run?.status ?? {};
  const start = Date.parse(startedAt);
  const end = finishedAt ? Date.parse(finishedAt) : state.halted ? lastKnown(attempts) : Date.now();
  const percent = (/** @type {number} */ time) => `${(time / Math.max(end - start, 1)) * 100}%`;
  const first = Math.max(Math.floor((rows()?.scrollTop ?? 0) / rowHeight) - 8, 0);

  /** @type {(attempt: Attempt, i: number) => unknown} */
  const row = (attempt, i) => {
    const phase = state.phaseOf(attempt);
    const [from, to] = [Date.parse(attempt.started), attempt.finished ? Date.parse(attempt.finished) : end];
    const click = () => { reveal({ step: attempt.step, attempt }); rows()?.focus({ preventScroll: true }); };
    return html`
      <button type="button" class="row" tabindex="-1" aria-pressed=${attempt === choice.attempt} @click=${click}
          .style=${`top: ${(first + i) * rowHeight}px; height: ${rowHeight}px`}>
        <span class="path" title=${withItem(attempt)}>${mark(phase)}<span>${withItem(attempt)}${when((attempt.try ?? 1) > 1, () => ` (try ${attempt.try})`)}</span></span>
        <span class="track"><span class="bar" data-phase=${phase} .style=${`left: ${percent(from - start)}; width: ${percent(to - from)}`}></span></span>
        <small>${phase === "Waiting" ? "–" : elapsed(attempt.started, attempt.finished)}</small>
      </button>`;
  };

  /** @param {KeyboardEvent} event */
  function move(event) {
    const at = choice.attempt ? attempts.indexOf(choice.attempt) : -1;
    const attempt = attempts[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: attempts.length - 1 }[event.key] ?? -1];
    if (!attempt) return;
    event.preventDefault();
    choice = { step: attempt.step, attempt }; // Another key may come before the next drawing.
    choose(choice);
  }

  return html`
    <div class="timeline">
      <div class="axis"><span></span><span class="ticks">${[0, 0.5, 1].map((share) => html`<small>${duration((end - start) * share)}</small>`)}</span></div>
      <div class="rows" id="rows" tabindex="0" role="group" aria-label="Attempts: choose with the arrow keys" @scroll=${draw} @keydown=${move}>
        <div .style=${`height: ${attempts.length * rowHeight}px`}>${attempts.slice(first, first + rowsDrawn).map(row)}</div>
      </div>
    </div>`;
}

/** @param {Attempt[]} attempts */
const lastKnown = (attempts) => attempts.reduce((last, { started, finished }) => Math.max(last, Date.parse(finished ?? started)), 0);

/** @param {number} index */
export function keepRowInSight(index) {
  const frame = rows();
  const top = index * rowHeight;
  if (frame && (top < frame.scrollTop || top + rowHeight > frame.scrollTop + frame.clientHeight)) frame.scrollTop = top - frame.clientHeight / 2;
}
