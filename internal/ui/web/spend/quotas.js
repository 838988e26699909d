// Each quota, with its headroom.

import { dollars, fromNow, number, short } from "../lib/format.js";
import { when } from "../lib/view.js";
import { meter, notice, toneOf } from "../lib/widgets.js";
import { html } from "../third_party/lit.js";

/** @param {Quota[]} quotas */
export const quotaCards = (quotas) => when(quotas.length, () => html`<div class="quotas">${quotas.map(card)}</div>`);

/** @param {Quota} quota */
function card({ name, place, period = "", resetsAt, problem, queued, gauges = [] }) {
  const facts = [`${place} quota`, resetsAt && `resets ${fromNow(resetsAt)}`, queued && `${number(queued)} queued`];
  return html`<section class="card quota">
    <div class="line"><h2>${name}</h2><small>${facts.filter(Boolean).join(" · ")}</small></div>
    ${problem ? notice(problem) : gauges.map((gauge) => {
      const pools = Object.entries(gauge.Headroom).sort((a, b) => a[1] - b[1]);
      return pools.length ? pools.map(([namespace, left]) => headroom(gauge, period, namespace, left)) : headroom(gauge, period, "each namespace", gauge.Limit);
    })}
  </section>`;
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
  return html`<div class="headroom">
    <div class="line">
      <span><strong>${show(left)}</strong> left of ${show(limit)} ${{ usd: per, tokens: `tokens ${per}`, runs: "runs at once" }[unit]}</span>
      ${when(namespace, () => html`<code>${namespace}</code>`)}
    </div>
    ${meter(`${Math.round(share * 100)}% used`, [toneOf(share), share])}
  </div>`;
}
