// The approvals and questions that a run waits for, each as a form.

import { count, fromNow, withItem } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { when } from "../lib/view.js";
import { button, notice, submitting } from "../lib/widgets.js";
import { html, nothing, repeat } from "../third_party/lit.js";
import { decisionControls, decisionOf, titleOf } from "./decision.js";
import { DiffView } from "./diff.js";

/** @import { Controls } from "./controls.js" */
/** @import { RunState } from "./state.js" */

const waitsAtOnce = 10;

export class Waits {
  #shown = waitsAtOnce;
  /** @type {Map<number, DiffView>} by wait */
  #reviews = new Map();
  #state;
  #controls;
  #draw;

  /**
   * @param {RunState} state
   * @param {Controls} controls
   * @param {() => void} draw
   */
  constructor(state, controls, draw) {
    this.#state = state;
    this.#controls = controls;
    this.#draw = draw;
  }

  /** @param {RunStatus} status */
  view({ waits = [] }) {
    if (this.#state.gone) return nothing;
    const shown = waits.slice(0, this.#shown);
    this.#reviews = new Map(shown.filter(({ review }) => review).map(({ id, review }) =>
      [id, this.#reviews.get(id) ?? new DiffView(this.#state, `review=${review}`, this.#draw)]));
    return [
      // With keys, what is typed into one form stays there when another is sent.
      repeat(shown, ({ id }) => id, (wait) => (wait.deadline && Date.parse(wait.deadline) <= Date.now() ? this.#expired(wait) : this.#form(wait))),
      when(waits.length - shown.length, (hidden) =>
        html`<p class="more">${button(`Show more (${count(hidden, "other")})`, () => { this.#shown += waitsAtOnce; this.#draw(); })}</p>`),
    ];
  }

  /**
   * A local run that no process drives notices a deadline only when it goes on.
   * @param {Wait} wait
   */
  #expired(wait) {
    return html`
      <div class="card wait" data-phase="Failed">
        <div class="wait-text">
          <h2>${icon("warning")}This approval has timed out<code>${withItem(wait)}</code></h2>
          <p class="question">${wait.message}</p>
          <small>It can no longer be decided. The step fails when the run goes on.</small>
        </div>
        ${when(!this.#state.denied.change, () =>
          html`<div class="actions">${button("Let the run go on", () => this.#controls.send("resume"), { disabled: this.#controls.busy })}</div>`)}
      </div>`;
  }

  /** @param {Wait} wait */
  #form(wait) {
    const { id, path, message, messageRef, onReject, approvers, deadline } = wait;
    const review = this.#reviews.get(id);
    // A wait has only the line of a model's output that asks. The options are often on the others.
    const ref = this.#state.asked[id] || messageRef;
    const { value, error } = ref ? this.#state.result(ref) : {};
    const decide = submitting((form, pressed) => this.#controls.send("decide", decisionOf(wait, form, pressed)));
    const facts = [approvers && `For ${approvers.join(", ")}`, onReject && `A rejection goes to ${onReject}`, deadline && `Times out ${fromNow(deadline)}`];
    const { busy } = this.#controls;
    const denial = this.#state.denied.waits?.[id];
    const changes = review?.view();
    // Nobody should agree to what they have not seen. What has failed to load is asked for again.
    const unread = Boolean(ref && !value) || review?.loaded === false;
    return html`
      <form class="card wait" data-phase="Waiting" @submit=${decide}>
        <div class="wait-text">
          <h2>${icon("person")}${titleOf(wait)}${when(path, () => html`<code>${withItem(wait)}</code>`)}</h2>
          <p class="question" tabindex="0">${value?.output.text.trim() || message}</p>
          ${when(value?.output.cut, () => html`<small>Only the start of this text is shown.</small>`)}
          ${notice(error && `The whole text cannot be shown: ${error}`, "Waiting")}
          ${when(facts.filter(Boolean).join(" · "), (text) => html`<small>${text}</small>`)}
        </div>
        ${changes}
        ${denial ? html`<p class="muted">${denial}</p>` : html`<div class="actions">${decisionControls(wait, { busy, unread })}</div>`}
      </form>`;
  }
}
