// The rows of the list.

import { cost, elapsed, fromNow } from "../lib/format.js";
import { when } from "../lib/view.js";
import { badge, meter } from "../lib/widgets.js";
import { addressOf, placeOf } from "../runs/address.js";
import { html, repeat } from "../third_party/lit.js";

/** @param {Row[]} rows */
export const table = (rows) => html`
  <table class="table run-list">
    <thead><tr>
      <th>Run</th><th>Phase</th><th class="wide">Steps</th><th class="wide">Where</th>
      <th class="number">Cost</th><th class="number wide">Time</th><th class="number wide">Created</th>
    </tr></thead>
    <tbody>${repeat(rows, ({ uid }) => uid, rowView)}</tbody>
  </table>`;

/** @param {Row} row */
function rowView(row) {
  const { name, workflow, phase, message, progress = "", spend, scripted, started, finished, created, startedBy, archivedAs } = row;
  const [done, all] = progress.split("/").map(Number);
  return html`<tr>
    <td class="name">
      <a href=${addressOf(row)}>${name}</a>
      <small>${message || (startedBy ? `${workflow} · by ${startedBy}` : workflow)}</small>
      <small class="narrow">${placeOf(row)} · ${fromNow(created)}${archivedAs ? " · archived" : ""}</small>
    </td>
    <td>${badge(phase)}</td>
    <td class="wide">${when(progress, () => html`<span class="progress">${meter(`${progress} steps`, [phase, done / all])}${progress}</span>`)}</td>
    <td class="wide muted">${placeOf(row)} ${when(archivedAs, () => html`<span class="tag">archived</span>`)}</td>
    <td class="number">${cost(spend)}${when(scripted, () => html`<small> scripted</small>`)}</td>
    <td class="number wide muted">${elapsed(started, finished)}</td>
    <td class="number wide muted" title=${new Date(created).toString()}>${fromNow(created)}</td>
  </tr>`;
}
