// One wait in the inbox.

import { messageOf, post } from "../lib/api.js";
import { Fetched } from "../lib/fetched.js";
import { fromNow, withItem } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { when } from "../lib/view.js";
import { notice, submitting } from "../lib/widgets.js";
import { decisionControls, decisionOf, titleOf } from "../runs/decision.js";
import { addressOf, placeOf } from "../runs/address.js";
import { html } from "../third_party/lit.js";

/** @type {Record<string, string>} */
const outcomes = { Approve: "You let it go on.", Reject: "You rejected it.", Answer: "You answered.", RaiseBudget: "You raised the budget." };

export class Item {
  /** It is false once the run no longer has the wait. */
  listed = true;
  #outcome = "";
  #error = "";
  #busy = false;
  /** @type {Fetched<Result> | undefined} the whole text, where the wait has only its start */
  #whole;
  #row;
  #wait;
  #signal;
  #draw;

  /**
   * @param {Row} row
   * @param {Wait} wait
   * @param {AbortSignal} signal
   * @param {() => void} draw
   */
  constructor(row, wait, signal, draw) {
    this.#row = row;
    this.#wait = wait;
    this.#signal = signal;
    this.#draw = draw;
  }

  get open() { return this.#busy || (this.listed && !this.#outcome && !this.#expired); }
  get #path() { return `run/${this.#row.namespace}/${this.#row.name}`; }
  get #expired() { return Date.parse(this.#wait.deadline ?? "") <= Date.now(); }

  /**
   * @param {HTMLFormElement} form
   * @param {string} pressed
   */
  async #decide(form, pressed) {
    if (this.#busy || !this.open) return;
    const decision = decisionOf(this.#wait, form, pressed);
    // The buttons go, and the Tab key should lead on from here.
    form.focus({ preventScroll: true });
    [this.#busy, this.#error] = [true, ""];
    this.#draw();
    try {
      await post(`${this.#path}/decide`, { ...decision, uid: this.#row.uid });
      this.#outcome = outcomes[decision.action];
    } catch (error) {
      this.#error = messageOf(error);
    }
    this.#busy = false;
    this.#draw();
  }

  view() {
    const [row, { path, item, message, messageRef, onReject, since, deadline }] = [this.#row, this.#wait];
    if (messageRef) this.#whole ??= new Fetched(this.#signal, this.#draw).load(`${this.#path}/results/${messageRef}`);
    const facts = [placeOf(row), row.startedBy && `started by ${row.startedBy}`, since && `asked ${fromNow(since)}`,
      deadline && `times out ${fromNow(deadline)}`, onReject && `a rejection goes to ${onReject}`];
    return html`
      <form class="card inbox-item" tabindex="-1" aria-label="${titleOf(this.#wait)}: ${row.name}" data-phase=${this.open ? "Waiting" : "Pending"}
        @submit=${submitting((form, pressed) => this.#decide(form, pressed))}>
        <h2>${icon("person")}${titleOf(this.#wait)}<a href=${addressOf(row)}>${row.name}</a>${when(path, () => html`<code>${withItem({ path, item })}</code>`)}</h2>
        <p class="question" dir="auto">${this.#whole?.value?.output.text.trim() || message}</p>
        <small>${facts.filter(Boolean).join(" · ")}</small>
        ${notice(this.#error)}
        <div class="actions">${this.open ? this.#controls() : html`<p role="status">${this.#outcome || (this.#expired ? "It has timed out." : "It no longer waits.")}</p>`}</div>
      </form>`;
  }

  #controls() {
    const { review } = this.#wait;
    // Nobody should agree to what they have not seen, and the run's page has more of it.
    if (review || this.#whole?.error || this.#whole?.value?.output.cut) {
      return html`<a class="button primary" href=${addressOf(this.#row)}>${review ? "Review the changes" : "Open the run"}${icon("right")}</a>`;
    }
    return decisionControls(this.#wait, { busy: this.#busy, unread: this.#whole?.loading });
  }
}
