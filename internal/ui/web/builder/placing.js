// The dialog that asks where a step goes: a new one, or the chosen one.

import { button, dialog, dialogOf, typing } from "../lib/widgets.js";
import { guard, html, live, nothing } from "../third_party/lit.js";
import { flatten, refOf, titleOf } from "./outline.js";

/** @import { Focus } from "./page.js" */
/** @import { DraftState } from "./state.js" */

/** @typedef {{target: Draft.Step, where: Draft.Where}} Place */

const prompt = { prompt: "Describe the task." };

/** What a new step of each kind begins as. arcturn has the first two. */
const starters = {
  Prompt: prompt,
  "Parallel group": { parallel: {}, steps: [prompt, prompt] },
  Command: { run: "echo done" },
  Group: { steps: [prompt] },
  Approval: { approval: { message: "Go on?" } },
  Workflow: { uses: "./other.yaml" },
  Push: { push: { branch: "baton/change", message: "Describe the change" } },
  Comment: { comment: { body: "Done." } },
};

const whereNames = { after: "After", before: "Before", into: "At the end of", finally: "As a final step of" };

export class Placing {
  /** @type {Place[]} */
  #places = [];
  #index = 0;
  /** @type {Draft.Step | undefined} */
  #moved;
  #state;
  #focus;

  /**
   * @param {DraftState} state
   * @param {Focus} focus
   */
  constructor(state, focus) {
    this.#state = state;
    this.#focus = focus;
  }

  get #native() { return this.#state.result?.format === "native"; }

  /**
   * @param {Draft.Step} [target]
   * @param {Draft.Where} [where]
   */
  add(target = this.#state.chosen, where = target?.path ? "after" : "into") {
    if (!target || !this.#state.can("insert")) return;
    const places = this.#placesAt(target);
    this.#show(places, places.findIndex((place) => place.where === where));
  }

  move() {
    const { chosen, outline } = this.#state;
    const within = new Set(flatten(chosen));
    this.#show(flatten(outline).filter((step) => !within.has(step)).flatMap((step) => this.#placesAt(step)), 0, chosen);
  }

  /**
   * @param {Draft.Step} target
   * @returns {Place[]}
   */
  #placesAt(target) {
    const isGroup = target.kind === "group";
    const fits = { before: target.path, after: target.path, into: isGroup, finally: isGroup && this.#native };
    return /** @type {Draft.Where[]} */ (Object.keys(fits)).filter((where) => fits[where]).map((where) => ({ target, where }));
  }

  /**
   * @param {Place[]} places
   * @param {number} index
   * @param {Draft.Step} [moved]
   */
  #show(places, index, moved) {
    [this.#places, this.#index, this.#moved] = [places, Math.max(index, 0), moved];
    this.#state.changed();
    requestAnimationFrame(() => dialogOf("placing").showModal()); // By then it has been drawn.
  }

  /** @param {object} [value] a new step */
  #place(value) {
    const { target, where } = this.#places[this.#index];
    dialogOf("placing").close();
    this.#state.change({ op: this.#moved ? "move" : "insert", step: this.#moved && refOf(this.#moved), target: refOf(target), where, value });
    this.#places = [];
    this.#focus(this.#moved ? "diagram" : "form");
  }

  view() {
    const moved = this.#moved;
    const kinds = Object.entries(starters).slice(0, this.#native ? undefined : 2);
    return dialog("placing", moved ? `Move ${titleOf(moved)}` : "Add a step", () => this.#place(), html`
      ${moved ? nothing : html`<div class="kinds">${kinds.map(([name, value]) => button(name, () => this.#place(value)))}</div>`}
      <label class="field"><span>Where</span><select @change=${typing((index) => { this.#index = Number(index); })}>${guard([this.#places], () => this.#places.map(({ target, where }, i) =>
        html`<option value=${i} .selected=${live(i === this.#index)}>${whereNames[where]} ${titleOf(target)}</option>`))}</select></label>`,
    moved ? html`<button class="button primary">Move</button>` : nothing);
  }
}
