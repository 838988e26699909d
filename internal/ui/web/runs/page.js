// One run: its state, its diagram or timeline, and the step that is looked at.

import { repeat } from "../lib/api.js";
import { drawer, h } from "../lib/dom.js";
import { cost, count, dollars, elapsed, fromNow, isFinal, number, short } from "../lib/format.js";
import { badge, button, choices, empty, meter, notice, stat, toneOf } from "../lib/dom.js";
import { Controls } from "./controls.js";
import { diagram } from "./diagram.js";
import { Inspector } from "./inspector.js";
import { addressOf, placeOf } from "./list.js";
import { visible } from "./patch.js";
import { RunState } from "./state.js";
import { Timeline } from "./timeline.js";

/** @type {Page} */
export function runPage(root, signal, [namespace, name]) {
  const draw = drawer(root, view);
  const state = new RunState(`run/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`, signal, draw);
  const controls = new Controls(state, draw);
  const inspector = new Inspector(state, draw);
  const timeline = new Timeline(state, inspector, draw);
  let mode = "Diagram";
  addEventListener("resize", draw, { signal });
  repeat(1000, signal, async () => {
    draw(); // The clocks go on when nothing happens.
    return state.run && isFinal(state.run.status.phase);
  });

  function view() {
    const { run } = state;
    if (!run) return state.connectionError ? notice(state.connectionError) : empty("Loading…");
    const { phase, message, waits, steps } = run.status;
    return [
      h("div.heading", null,
        h("div", null, h("div.title", null, h("h1", null, run.name), h("span", { role: "status" }, badge(phase))), origin(run)),
        controls.buttons(run)),
      h("div.notices", null,
        notice(state.connectionError, "Waiting"), notice(state.notice, "Waiting"), notice(controls.error),
        state.fileNotices.map((text) => notice(text, "Pending")),
        phase === "Failed" && notice(message),
        // The message of a run that has failed says why already.
        [...state.remarks.values()].map(({ text, failed }) => (failed ? phase !== "Failed" && notice(text) : notice(text, "Pending"))),
        steps?.filter(({ reason }) => ["Unapproved", "FellBack", "ArtifactsMissing"].includes(reason ?? "")).map((step) => notice(`step '${step.name}': ${step.message}`, "Waiting")),
        (phase === "Pending" || phase === "Waiting") && !waits?.length && notice(message, "Pending")),
      figures(run.status),
      h("div.waits", null, controls.waits(waits)),
      h("div.split", null,
        h("section.card.canvas", { "aria-label": mode },
          h("div.card-head", null, choices("View", ["Diagram", "Timeline"], mode, (chosen) => { mode = chosen; draw(); }),
            button("All changes", () => inspector.showChanges(), { class: "quiet" })),
          mode === "Diagram" ? diagram(state, inspector) : timeline.view(run.status)),
        inspector.view(run.status)),
      controls.dialogs(run),
    ];
  }
}

/** @param {Run} run */
function origin(run) {
  return h("p.muted", null, `${run.workflow} · ${placeOf(run)} · created ${fromNow(run.created)}`,
    run.startedBy && ` by ${run.startedBy}`,
    run.event && [" · ", run.event.url ? h("a", { href: run.event.url, target: "_blank", rel: "noopener noreferrer" }, visible(run.event.text)) : visible(run.event.text)],
    run.resumedFrom && [" · resumes ", h("a", { href: addressOf({ ...run, name: run.resumedFrom }) }, run.resumedFrom)]);
}

/** @param {RunStatus} status */
function figures({ spend = {}, progress, startedAt, finishedAt }) {
  const { usd, tokens } = spend.limit ?? {};
  return h("dl.card.stats", null,
    stat(spend.scripted ? "Spend (scripted)" : "Spend", cost(spend), usd !== undefined && `of ${dollars(usd)}`, against(spend.usd, usd)),
    stat("Tokens", short(spend.tokens), tokens !== undefined && `of ${short(tokens)}`, against(spend.tokens, tokens)),
    stat("Time", elapsed(startedAt, finishedAt), progress && `${progress} steps`),
    stat("Model calls", number(spend.calls), count(spend.toolCalls ?? 0, "tool call")));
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
