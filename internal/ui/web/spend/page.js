// What runs have cost, and how much room the quotas leave.

import { places, repeat } from "../lib/api.js";
import { Fetched } from "../lib/fetched.js";
import { cost, number, short } from "../lib/format.js";
import { onParams, param, setParams } from "../lib/router.js";
import { drawer, when } from "../lib/view.js";
import { choices, empty, notice, stat } from "../lib/widgets.js";
import { html } from "../third_party/lit.js";
import { chart, dayName, ranking, sum } from "./charts.js";
import { quotaCards } from "./quotas.js";

const spans = [7, 30, 90];
/** Sums have no watch, and each reads all the runs of its place. */
const refresh = 60_000;

/** @type {Page} */
export function spendPage(root, signal) {
  const draw = drawer(root, view);
  /** @type {Fetched<List<CostRow>>[]} */
  const costs = places.map(() => new Fetched(signal, draw));
  /** @type {Fetched<List<Quota>>[]} */
  const quotas = places.map(() => new Fetched(signal, draw));
  repeat(refresh, signal, () => places.forEach((place, i) => {
    if (!costs[i].loading) costs[i].load(`spend/${place}?since=${daysBack(Math.max(...spans))[0].toISOString()}`);
    if (!quotas[i].loading) quotas[i].load(`quotas/${place}`);
  }));
  onParams(signal, draw);
  draw();

  function view() {
    const days = daysBack(spans.find((span) => span === Number(param("days"))) ?? 30);
    const known = costs.flatMap(({ value }) => value?.items ?? []);
    const inPeriod = known.filter((row) => new Date(row.day) >= days[0]);
    const scripted = param("models") ? param("models") === "Scripted" : inPeriod.length > 0 && inPeriod.every((row) => row.scripted);
    const rows = inPeriod.filter((row) => Boolean(row.scripted) === scripted);
    const warnings = new Set([...costs, ...quotas].flatMap(({ value, error }) => (error ? [error] : value?.warnings ?? [])));
    const total = sum(rows);
    return html`
      <div class="heading">
        <div><h1>Spend</h1><p class="muted period">From ${dayName(days[0])}, 00:00 UTC, until now</p></div>
        <div class="actions">
          ${when(scripted || known.some((row) => row.scripted), () => choices("Models", ["Real", "Scripted"], scripted ? "Scripted" : "Real", (models) => setParams({ models })))}
          ${choices("Period", spans.map((span) => `${span} days`), `${days.length} days`, (chosen) => setParams({ days: parseInt(chosen) }))}
        </div>
      </div>
      <div class="notices">${[...warnings].map((warning) => notice(warning, "Waiting"))}${notice(scripted && "These are rehearsals with scripted models. No money was spent on them.", "Pending")}</div>
      <dl class="card stats">
        ${stat("Total", cost(total))}${stat("Workflows", number(new Set(rows.map((row) => row.workflow)).size))}
        ${stat("Model calls", number(total.calls))}${stat("Tokens", short(total.tokens))}
      </dl>
      ${quotaCards(quotas.flatMap(({ value }) => value?.items ?? []))}
      ${rows.length ? breakdown(days, rows) : html`<div class="card">${nothingSpent(scripted, inPeriod)}</div>`}
      <p class="footnote">A period is whole days, of which today is the last. A run counts on the day it started, in UTC, also after it is deleted.</p>`;
  }

  /**
   * @param {boolean} scripted
   * @param {CostRow[]} others are those of the other kind of model
   */
  function nothingSpent(scripted, others) {
    if (costs.some(({ value }) => !value)) return empty(costs.some(({ error }) => error) ? "Not all spend could be read" : "Adding up…");
    if (!scripted) return empty("No money was spent", "No run of this period has called a real model.");
    return empty("No rehearsals", "No run of this period has called a scripted model.", when(others.length, () => ` Real models cost ${cost(sum(others))}.`));
  }
}

/**
 * @param {Date[]} days
 * @param {CostRow[]} rows
 */
function breakdown(days, rows) {
  const namespaces = Map.groupBy(rows, (row) => row.namespace);
  return html`${chart(days, rows)}<div class="pair">
    ${when(namespaces.size > 1, () => ranking("Namespace", namespaces))}
    ${ranking("Workflow", Map.groupBy(rows, (row) => row.workflow))}${ranking("Model", Map.groupBy(rows, (row) => row.model))}
  </div>`;
}

/**
 * The midnights of the last days in UTC, oldest first.
 * @param {number} length
 */
function daysBack(length) {
  const now = new Date();
  return Array.from({ length }, (_, i) => new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth(), now.getUTCDate() - length + 1 + i)));
}
