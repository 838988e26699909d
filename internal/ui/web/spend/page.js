// What runs have cost, and how much room the quotas leave.

import { PolledList } from "../lib/api.js";
import { drawer, h } from "../lib/dom.js";
import { cost, dollars, number, short } from "../lib/format.js";
import { choices, empty, meter, notice, stat } from "../lib/dom.js";
import { quotaCards } from "./quotas.js";

/** @type {Record<string, number>} */
const spans = { "7 days": 7, "30 days": 30, "90 days": 90 };
const refresh = 15_000;

/** @type {Page} */
export function spendPage(root, signal) {
  let span = "30 days";
  let source = "";
  const draw = drawer(root, view);
  const since = daysBack(Math.max(...Object.values(spans)))[0].toISOString();
  /** @type {PolledList<CostRow>} */
  const costs = new PolledList((place) => `spend/${place}?since=${since}`, refresh, signal, draw);
  /** @type {PolledList<Quota>} */
  const quotas = new PolledList((place) => `quotas/${place}`, refresh / 3, signal, draw);
  draw();

  function view() {
    const days = daysBack(spans[span]);
    const all = costs.items.filter((row) => new Date(row.day) >= days[0]);
    const scripted = source ? source === "Scripted" : all.length > 0 && all.every((row) => row.scripted);
    const rows = all.filter((row) => Boolean(row.scripted) === scripted);
    const total = sum(rows);
    return [
      h("div.heading", null, h("h1", null, "Spend"), h("div.actions", null,
        all.some((row) => row.scripted) && choices("Models", ["Real", "Scripted"], scripted ? "Scripted" : "Real", (chosen) => { source = chosen; draw(); }),
        choices("Period", Object.keys(spans), span, (chosen) => { span = chosen; draw(); }))),
      h("div.notices", null,
        [...new Set([...costs.warnings, ...quotas.warnings])].map((warning) => notice(warning, "Waiting")),
        scripted && notice("These are rehearsals with scripted models. No money was spent on them.", "Pending")),
      h("dl.card.stats", null,
        stat("Total", cost(total)), stat("Workflows", number(new Set(rows.map((row) => row.workflow)).size)),
        stat("Model calls", number(total.calls)), stat("Tokens", short(total.tokens))),
      quotaCards(quotas.items),
      rows.length
        ? [chart(days, rows), h("div.pair", null, ranking("Workflow", Map.groupBy(rows, (row) => row.workflow)), ranking("Model", Map.groupBy(rows, (row) => row.model)))]
        : h("div.card", null, costs.loading ? empty("Adding up…") : empty("Nothing was spent", `No run of the last ${span} has called a model.`)),
      h("p.footnote", null, "A run counts on the day it started, in UTC, also after it is deleted."),
    ];
  }
}

/**
 * The midnights of the last days in UTC, oldest first.
 * @param {number} length
 */
function daysBack(length) {
  const now = new Date();
  return Array.from({ length }, (_, i) => new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth(), now.getUTCDate() - length + 1 + i)));
}

/** @param {Usage[]} [rows] */
function sum(rows = []) {
  const add = (/** @type {"usd" | "tokens" | "calls"} */ field) => rows.reduce((total, row) => total + (row[field] ?? 0), 0);
  return { usd: add("usd"), tokens: add("tokens"), calls: add("calls"), unpriced: rows.some((row) => row.unpriced), estimated: rows.some((row) => row.estimated) };
}

/**
 * @param {Date[]} days
 * @param {CostRow[]} rows
 */
function chart(days, rows) {
  const byDay = Map.groupBy(rows, (row) => row.day);
  const totals = days.map((day) => sum(byDay.get(day.toISOString().slice(0, 10))));
  const most = Math.max(...totals.map(({ usd }) => usd)) || 1;
  const unit = 10 ** Math.floor(Math.log10(most));
  const top = Math.ceil(most / unit) * unit;
  const name = (/** @type {Date} */ day) => day.toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });
  return h("section.card", null, h("div.card-head", null, h("h2", null, "By day")),
    h("div.chart", null,
      h("div.scale", null, [top, top / 2, 0].map((usd) => h("small", null, dollars(usd)))),
      h("div.columns", null, totals.map((total, i) => {
        const label = `${name(days[i])}: ${cost(total)}`;
        return h("div", { role: "img", "aria-label": label, title: label }, total.usd > 0 && h("span", { style: { height: `${(total.usd / top) * 100}%` } }));
      })),
      h("div.dates", null, [0, Math.floor(days.length / 2), days.length - 1].map((i) => h("small", null, name(days[i]))))));
}

/**
 * @param {string} title
 * @param {Map<string, CostRow[]>} groups
 */
function ranking(title, groups) {
  const rows = [...groups].map(([name, group]) => ({ name, ...sum(group) })).sort((a, b) => b.usd - a.usd || b.tokens - a.tokens);
  return h("section.card", null, h("table.table.ranking", null,
    h("thead", null, h("tr", null, h("th", null, title), h("th.number", null, "Tokens"), h("th.number", null, "Cost"))),
    h("tbody", null, rows.map((row) => h("tr", null,
      h("td.name", null, h("span", null, row.name), meter(cost(row), ["Running", row.usd / rows[0].usd])),
      h("td.number.muted", null, short(row.tokens)), h("td.number", null, cost(row)))))));
}
