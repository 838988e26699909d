// Spend by day, and by whatever else it is grouped by.

import { cost, dollars, short } from "../lib/format.js";
import { when } from "../lib/view.js";
import { meter } from "../lib/widgets.js";
import { html } from "../third_party/lit.js";

/** @param {Usage[]} [rows] */
export function sum(rows = []) {
  const add = (/** @type {"usd" | "tokens" | "calls"} */ field) => rows.reduce((total, row) => total + (row[field] ?? 0), 0);
  return { usd: add("usd"), tokens: add("tokens"), calls: add("calls"), unpriced: rows.some((row) => row.unpriced), estimated: rows.some((row) => row.estimated) };
}

/** @param {Date} day */
export const dayName = (day) => day.toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });

/**
 * @param {Date[]} days
 * @param {CostRow[]} rows
 */
export function chart(days, rows) {
  const byDay = Map.groupBy(rows, (row) => row.day);
  const totals = days.map((day) => sum(byDay.get(day.toISOString().slice(0, 10))));
  const most = Math.max(...totals.map(({ usd }) => usd)) || 1;
  const unit = 10 ** Math.floor(Math.log10(most));
  const top = Math.ceil(most / unit) * unit;
  const columns = totals.map((total, i) => {
    const label = `${dayName(days[i])}: ${cost(total)}`;
    return html`<div role="img" aria-label=${label} title=${label}>${when(total.usd, (usd) => html`<span .style=${`height: ${(usd / top) * 100}%`}></span>`)}</div>`;
  });
  return html`<section class="card">
    <div class="card-head"><h2>By day</h2></div>
    <div class="chart">
      <div class="scale">${[top, top / 2, 0].map((usd) => html`<small>${dollars(usd)}</small>`)}</div>
      <div class="columns">${columns}</div>
      <div class="dates">${[0, Math.floor(days.length / 2), days.length - 1].map((i) => html`<small>${dayName(days[i])}</small>`)}</div>
    </div>
  </section>`;
}

/**
 * @param {string} title
 * @param {Map<string, CostRow[]>} groups
 */
export function ranking(title, groups) {
  const rows = [...groups].map(([name, group]) => ({ name, ...sum(group) })).sort((a, b) => b.usd - a.usd || b.tokens - a.tokens);
  return html`<section class="card"><table class="table ranking">
    <thead><tr><th>${title}</th><th class="number">Tokens</th><th class="number">Cost</th></tr></thead>
    <tbody>${rows.map((row) => html`<tr>
      <td class="name"><span>${row.name}</span>${meter(cost(row), ["Running", row.usd / rows[0].usd])}</td>
      <td class="number muted">${short(row.tokens)}</td><td class="number">${cost(row)}</td>
    </tr>`)}</tbody>
  </table></section>`;
}
