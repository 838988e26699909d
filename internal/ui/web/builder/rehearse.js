// The dialog that runs the draft with a scripted model, and goes to that run's page.

import { messageOf, post } from "../lib/api.js";
import { dialog, dialogOf, notice, typing } from "../lib/widgets.js";
import { html } from "../third_party/lit.js";
import { jsonOrText, keysOf, textOf } from "./outline.js";

/** @import { DraftState } from "./state.js" */

const firstScript = `replies:
# - {step: review, text: LGTM}
default: {text: OK}
`;

export class RehearseDialog {
  /** @type {Record<string, string>} what was typed, which stays for the tab's next rehearsal */
  #typed = JSON.parse(sessionStorage.rehearsal ?? "null") ?? { script: firstScript };
  #error = "";
  #starting = false;
  #state;

  /** @param {DraftState} state */
  constructor(state) {
    this.#state = state;
  }

  show() { dialogOf("rehearse").showModal(); }

  /** @returns {[string, any][]} */
  get #declared() {
    const inputs = this.#state.outline?.fields.inputs;
    return keysOf(inputs).map((name) => [name, inputs[name]]);
  }

  async #start() {
    if (this.#starting) return;
    const state = this.#state;
    [this.#starting, this.#error] = [true, ""];
    state.changed();
    try {
      if (!(await state.drained())) throw new Error(state.error);
      const { name, text, file } = state.now;
      const inputs = Object.fromEntries(this.#declared.flatMap(([key, input]) => {
        const typed = this.#typed[`inputs.${key}`];
        return typed ? [[key, ["string", "command"].includes(input?.type ?? "string") ? typed : jsonOrText(typed)]] : [];
      }));
      const run = await post("builder/rehearse", { name, text, file, inputs, input: this.#typed.input, script: this.#typed.script });
      location.hash = `#/runs/-/${encodeURIComponent(run.name)}`;
    } catch (error) {
      this.#error = messageOf(error);
    }
    this.#starting = false;
    state.changed();
  }

  /**
   * @param {string} key
   * @param {string} label
   * @param {string} hint
   */
  #input(key, label, hint, kind = "") {
    const keep = typing((text) => { sessionStorage.rehearsal = JSON.stringify(Object.assign(this.#typed, { [key]: text })); });
    return html`<label class="field"><span>${label}</span><textarea class=${kind} name=${key} rows="1" placeholder=${hint} spellcheck="false"
      .value=${this.#typed[key] ?? ""} @input=${keep}></textarea></label>`;
  }

  view() {
    return dialog("rehearse", "Rehearse", () => this.#start(), html`
      <p class="muted">A script answers for every model, so nothing is spent. Nothing is pushed or posted.
        Commands and tool calls run for real, in an empty scratch directory.</p>
      ${this.#input("input", "Input", "The task")}
      ${this.#declared.map(([name, input]) => this.#input(`inputs.${name}`, name, textOf(input?.default ?? input?.description)))}
      ${this.#input("script", "Script", "", "code pasted")}
      ${notice(this.#error)}`,
    html`<button class="button primary" aria-disabled=${this.#starting}>Start</button>`);
  }
}
