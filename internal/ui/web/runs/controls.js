// What a person can do to a run.

import { messageOf, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { fromNow, isFinal, withItem } from "../lib/format.js";
import { icon } from "../lib/dom.js";
import { button, dialog, dialogOf, submitting } from "../lib/dom.js";
import { DiffView } from "./diff.js";
import { addressOf } from "./list.js";
import { allSteps } from "./state.js";

/** @import { RunState } from "./state.js" */

/** @type {Record<string, string>} */
const waitTitles = { Approval: "Approval needed", Question: "A question for you", BudgetLow: "The budget is running low" };

export class Controls {
  /** Why the latest action had no effect. */
  error = "";
  #busy = false;
  /** @type {Map<number, DiffView>} by wait */
  #reviews = new Map();
  #state;
  #draw;

  /**
   * @param {RunState} state
   * @param {() => void} draw
   */
  constructor(state, draw) {
    this.#state = state;
    this.#draw = draw;
  }

  /**
   * @param {string} action
   * @param {object} [body]
   */
  async #send(action, body = {}) {
    if (this.#busy) return;
    [this.#busy, this.error] = [true, ""];
    this.#draw();
    const here = location.hash;
    try {
      const next = await post(`${this.#state.path}/${action}`, body);
      if (location.hash === here) location.hash = addressOf(next);
    } catch (error) {
      this.error = messageOf(error);
    }
    this.#busy = false;
    this.#draw();
  }

  /** @param {Run} run */
  buttons({ status: { phase, reason, state } }) {
    const disabled = this.#busy;
    if (isFinal(phase)) {
      const again = phase === "Succeeded";
      return h("div.actions", null, button(again ? "Run again from…" : "Resume…", () => dialogOf("resume").showModal(), { disabled, class: !again && "primary" }));
    }
    return h("div.actions", null,
      reason === "Interrupted" || state?.hold?.reason === "Suspended"
        ? button("Resume", () => this.#send("resume"), { disabled, class: "primary" })
        : phase !== "Waiting" && button("Suspend", () => this.#send("suspend"), { disabled }),
      button("Cancel run…", () => dialogOf("cancel").showModal(), { disabled }));
  }

  /** @param {Run} run */
  dialogs(run) {
    const steps = allSteps(this.#state.program?.steps, this.#state.program?.finalSteps).filter(({ name, kind }) => kind !== "clone" && this.#state.steps.has(name));
    const resume = (/** @type {HTMLFormElement} */ form) => {
      dialogOf("resume").close();
      this.#send("resume", { from: form.from.value, budget: budgetOf(form) });
    };
    return [
      dialog("cancel", `Cancel ${run.name}?`, () => { dialogOf("cancel").close(); this.#send("cancel"); },
        h("p.muted", null, "Its running steps are stopped. What has finished is kept."),
        h("button.button.danger", null, "Cancel the run")),
      dialog("resume", `Resume ${run.name}`, resume, [
        h("p.muted", null, "A new run takes over this one's results, workspace and spend."),
        h("label.field", null, h("span", null, "Start from"), h("select", { name: "from" },
          run.status.phase !== "Succeeded" && h("option", { value: "" }, "What did not finish"),
          steps.map(({ name }) => h("option", null, name)))),
        h("label.field", null, h("span", null, "Budget in dollars"), budgetInput("Unchanged")),
      ], h("button.button.primary", null, "Start the new run")),
    ];
  }

  /** @param {Wait[]} [waits] */
  waits(waits = []) {
    this.#reviews = new Map(waits.filter(({ review }) => review).map(({ id, review }) =>
      [id, this.#reviews.get(id) ?? new DiffView(this.#state, `review=${review}`, this.#draw)]));
    return waits.map((wait) => this.#wait(wait));
  }

  /** @param {Wait} wait */
  #wait({ id, reason, path, item, message, messageRef, onReject, approvers, deadline }) {
    const review = this.#reviews.get(id);
    const whole = messageRef ? this.#state.result(messageRef).result?.output : undefined;
    const decide = submitting((form, action) => {
      const budget = budgetOf(form);
      const raised = action === "Approve" && budget.usd !== undefined;
      this.#send("decide", { wait: id, action: raised ? "RaiseBudget" : action, message: form.message?.value, budget });
    });
    const disabled = this.#busy;
    // Enter in a field presses no button here, since a decision cannot be taken back.
    const onkeydown = (/** @type {KeyboardEvent} */ event) => { if (event.key === "Enter" && event.target instanceof HTMLInputElement) event.preventDefault(); };
    return h("form.card.wait", { key: id, "data-phase": "Waiting", onsubmit: decide, onkeydown },
      h("div.wait-text", null,
        h("h2", null, icon("person"), waitTitles[reason] ?? reason, path && h("code", null, withItem({ path, item }))),
        h("p.question", { tabindex: 0 }, whole?.text || message),
        whole?.cut && h("small", null, "Only the start of this text is shown."),
        (approvers || onReject || deadline) && h("small", null, [approvers && `For ${approvers.join(", ")}`, onReject && `A rejection goes to ${onReject}`, deadline && `Times out ${fromNow(deadline)}`].filter(Boolean).join(" · "))),
      review?.view(),
      h("div.actions", null,
        reason === "Question" && h("textarea", { name: "message", rows: 2, required: true, placeholder: "Your answer", "aria-label": "Your answer" }),
        reason === "Approval" && h("input", { name: "message", placeholder: onReject ? "What should change, if you reject" : "Reason, if you reject", "aria-label": "Reason", autocomplete: "off" }),
        reason === "BudgetLow" && budgetInput("New budget in dollars"),
        h("button.button", { name: "Reject", formnovalidate: true, disabled }, "Reject"),
        h("button.button.primary", { name: reason === "Question" ? "Answer" : "Approve", disabled: disabled || review?.loading }, { Question: "Answer", BudgetLow: "Go on" }[reason] ?? "Approve")));
  }
}

/** @param {string} placeholder */
const budgetInput = (placeholder) => h("input", { name: "usd", type: "number", min: 0, step: "any", placeholder, "aria-label": "Budget in dollars" });

/**
 * @param {HTMLFormElement} form
 * @returns {Amount}
 */
const budgetOf = (form) => (form.usd?.value ? { usd: Number(form.usd.value) } : {});
