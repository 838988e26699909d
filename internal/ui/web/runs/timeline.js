// A run's attempts against time. Only the rows in sight are drawn.

import { h } from "../lib/dom.js";
import { duration, elapsed, withItem } from "../lib/format.js";
import { empty, mark } from "../lib/dom.js";

/** @import { Inspector } from "./inspector.js" */
/** @import { RunState } from "./state.js" */

const rowHeight = 30;
const rowsDrawn = 48;

export class Timeline {
  #state;
  #inspector;
  #draw;

  /**
   * @param {RunState} state
   * @param {Inspector} inspector
   * @param {() => void} draw
   */
  constructor(state, inspector, draw) {
    this.#state = state;
    this.#inspector = inspector;
    this.#draw = draw;
  }

  /** @param {RunStatus} status */
  view({ startedAt, finishedAt }) {
    const { attempts } = this.#state;
    if (!attempts.length) return empty("No attempts yet");
    const start = Date.parse(startedAt ?? attempts[0].started);
    const end = finishedAt ? Date.parse(finishedAt) : Date.now();
    const percent = (/** @type {number} */ time) => `${(time / Math.max(end - start, 1)) * 100}%`;
    const first = Math.max(Math.floor((document.getElementById("rows")?.scrollTop ?? 0) / rowHeight) - 8, 0);
    const chosen = this.#inspector.chosen().attempt;

    const row = (/** @type {Attempt} */ attempt, /** @type {number} */ i) => {
      const from = Date.parse(attempt.started);
      const to = attempt.finished ? Date.parse(attempt.finished) : end;
      return h("button.row", {
        type: "button", tabindex: -1, "aria-pressed": String(attempt === chosen), style: { top: `${(first + i) * rowHeight}px`, height: `${rowHeight}px` },
        onclick: () => { this.#inspector.choose(attempt.step, attempt); document.getElementById("rows")?.focus({ preventScroll: true }); },
      },
        h("span.path", { title: withItem(attempt) }, mark(attempt.phase), h("span", null, withItem(attempt), (attempt.try ?? 1) > 1 && ` (try ${attempt.try})`)),
        h("span.track", null, h("span.bar", { "data-phase": attempt.phase, style: { left: percent(from - start), width: percent(to - from) } })),
        h("small", null, elapsed(attempt.started, attempt.finished)));
    };
    return h("div.timeline", null,
      h("div.axis", null, h("span"), h("span.ticks", null, [0, 0.5, 1].map((share) => h("small", null, duration((end - start) * share)))), h("span")),
      h("div.rows", {
        id: "rows", tabindex: 0, role: "group", "aria-label": "Attempts: choose with the arrow keys",
        onscroll: this.#draw, onkeydown: (/** @type {KeyboardEvent} */ event) => this.#move(event),
      }, h("div", { style: { height: `${attempts.length * rowHeight}px` } }, attempts.slice(first, first + rowsDrawn).map(row))));
  }

  /** @param {KeyboardEvent} event */
  #move(event) {
    const { attempts } = this.#state;
    const chosen = this.#inspector.chosen().attempt;
    const at = chosen ? attempts.indexOf(chosen) : -1;
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: attempts.length - 1 }[event.key];
    if (to === undefined || !attempts[to]) return;
    event.preventDefault();
    const rows = /** @type {HTMLElement} */ (event.currentTarget);
    rows.scrollTop = to * rowHeight - rows.clientHeight / 2;
    this.#inspector.choose(attempts[to].step, attempts[to], false);
  }
}
