// The draft as a diagram, in which steps are chosen, added, moved and deleted.

import { diagram, stepTags } from "../lib/diagram.js";
import { icon } from "../lib/icons.js";
import { when } from "../lib/view.js";
import { empty, iconButton } from "../lib/widgets.js";
import { guard, html } from "../third_party/lit.js";
import { kindNames, listOf, refOf, textOf, titleOf } from "./outline.js";
import { passedBy } from "./state.js";

/** @import { Box, Flow } from "../lib/diagram.js" */
/** @import { Focus } from "./page.js" */
/** @import { Placing } from "./placing.js" */
/** @import { DraftState } from "./state.js" */

export class Overview {
  /** @type {Draft.Step | undefined} */
  #dragged;
  #state;
  #placing;
  #focus;

  /**
   * @param {DraftState} state
   * @param {Placing} placing
   * @param {Focus} focus
   */
  constructor(state, placing, focus) {
    this.#state = state;
    this.#placing = placing;
    this.#focus = focus;
  }

  /** @param {(path: string, byArrowKey: boolean) => void} choose */
  view(choose) {
    const state = this.#state;
    const { result, outline, chosen } = state;
    const movable = chosen?.path && state.can("move");
    /** @param {"before" | "after"} where */
    const stuck = (where) => !movable || !passedBy(chosen.path, where, outline);
    return html`
      <div class="card-head"><h2>Steps</h2><div class="step-tools" role="group" aria-label="Change the chosen step">
        ${iconButton("add", "Add a step (+)", () => this.#placing.add(), { disabled: !state.can("insert") })}
        ${iconButton("up", "Move up (Alt+↑)", () => this.#nudge("before"), { disabled: stuck("before") })}
        ${iconButton("down", "Move down (Alt+↓)", () => this.#nudge("after"), { disabled: stuck("after") })}
        ${iconButton("fan", "Move to…", () => this.#placing.move(), { disabled: !movable })}
        ${iconButton("remove", "Delete (Delete)", () => this.#delete(), { disabled: !chosen?.path || !state.can("delete") })}
      </div></div>
      <div class="canvas-body" @keydown=${(/** @type {KeyboardEvent} */ event) => this.#key(event)}>${guard([result, chosen], () => (outline
        ? diagram(this.#flow(outline, tonesOf(result)), { chosen: chosen?.path ?? "", choose, start: outline.name || "Workflow" })
        : result && empty("There are no steps to show", "Correct the text first.")))}</div>`;
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const add = () => this.#placing.add();
    const remove = () => this.#delete();
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = event.altKey ? { ArrowUp: () => this.#nudge("before"), ArrowDown: () => this.#nudge("after") }
      : { "+": add, Insert: add, Delete: remove, Backspace: remove, Enter: () => this.#focus("form") };
    const act = actions[event.key];
    if (!act || event.ctrlKey || event.metaKey || !(/** @type {HTMLElement} */ (event.target)).matches("[data-box]")) return;
    event.preventDefault();
    act();
  }

  /** @param {"before" | "after"} where */
  #nudge(where) {
    const { chosen, outline, settled } = this.#state;
    if (!chosen?.path || (settled && !passedBy(chosen.path, where, outline))) return;
    this.#state.change({ op: "move", step: refOf(chosen), where });
    this.#focus("diagram");
  }

  #delete() {
    const { chosen, now } = this.#state;
    // Until the last deletion is made, its step is still the chosen one.
    if (!chosen?.path || now.pending.some(({ op }) => op === "delete")) return;
    this.#state.change({ op: "delete", step: refOf(chosen) });
    this.#focus("diagram");
  }

  /**
   * @param {Draft.Step} step
   * @param {Map<string, Phase>} tones
   * @returns {Flow}
   */
  #flow(step, tones) {
    const [members, final] = [step.steps ?? [], step.finally ?? []];
    const paths = new Map(members.map(({ name, path }) => [name, path]));
    /** @type {(member: Draft.Step) => Box} */
    const box = (member) => ({
      id: member.path,
      title: titleOf(member),
      mark: tones.has(member.path) ? html`<span class="mark" role="img" aria-label="Has a problem">${icon("warning")}</span>` : undefined,
      phase: tones.get(member.path),
      figures: member.kind === "prompt" ? textOf(member.fields.role ?? member.defaults?.role) : kindNames[member.kind],
      summary: summaryOf(member),
      body: [tagsOf(member), this.#grip(member)],
      needs: listOf(member.fields.needs).flatMap((name) => paths.get(name) ?? []),
      flow: member.kind === "group" || member.finally?.length ? this.#flow(member, tones) : undefined,
    });
    return {
      boxes: members.map(box),
      final: final.map(box),
      parallel: Boolean(step.fields.parallel),
      gap: (index, isFinal) => {
        const next = (isFinal ? final : members)[index];
        if (next) return this.#gap(next, "before", `before ${titleOf(next)}`);
        return isFinal ? this.#gap(step, "finally", `as the last final step of ${titleOf(step)}`) : step.kind === "group" && this.#gap(step, "into", `at the end of ${titleOf(step)}`);
      },
    };
  }

  /** @param {Draft.Step} step */
  #grip(step) {
    const start = (/** @type {DragEvent} */ event) => {
      const box = /** @type {Element} */ (/** @type {Element} */ (event.target).parentElement);
      event.dataTransfer?.setData("application/x-baton-step", step.path);
      event.dataTransfer?.setDragImage(box, 0, 16);
      this.#dragged = step;
    };
    return when(this.#state.can("move"), () => html`<span class="grip" draggable="true" title="Drag onto a plus to move"
      @dragstart=${start} @dragend=${() => { this.#dragged = undefined; }}></span>`);
  }

  /**
   * The Tab key passes it by, since the dialogs offer the same places.
   * @param {Draft.Step} target
   * @param {Draft.Where} where
   * @param {string} place
   */
  #gap(target, where, place) {
    const state = this.#state;
    const drag = (/** @type {DragEvent} */ event) => {
      if (!this.#dragged) return;
      event.preventDefault();
      /** @type {Element} */ (event.currentTarget).classList.toggle("over", event.type === "dragover");
      if (event.type !== "drop") return;
      state.choose(this.#dragged.path);
      state.change({ op: "move", step: refOf(this.#dragged), target: refOf(target), where });
    };
    return state.can("insert") && html`<button type="button" class="slot" tabindex="-1" aria-label="Add a step ${place}"
      @click=${() => this.#placing.add(target, where)} @dragover=${drag} @dragleave=${drag} @drop=${drag}>${icon("add")}</button>`;
  }
}

/**
 * The colours of the steps that have problems.
 * @param {Draft.Result} [result]
 * @returns {Map<string, Phase>}
 */
const tonesOf = (result) => new Map((result?.problems ?? []).toSorted((a, b) => Number(b.warning) - Number(a.warning))
  .map(({ step = "", warning }) => [step, warning ? "Waiting" : "Failed"]));

/** @param {Draft.Step} step */
const summaryOf = ({ fields: { prompt, run, push, comment, approval, label } }) =>
  textOf(prompt ?? run ?? push?.branch ?? comment?.body ?? approval?.message ?? label).trim().slice(0, 120);

/** @param {Draft.Step} step */
const tagsOf = ({ kind, fields }) => stepTags({ ...fields, kind, needs: listOf(fields.needs), next: listOf(fields.next).filter(Boolean) });
