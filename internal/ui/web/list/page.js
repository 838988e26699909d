// The list of runs.

import { repeat, session } from "../lib/api.js";
import { Fetched } from "../lib/fetched.js";
import { count, number } from "../lib/format.js";
import { onParams, param, setParams } from "../lib/router.js";
import { drawer, when } from "../lib/view.js";
import { button, choices, empty, notice, typing } from "../lib/widgets.js";
import { placeOf } from "../runs/address.js";
import { html, live } from "../third_party/lit.js";
import { Feed } from "./feed.js";
import { cleared, currentFilter, earliestDay, groups, isIn, matches } from "./filter.js";
import { table } from "./table.js";

const pageSize = 100;

/** It outlives the page, so that the list is there at once on coming back from a run. */
const feed = new Feed("runs");

/** @type {Page} */
export function listPage(root, signal) {
  let shown = pageSize;
  let period = "";
  /** @type {Row[] | undefined} the latest first, until something changes */
  let sorted;
  let unfolded = Boolean(param("namespace") || param("workflow") || param("from") || param("to"));
  const draw = drawer(root, view);
  const changed = () => { sorted = undefined; draw(); };
  /** @type {Fetched<Archive>} */
  const archive = new Fetched(signal, changed);

  feed.follow(signal, (event) => {
    // The watch tells of a run that moves to the archive, but not of those that did during a gap.
    if (event?.whole && event.place === "cluster") loadArchive();
    if (!event || event.place) changed(); else draw();
  });
  onParams(signal, () => {
    shown = pageSize;
    if (period !== periodQuery()) loadArchive();
    draw();
  });
  repeat(1000, signal, draw); // The clocks go on when nothing happens.

  function loadArchive() {
    period = periodQuery();
    archive.load(`archive?${period}`);
  }

  function view() {
    const all = (sorted ??= latestFirst([...(archive.value?.rows ?? []), ...feed.rows]));
    const filter = currentFilter();
    const found = all.filter((row) => matches(filter, row));
    const within = (/** @type {string} */ group) => found.filter((row) => isIn(group, row));
    const rows = within(filter.group);
    return html`
      <div class="heading"><h1>Runs</h1></div>
      <div class="filters ${unfolded ? "unfolded" : ""}" role="search">
        ${choices("Phase", Object.keys(groups), filter.group, (group) => setParams({ phase: group === "All" ? "" : group }),
          (group) => html`<small>${number(within(group).length)}</small>`)}
        <div class="words">
          <input class="search" type="search" placeholder="Name, workflow, person or message" aria-label="Words" .value=${live(param("q"))} @input=${typing((q) => setParams({ q }))}>
          <button type="button" class="button narrow" aria-expanded=${unfolded} @click=${() => { unfolded = !unfolded; draw(); }}>Filters</button>
        </div>
        <div class="further">
          ${picker("namespace", "Namespace", all, (namespace) => placeOf({ namespace }))}
          ${picker("workflow", "Workflow", all, (workflow) => workflow)}
          ${day("from", "Created from")}${day("to", "Created until")}
          ${when(Object.keys(cleared).some(param), () => button("Clear filters", () => setParams(cleared), { class: "quiet" }))}
        </div>
      </div>
      <div class="notices">${[...feed.warnings, !feed.warnings.length && archive.error].map((warning) => notice(warning, "Waiting"))}</div>
      <div class="card">${rows.length ? table(rows.slice(0, shown)) : nothingFound(all)}</div>
      ${when(rows.length > shown, () => button(`Show more of ${count(rows.length, "run")}`, () => { shown += pageSize; draw(); }, { class: "more" }))}
      ${when(archive.value?.more, () => html`<p class="footnote">The archive has earlier runs too. Choose a day under “Created from” to see them.</p>`)}`;
  }

  /** @param {Row[]} all */
  function nothingFound(all) {
    if (feed.loading || archive.loading) return empty("Looking for runs…");
    if (all.length || period) return empty("No run matches", "Try another phase, or fewer filters.");
    if (feed.warnings.length) return empty("No runs could be read");
    return session.user
      ? empty("No runs yet", "Those of the namespaces in which you have a role appear here.")
      : empty("No runs yet", html`Start one with <code>baton run FILE</code>, or <a href="#/builder">build a workflow</a>.`);
  }
}

function periodQuery() {
  const { from, until } = currentFilter();
  return from ? String(new URLSearchParams({ from: from.toISOString(), until: until?.toISOString() ?? "" })) : "";
}

/**
 * Of two rows of one run, the later in the array stays.
 * @param {Row[]} rows
 */
function latestFirst(rows) {
  const unique = [...new Map(rows.map((row) => [row.uid, row])).values()];
  // A creation time has only seconds, so the start decides within one.
  return unique.map((row) => ({ row, at: Date.parse(row.created), started: row.started ? Date.parse(row.started) : Infinity }))
    .sort((a, b) => b.at - a.at || b.started - a.started || (a.row.name < b.row.name ? -1 : 1)).map(({ row }) => row);
}

/**
 * Offers the values that the runs have, and that of the address even if none has it.
 * @param {"namespace" | "workflow"} name
 * @param {string} label
 * @param {Row[]} rows
 * @param {(value: string) => string} title
 */
function picker(name, label, rows, title) {
  const values = [...new Set(["", param(name), ...rows.map((row) => row[name])])].sort();
  return html`<label class="field"><span>${label}</span>
    <select name=${name} @change=${typing((value) => setParams({ [name]: value }))}>
      ${values.map((value) => html`<option value=${value} .selected=${live(value === param(name))}>${value ? title(value) : "All"}</option>`)}
    </select></label>`;
}

/**
 * @param {string} name
 * @param {string} label
 */
const day = (name, label) => html`<label class="field"><span>${label}</span>
  <input type="date" name=${name} min=${earliestDay} max="9999-12-31" .value=${live(param(name))} @input=${typing((value) => setParams({ [name]: value }))}></label>`;
