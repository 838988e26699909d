// Each quota, with its headroom.

import { h } from "../lib/dom.js";
import { dollars, fromNow, number, short } from "../lib/format.js";
import { meter, notice, toneOf } from "../lib/dom.js";

/** @param {Quota[]} quotas */
export const quotaCards = (quotas) => quotas.length > 0 && h("div.quotas", null, quotas.map(card));

/** @param {Quota} quota */
function card({ name, place, period = "", resetsAt, problem, queued, gauges = [] }) {
  const facts = [`${place} quota`, resetsAt && `resets ${fromNow(resetsAt)}`, queued && `${number(queued)} queued`];
  return h("section.card.quota", null,
    h("div.line", null, h("h2", null, name), h("small", null, facts.filter(Boolean).join(" · "))),
    problem ? notice(problem) : gauges.map((gauge) => {
      const pools = Object.entries(gauge.Headroom).sort((a, b) => a[1] - b[1]);
      return pools.length ? pools.map(([namespace, left]) => headroom(gauge, period, namespace, left)) : headroom(gauge, period, "each namespace", gauge.Limit);
    }));
}

/**
 * @param {Gauge} gauge
 * @param {string} period
 * @param {string} namespace is empty for a pool that all share
 * @param {number} left
 */
function headroom({ Unit: unit, Limit: limit }, period, namespace, left) {
  const show = { usd: dollars, tokens: short, runs: number }[unit];
  const per = `a ${period.toLowerCase()}`;
  const share = limit ? 1 - left / limit : 1;
  return h("div.headroom", null,
    h("div.line", null,
      h("span", null, h("strong", null, show(left)), ` left of ${show(limit)} ${{ usd: per, tokens: `tokens ${per}`, runs: "runs at once" }[unit]}`),
      namespace && h("code", null, namespace)),
    meter(`${Math.round(share * 100)}% used`, [toneOf(share), share]));
}
