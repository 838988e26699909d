// The list of runs.

import { PolledList } from "../lib/api.js";
import { drawer, h } from "../lib/dom.js";
import { cost, elapsed, fromNow, number } from "../lib/format.js";
import { badge, button, choices, empty, meter, notice, typing } from "../lib/dom.js";

const pageSize = 100;

/** @type {Record<string, Phase[] | null>} */
const groups = { All: null, Running: ["Pending", "Running"], Waiting: ["Waiting"], Succeeded: ["Succeeded"], Failed: ["Failed", "Cancelled"] };

/** The filter is still there on coming back from a run. */
const filter = { group: "All", text: "" };

/** @param {Pick<Run, "namespace" | "name">} run */
export const addressOf = (run) => `#/runs/${run.namespace}/${run.name}`;

/** @param {Run} run */
export const placeOf = (run) => (run.namespace === "-" ? "local" : run.namespace);

/** @type {Page} */
export function listPage(root, signal) {
  let shown = pageSize;
  const draw = drawer(root, view);
  /** @type {PolledList<Run>} */
  const runs = new PolledList((place) => `runs/${place}`, 2000, signal, draw);
  draw();

  /** @param {Partial<typeof filter>} change */
  function narrow(change) {
    Object.assign(filter, change);
    shown = pageSize;
    draw();
  }

  function view() {
    const words = filter.text.toLowerCase().split(/\s+/);
    const found = runs.items.filter((run) => words.every((word) => `${run.name} ${run.workflow} ${placeOf(run)}`.includes(word)));
    const within = (/** @type {string} */ group) => found.filter((run) => groups[group]?.includes(run.status.phase) ?? true);
    const rows = within(filter.group).sort((a, b) => Date.parse(b.created) - Date.parse(a.created) || a.name.localeCompare(b.name));
    return [
      h("div.heading", null, h("h1", null, "Runs")),
      h("div.toolbar", null,
        choices("Phase", Object.keys(groups), filter.group, (group) => narrow({ group }), (group) => h("small", null, number(within(group).length))),
        h("input.search", { type: "search", placeholder: "Filter by name, workflow or namespace", "aria-label": "Filter", value: filter.text, oninput: typing((text) => narrow({ text })) })),
      h("div.notices", null, runs.warnings.map((warning) => notice(warning, "Waiting"))),
      h("div.card", null, rows.length ? table(rows.slice(0, shown)) : nothing()),
      rows.length > shown && button(`Show more of ${number(rows.length)}`, () => { shown += pageSize; draw(); }, { class: "more" }),
    ];
  }

  function nothing() {
    if (runs.items.length) return empty("No run matches", "Try another phase, or fewer words.");
    if (runs.loading) return empty("Looking for runs…");
    return empty("No runs yet", "Start one with ", h("code", null, "baton run FILE"), ", or ", h("a", { href: "#/builder" }, "build a workflow"), ".");
  }
}

/** @param {Run[]} runs */
function table(runs) {
  return h("table.table.run-list", null,
    h("thead", null, h("tr", null,
      h("th", null, "Run"), h("th", null, "Phase"), h("th.wide", null, "Steps"), h("th.wide", null, "Where"),
      h("th.number", null, "Cost"), h("th.number.wide", null, "Time"), h("th.number.wide", null, "Created"))),
    h("tbody", null, runs.map(row)));
}

/** @param {Run} run */
function row(run) {
  const { phase, message, progress = "", spend, startedAt, finishedAt } = run.status;
  const [done, all] = progress.split("/").map(Number);
  return h("tr", { key: addressOf(run) },
    h("td.name", null, h("a", { href: addressOf(run) }, run.name), h("small", null, phase !== "Succeeded" && message ? message : run.workflow)),
    h("td", null, badge(phase)),
    h("td.wide", null, progress && h("span.progress", null, meter(`${progress} steps`, [phase, done / all]), progress)),
    h("td.wide.muted", null, placeOf(run)),
    h("td.number", null, cost(spend), spend?.scripted && h("small", null, " scripted")),
    h("td.number.wide.muted", null, elapsed(startedAt, finishedAt)),
    h("td.number.wide.muted", { title: new Date(run.created).toLocaleString() }, fromNow(run.created)));
}
