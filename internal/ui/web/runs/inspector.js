// The panel that shows the run's result, one step, or one attempt of it.

import { cost, elapsed, isFinal, number, short, withItem } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { param, setParams } from "../lib/router.js";
import { when } from "../lib/view.js";
import { badge, button, choices, empty, markdown, notice } from "../lib/widgets.js";
import { html, keyed, nothing } from "../third_party/lit.js";
import { artifacts } from "./artifacts.js";
import { choose, linkTo } from "./choice.js";
import { summary } from "./diagram.js";
import { DiffView } from "./diff.js";
import { verbatim } from "./text.js";
import { activityList, onlyTheStart, printedLines, transcript } from "./transcript.js";

/** @import { Choice } from "./choice.js" */
/** @import { RunState } from "./state.js" */

export class Inspector {
  /** @type {DiffView | undefined} the one that was shown last */
  #diffView;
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
   * @param {RunStatus} status
   * @param {Choice} choice
   */
  view(status, choice) {
    const { step: name, attempt } = choice;
    const step = this.#state.declared.get(name);
    const outcome = name ? this.#state.steps.get(name) : status;
    const phase = attempt ? this.#state.phaseOf(attempt) : outcome?.phase ?? "Pending";
    const closed = this.#state.denied.read;
    const ref = closed ? undefined : attempt ? attempt.finished && String(attempt.id) : outcome?.output;
    const { value: result, error } = ref ? this.#state.result(ref) : {};
    const loading = Boolean(ref && !result);
    /** @type {Record<string, () => unknown>} */
    const panes = closed ? { Output: () => empty("Results are closed to you") } : this.#panes(choice, ref, result, phase);
    const tab = Object.hasOwn(panes, param("tab")) ? param("tab") : panes.Activity && !attempt?.finished && step?.kind !== "run" ? "Activity" : "Output";
    // An attempt that succeeded does not say why its step failed.
    const ofStep = name && (!attempt || (outcome?.phase === "Failed" && !this.#state.attemptsOf(name).some((other) => this.#state.isLastingFailure(other))));
    const cause = result?.failure ? `${result.failure.reason}: ${result.failure.message ?? ""}` : ofStep && outcome?.message;

    return html`
      <section class="card inspector" id="inspector" aria-label="Details">
        <div class="inspector-head">
          <div class="title">
            <h2>${attempt ? withItem(attempt) : name || "Result"}</h2>
            ${attempt && phase === "Waiting" ? badge(phase, "Interrupted") : badge(phase)}
            <a class="button quiet square" href=${linkTo(choice)} title="Link to this" aria-label="Link to this">${icon("link")}</a>
            ${when(attempt, (shown) => this.#pager(shown))}
          </div>
          <p class="muted">${facts(step, attempt, result, phase)}</p>
        </div>
        <div class="tabs">${choices("Part", Object.keys(panes), tab, (chosen) => setParams({ tab: chosen }))}</div>
        ${keyed(`${name} ${attempt?.id} ${tab}`, html`
          <div class="inspector-body" tabindex="0" aria-busy=${loading && !error}>
            ${notice(error)}${notice(this.#unknown(choice), "Waiting")}
            ${notice(cause, result?.failure || outcome?.phase === "Failed" ? "Failed" : "Pending")}
            ${loading ? when(!error, () => html`<p class="muted">Loading…</p>`) : panes[tab]()}
          </div>`)}
      </section>`;
  }

  /**
   * Says so if the address names what the run does not have.
   * @param {Choice} choice
   */
  #unknown({ step, attempt }) {
    if (step && this.#state.program && !this.#state.declared.has(step)) return `This run has no step '${step}'.`;
    return param("attempt") && !attempt && `Attempt ${param("attempt")} is not among those that have been read.`;
  }

  /**
   * @param {Choice} choice
   * @param {string | undefined} ref
   * @param {Result | undefined} result
   * @param {Phase} phase
   */
  #panes(choice, ref, result, phase) {
    const { attempt } = choice;
    const state = this.#state;
    const step = state.declared.get(choice.step);
    const live = (attempt && state.activity.get(attempt.id)) ?? [];
    /** @type {Record<string, () => unknown>} */
    const panes = {
      Output: () => {
        if (!ref || !result?.output.text) return printedLines(live) || empty(isFinal(phase) ? "No output" : "No output yet");
        const { html: rendered, output } = result;
        const isProse = rendered && step?.kind !== "run" && !output.text.includes("\x1b");
        return [isProse ? markdown(rendered) : verbatim(output.text), this.#rest(ref, "output", output), when(state.answers.get(ref), (answer) => this.#answer(answer))];
      },
    };
    if (!choice.step) panes.Input = () => (state.program?.input ? verbatim(state.program.input) : empty("No input"));
    if (step?.run) panes.Script = () => verbatim(step.run ?? "");
    if (step?.prompt) {
      panes.Prompt = () => (ref && result?.prompt.text
        ? [verbatim(result.prompt.text), this.#rest(ref, "prompt", result.prompt)]
        : html`<p class="muted">This is the template. The text that was sent is shown once an attempt has ended.</p>${verbatim(step.prompt ?? "")}`);
    }
    if (attempt) panes.Activity = () => activityList(result?.activity ?? live, attempt, phase === "Running");
    if (attempt?.finished) panes.Transcript = () => transcript(state, attempt);
    const ofStep = () => this.#diff(step ? `step=${encodeURIComponent(step.name)}` : "", state.ended);
    if (!attempt) panes.Diff = ofStep;
    else if (attempt.finished) panes.Diff = () => this.#diff(`output=${attempt.id}`);
    if ((!attempt || attempt.finished) && (step ?? state.program)?.keepsFiles) panes.Artifacts = () => artifacts(state, choice);
    if (step && state.attemptsOf(step.name).length > 1) panes["Step's diff"] = ofStep;
    const whole = step && attempt && (step.forEach || step.output) && state.steps.get(step.name)?.output;
    if (whole) panes["Step's output"] = () => this.#text(whole);
    return panes;
  }

  /**
   * @param {string} query
   * @param {number} [version]
   */
  #diff(query, version) {
    if (this.#diffView?.query !== query) this.#diffView = new DiffView(this.#state, query, this.#draw);
    return this.#diffView.view(version);
  }

  /**
   * An output that no single attempt gave: joined copies, an output template, or a person's answer.
   * @param {string} ref
   */
  #text(ref) {
    const { value, error } = this.#state.result(ref);
    return [notice(error), when(value, ({ output }) => [verbatim(output.text), this.#rest(ref, "output", output)])];
  }

  /** @param {string} ref */
  #answer(ref) {
    return html`<section class="answer"><h3>${icon("person")}A person answered</h3>${this.#text(ref)}</section>`;
  }

  /**
   * @param {string} ref
   * @param {"output" | "prompt"} part
   * @param {Excerpt} shown
   */
  #rest(ref, part, shown) {
    return when(shown.cut, () => onlyTheStart(() => this.#state.fetcher.save(`results/${ref}/${part}`, `${this.#state.run?.name}-${ref}-${part}.txt`)));
  }

  /** @param {Attempt} attempt */
  #pager(attempt) {
    const all = this.#state.attemptsOf(attempt.step);
    if (all.length < 2) return nothing;
    const at = all.indexOf(attempt);
    const failed = all.find(({ phase }, i) => i > at && phase === "Failed") ?? all.find(({ phase }) => phase === "Failed");
    const go = (/** @type {Attempt | undefined} */ to) => () => to && choose({ step: to.step, attempt: to });
    // A button that was disabled would lose the focus.
    /** @type {(name: "left" | "right", label: string, to?: Attempt) => unknown} */
    const turn = (name, label, to) =>
      html`<button type="button" class="button quiet square" title=${label} aria-label=${label} aria-disabled=${!to} @click=${go(to)}>${icon(name)}</button>`;
    return html`<div class="pager">
      ${when(all.length > 5 && failed, () => button("Next failure", go(failed), { class: "quiet" }))}
      ${turn("left", "Earlier attempt", all[at - 1])}<small>${number(at + 1)} of ${number(all.length)}</small>${turn("right", "Later attempt", all[at + 1])}
    </div>`;
  }
}

/**
 * @param {ProgramStep | undefined} step
 * @param {Attempt | undefined} attempt
 * @param {Result | undefined} result
 * @param {Phase} phase
 */
function facts(step, attempt, result, phase) {
  const usage = result?.usage;
  return [
    step && (result?.model ? summary({ ...step, resolved: result.model }) : step.kind === "run" ? "command" : summary(step)),
    (attempt?.try ?? 1) > 1 && `try ${attempt?.try}`,
    attempt && phase !== "Waiting" && elapsed(attempt.started, attempt.finished),
    attempt && usage?.tokens && `${cost(usage)} · ${short(usage.tokens)} tokens`,
  ].filter(Boolean).join(" · ");
}
