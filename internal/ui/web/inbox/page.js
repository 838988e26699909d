// All that waits for this person.

import { repeat as every } from "../lib/api.js";
import { count } from "../lib/format.js";
import { drawer, when } from "../lib/view.js";
import { button, empty, notice } from "../lib/widgets.js";
import { Feed } from "../list/feed.js";
import { html, repeat } from "../third_party/lit.js";
import { Item } from "./item.js";

const pageSize = 50;

/** @type {Page} */
export function inboxPage(root, signal) {
  /**
   * An item keeps its place for as long as the page is looked at, even once it is settled. Otherwise
   * the next one's Approve would move under the pointer.
   * @type {Map<string, Item>}
   */
  const items = new Map();
  let shown = pageSize;
  const feed = new Feed("runs?inbox");
  const draw = drawer(root, view);
  feed.follow(signal, update);
  every(1000, signal, draw); // A deadline passes without a word from the server.
  document.addEventListener("visibilitychange", () => items.forEach((item, key) => item.open || items.delete(key)), { signal });

  function update() {
    const waiting = feed.rows.flatMap((row) => (row.waits ?? []).map((wait) => ({ row, wait, key: `${row.uid}/${wait.id}` })))
      .sort((a, b) => Date.parse(a.wait.since ?? "") - Date.parse(b.wait.since ?? ""));
    for (const item of items.values()) item.listed = false;
    for (const { row, wait, key } of waiting) {
      const item = items.get(key) ?? new Item(row, wait, signal, draw);
      item.listed = true;
      if (item.open) items.set(key, item);
    }
    draw();
  }

  function view() {
    const open = [...items.values()].filter((item) => item.open).length;
    document.title = `${open ? `(${open}) ` : ""}Inbox · Baton`;
    return html`
      <div class="heading"><div class="title">
        <h1>Inbox</h1><span class="muted" role="status">${when(items.size, () => (open ? `${count(open, "thing waits", "things wait")} for you` : "All done"))}</span>
      </div></div>
      <div class="notices">${feed.warnings.map((warning) => notice(warning, "Waiting"))}</div>
      ${items.size ? repeat([...items].slice(0, shown), ([key]) => key, ([, item]) => item.view()) : html`<div class="card">${nothingWaits()}</div>`}
      ${when(items.size > shown, () => button("Show more", () => { shown += pageSize; draw(); }, { class: "more" }))}`;
  }

  function nothingWaits() {
    if (feed.loading) return empty("Looking for what waits…");
    if (feed.warnings.length) return empty("Nothing waits in the runs that could be read");
    return empty("Nothing waits for you", "Approvals that you may give, questions and low budgets appear here.");
  }
}
