// What a person can do to a run as a whole.

import { messageOf, post } from "../lib/api.js";
import { isFinal } from "../lib/format.js";
import { path } from "../lib/router.js";
import { when } from "../lib/view.js";
import { button, dialog, dialogOf } from "../lib/widgets.js";
import { html, nothing } from "../third_party/lit.js";
import { addressOf } from "./address.js";
import { budgetInput, budgetOf } from "./decision.js";

/** @import { RunState } from "./state.js" */

export class Controls {
  /** Why the latest action had no effect. */
  error = "";
  busy = false;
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
   * Does an action, and goes to the new run if it has made one.
   * @param {string} action
   * @param {object} [body]
   */
  async send(action, body = {}) {
    if (this.busy) return;
    [this.busy, this.error] = [true, ""];
    this.#draw();
    const here = path().join();
    try {
      const next = await post(`${this.#state.path}/${action}`, { ...body, uid: this.#state.run?.uid });
      if (path().join() === here && next.name !== this.#state.run?.name) location.hash = addressOf(next);
    } catch (error) {
      this.error = messageOf(error);
      scrollTo(0, 0);
    }
    this.busy = false;
    this.#draw();
  }

  /** @param {Run} run */
  buttons({ status: { phase, reason, state, records } }) {
    const disabled = this.busy;
    const { gone, ending, denied } = this.#state;
    if (gone || ending.successor || (records?.removed && !records.archived) || (isFinal(phase) ? denied.resume : denied.change)) return nothing;
    if (isFinal(phase)) {
      const again = phase === "Succeeded";
      return html`<div class="actions">${button(again ? "Run again from…" : "Resume…", () => dialogOf("resume").showModal(), { disabled, class: again ? "" : "primary" })}</div>`;
    }
    const stopped = this.#state.halted || reason === "Suspended" || state?.hold?.reason === "Suspended";
    return html`<div class="actions">
      ${stopped ? button("Resume", () => this.send("resume"), { disabled, class: "primary" })
        : when(phase !== "Waiting", () => button("Suspend", () => this.send("suspend"), { disabled }))}
      ${button("Cancel run…", () => dialogOf("cancel").showModal(), { disabled })}
    </div>`;
  }

  /** @param {Run} run */
  dialogs(run) {
    return isFinal(run.status.phase) ? this.#resumeDialog(run) : dialog("cancel", `Cancel ${run.name}?`,
      () => { dialogOf("cancel").close(); this.send("cancel"); },
      html`<p class="muted">Its running steps are stopped. What has finished is kept.</p>`,
      html`<button class="button danger">Cancel the run</button>`);
  }

  /** @param {Run} run */
  #resumeDialog(run) {
    const steps = [...this.#state.declared.values()].filter(({ name, kind }) => kind !== "clone" && this.#state.steps.has(name));
    const resume = (/** @type {HTMLFormElement} */ form) => {
      dialogOf("resume").close();
      this.send("resume", { from: form.from.value, budget: budgetOf(form) });
    };
    return dialog("resume", `Resume ${run.name}`, resume, html`
      <p class="muted">A new run takes over this one's results, workspace and spend.</p>
      <label class="field"><span>Start from</span><select name="from">
        ${when(run.status.phase !== "Succeeded", () => html`<option value="">What did not finish</option>`)}
        ${steps.map(({ name }) => html`<option>${name}</option>`)}
      </select></label>
      <label class="field"><span>Budget in dollars</span>${budgetInput("Unchanged")}</label>`,
    html`<button class="button primary">Start the new run</button>`);
  }
}
