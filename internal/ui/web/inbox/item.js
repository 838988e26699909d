// One wait in the inbox.

import { messageOf, post } from "../lib/api.js";
import { fromNow, withItem } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { when } from "../lib/view.js";
import { notice, submitting } from "../lib/widgets.js";
import { addressOf, placeOf } from "../runs/list.js";
import { html } from "../third_party/lit.js";

/** @type {Record<string, string>} */
const titles = { Approval: "Approval needed", Question: "A question for you", BudgetLow: "The budget is running low" };
/** @type {Record<string, string>} */
const outcomes = { Approve: "You let it go on.", Reject: "You rejected it.", Answer: "You answered.", RaiseBudget: "You raised the budget." };

export class Item {
  /** It is false once the run no longer has the wait. */
  listed = true;
  #outcome = "";
  #error = "";
  #busy = false;
  #row;
  #wait;
  #draw;

  /**
   * @param {Row} row
   * @param {Wait} wait
   * @param {() => void} draw
   */
  constructor(row, wait, draw) {
    this.#row = row;
    this.#wait = wait;
    this.#draw = draw;
  }

  get open() { return this.#busy || (this.listed && !this.#outcome && !this.#expired); }
  get #expired() { return Date.parse(this.#wait.deadline ?? "") <= Date.now(); }

  /**
   * @param {HTMLFormElement} form
   * @param {string} pressed
   */
  async #decide(form, pressed) {
    if (this.#busy || !this.open) return;
    const budget = form.usd?.value ? { usd: Number(form.usd.value) } : undefined;
    const action = pressed === "Approve" && budget ? "RaiseBudget" : pressed;
    [this.#busy, this.#error] = [true, ""];
    this.#draw();
    try {
      await post(`run/${this.#row.namespace}/${this.#row.name}/decide`, { wait: this.#wait.id, action, message: form.message?.value, budget });
      this.#outcome = outcomes[action];
      // The buttons go, and the Tab key should lead on from here.
      if (form.contains(document.activeElement)) form.focus({ preventScroll: true });
    } catch (error) {
      this.#error = messageOf(error);
    }
    this.#busy = false;
    this.#draw();
  }

  view() {
    const [row, { reason, path, item, message, messageRef, onReject, since, deadline }] = [this.#row, this.#wait];
    const facts = [placeOf(row), row.startedBy && `started by ${row.startedBy}`, since && `asked ${fromNow(since)}`,
      deadline && `times out ${fromNow(deadline)}`, onReject && `a rejection goes to ${onReject}`];
    return html`
      <form class="card inbox-item" tabindex="-1" aria-label="${titles[reason] ?? reason}: ${row.name}" data-phase=${this.open ? "Waiting" : "Pending"}
        @submit=${submitting((form, pressed) => this.#decide(form, pressed))} @keydown=${ignoreEnter}>
        <h2>${icon("person")}${titles[reason] ?? reason}<a href=${addressOf(row)}>${row.name}</a>${when(path, () => html`<code>${withItem({ path, item })}</code>`)}</h2>
        <p class="question" dir="auto">${message}${messageRef ? "…" : ""}</p>
        <small>${facts.filter(Boolean).join(" · ")}</small>
        ${notice(this.#error)}
        <div class="actions">${this.open ? this.#controls() : html`<p role="status">${this.#outcome || (this.#expired ? "It has timed out." : "It no longer waits.")}</p>`}</div>
      </form>`;
  }

  #controls() {
    const { reason, review, messageRef, onReject } = this.#wait;
    // Nobody should agree to what they have not seen, and only the run's page has all of it.
    if (review || messageRef) return html`<a class="button primary" href=${addressOf(this.#row)}>${review ? "Review the changes" : "Read it all"}${icon("right")}</a>`;
    const field = {
      Question: html`<textarea name="message" rows="1" required placeholder="Your answer" aria-label="Your answer"></textarea>`,
      BudgetLow: html`<input name="usd" type="number" min="0" step="any" placeholder="New budget in dollars" aria-label="New budget in dollars">`,
    }[reason] ?? html`<input name="message" autocomplete="off" aria-label="Comment" placeholder=${onReject ? "What should change, if you reject" : "Comment, if any"}>`;
    return html`${field}
      <button class="button" name="Reject" formnovalidate aria-disabled=${this.#busy}>Reject</button>
      <button class="button primary" name=${reason === "Question" ? "Answer" : "Approve"} aria-disabled=${this.#busy}>${{ Question: "Answer", BudgetLow: "Go on" }[reason] ?? "Approve"}</button>`;
  }
}

/**
 * Enter in a field presses no button, since a decision cannot be taken back.
 * @param {KeyboardEvent} event
 */
function ignoreEnter(event) {
  if (event.key === "Enter" && event.target instanceof HTMLInputElement) event.preventDefault();
}
