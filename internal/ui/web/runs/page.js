// One run: its state, its diagram or timeline, and the step that is looked at.

import { repeat } from "../lib/api.js";
import { tag } from "../lib/diagram.js";
import { cost, count, dollars, elapsed, fromNow, isFinal, number, short } from "../lib/format.js";
import { onParams, param, setParams } from "../lib/router.js";
import { drawer, when } from "../lib/view.js";
import { badge, button, choices, empty, meter, notice, stat, toneOf } from "../lib/widgets.js";
import { html } from "../third_party/lit.js";
import { chosen, failure, reveal } from "./choice.js";
import { Controls } from "./controls.js";
import { runDiagram } from "./diagram.js";
import { Inspector } from "./inspector.js";
import { addressOf, placeOf } from "./address.js";
import { RunState } from "./state.js";
import { visible } from "./text.js";
import { keepRowInSight, timeline } from "./timeline.js";
import { Waits } from "./waits.js";

/** The reasons that are warnings about a step that went on. */
const warnings = ["Unapproved", "FellBack", "ArtifactsMissing"];

/** @type {Page} */
export function runPage(root, signal, [namespace, name]) {
  const draw = drawer(root, view, drawn);
  const state = new RunState(`run/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`, signal, draw);
  const controls = new Controls(state, draw);
  const waits = new Waits(state, controls, draw);
  const inspector = new Inspector(state, draw);
  /** The choice that was last scrolled to. */
  let inSight = "";
  onParams(signal, draw);
  addEventListener("resize", draw, { signal });
  repeat(1000, signal, async () => {
    draw(); // The clocks go on when nothing happens.
    return state.gone || (state.run && isFinal(state.run.status.phase));
  });

  function view() {
    const { run } = state;
    if (!run) return state.connectionError ? notice(state.connectionError) : empty("Loading…");
    const mode = param("view") === "Timeline" ? "Timeline" : "Diagram";
    const choice = chosen(state);
    const showChanges = () => { setParams({ tab: "Diff" }); reveal({ step: "" }); };
    return html`
      <div class="heading">
        <div>
          <div class="title"><h1>${run.name}</h1><span role="status">${phaseBadge(state, run.status)}</span>${archived(run.status)}</div>
          ${origin(run, run.event ?? state.program?.event)}
        </div>
        ${controls.buttons(run)}
      </div>
      <div class="notices">${notice(controls.error)}${notices(state, run)}</div>
      <div class="waits">${waits.view(run.status)}</div>
      ${figures(run.status, state.halted)}
      <div class="split">
        <section class="card canvas" aria-label=${mode}>
          <div class="card-head">
            ${choices("View", ["Diagram", "Timeline"], mode, (view) => setParams({ view }))}
            ${when(!state.denied.read, () => button("All changes", showChanges, { class: "quiet" }))}
          </div>
          ${mode === "Diagram" ? runDiagram(state, choice) : timeline(state, choice, draw)}
        </section>
        ${inspector.view(run.status, choice)}
      </div>
      ${controls.dialogs(run)}`;
  }

  function drawn() {
    state.fetcher.sweep();
    const { step, attempt } = chosen(state);
    const now = [param("view"), step, attempt?.id, Boolean(state.program)].join();
    if (now === inSight) return;
    inSight = now;
    if (attempt) keepRowInSight(state.attempts.indexOf(attempt));
    queueMicrotask(keepBoxInSight); // The diagram is arranged first.
  }
}

/** Scrolls the diagram, and never the page, to the chosen step. */
function keepBoxInSight() {
  const [frame, box] = [".diagram", ".diagram .chosen > .node-head"].map((selector) => document.querySelector(selector));
  if (!frame || !box) return;
  const [outer, inner] = [frame.getBoundingClientRect(), box.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) frame.scrollTop += inner.top - outer.top - outer.height / 3;
  if (inner.left < outer.left || inner.right > outer.right) frame.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
}

/**
 * @param {RunState} state
 * @param {RunStatus} status
 */
function phaseBadge(state, { phase, reason = "" }) {
  if (state.gone) return badge("Cancelled", "Deleted");
  return phase === "Waiting" && ["Interrupted", "Suspended", "Restored"].includes(reason) ? badge(phase, reason) : badge(phase);
}

/** @param {RunStatus} status */
const archived = ({ records }) => when(records?.archived && records.removed, () => tag("note", "archived", "Its results are read from the archive"));

/**
 * @param {Run} run
 * @param {Run["event"]} event
 */
function origin(run, event) {
  const { workflow, created, startedBy, resumedFrom } = run;
  return html`
    <p class="muted">${workflow} · ${placeOf(run)} · created ${fromNow(created)}${when(startedBy, (name) => ` by ${name}`)}${
      when(resumedFrom, (name) => html` · resumes <a href=${addressOf({ ...run, name })}>${name}</a>`)}</p>
    ${when(event, ({ text, title, url }) => html`<p class="event muted">Started by ${
      url ? html`<a href=${url} target="_blank" rel="noopener noreferrer">${visible(text)}</a>` : visible(text)}${
      when(title, (words) => html`: <bdi>${visible(words)}</bdi>`)}</p>`)}`;
}

/**
 * @param {RunState} state
 * @param {Run} run
 */
function notices(state, run) {
  const { phase, message, waits, steps = [] } = run.status;
  if (state.gone) return notice("This run has been deleted. The page shows what was last known of it.", "Waiting");
  const showFailure = button("Show the failure", () => { setParams({ tab: "" }); reveal(failure(state)); }, { class: "link" });
  return [
    notice(state.connectionError, "Waiting"), notice(state.notice, "Waiting"), notice(state.fetcher.downloadError),
    state.fileNotices.map((text) => notice(text, "Pending")),
    when(phase === "Failed" && message, (text) => notice(html`${text} ${when(failure(state).step, () => showFailure)}`)),
    when(state.ending.successor, (name) => notice(html`This run was resumed as <a href=${addressOf({ ...run, name })}>${name}</a>.`, "Pending")),
    // The message of a run that has failed says why already.
    [...state.remarks.values()].filter(({ failed }) => !failed || phase !== "Failed").map(({ text, failed }) => notice(text, failed ? "Failed" : "Pending")),
    steps.filter(({ reason = "" }) => warnings.includes(reason)).map((step) => notice(`Step '${step.name}': ${step.message}`, "Waiting")),
    when((phase === "Pending" || phase === "Waiting") && !waits?.length, () => notice(message, "Pending")),
  ];
}

/**
 * @param {RunStatus} status
 * @param {boolean} halted
 */
function figures({ spend = {}, progress, startedAt, finishedAt }, halted) {
  const { usd, tokens } = spend.limit ?? {};
  return html`<dl class="card stats">${[
    stat(spend.scripted ? "Spend (scripted)" : "Spend", cost(spend), usd !== undefined && `of ${dollars(usd)}`, against(spend.usd, usd)),
    stat("Tokens", short(spend.tokens), tokens !== undefined && `of ${short(tokens)}`, against(spend.tokens, tokens)),
    stat("Time", halted ? "–" : elapsed(startedAt, finishedAt), progress && `${progress} steps`),
    stat("Model calls", number(spend.calls), `and ${count(spend.toolCalls ?? 0, "tool call")}`),
  ]}</dl>`;
}

/**
 * @param {number} [used]
 * @param {number} [limit]
 */
function against(used = 0, limit) {
  if (limit === undefined) return null;
  const share = limit ? used / limit : 1;
  return meter(`${Math.round(share * 100)}% of the budget`, [toneOf(share), share]);
}
