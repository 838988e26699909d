// A run as a flow of its steps. Its size follows the program, and not the number of copies or passes.

import { diagram, stepTags } from "../lib/diagram.js";
import { cost, duration, elapsed, number, withItem } from "../lib/format.js";
import { when } from "../lib/view.js";
import { empty, mark, meter } from "../lib/widgets.js";
import { html } from "../third_party/lit.js";
import { choose, reveal } from "./choice.js";

/** @import { Box, Flow } from "../lib/diagram.js" */
/** @import { Choice } from "./choice.js" */
/** @import { RunState } from "./state.js" */

/** How many of a step's latest attempts get a cell each, and how many of its earlier failures. */
const [latestShown, failuresShown] = [60, 15];

/**
 * @param {RunState} state
 * @param {Choice} choice
 */
export function runDiagram(state, choice) {
  // Without the program, which not everyone may read, there are the steps that have started.
  const steps = state.program?.steps ?? [...state.steps.keys()].map((name) => ({ name, kind: "" }));
  if (!steps.length) return empty("Not started yet");

  /** @type {(members: ProgramStep[], group?: {parallel?: object, finalSteps?: ProgramStep[]}) => Flow} */
  const flowOf = (members, group) => ({ boxes: members.map(boxOf), parallel: Boolean(group?.parallel), final: group?.finalSteps?.map(boxOf) });

  /**
   * @param {ProgramStep} step
   * @returns {Box}
   */
  function boxOf(step) {
    const status = state.steps.get(step.name);
    const phase = status?.phase === "Running" && state.halted ? "Waiting" : status?.phase ?? "Pending";
    const attempts = state.attemptsOf(step.name);
    const latest = attempts.at(-1);
    const since = !step.forEach && latest && state.phaseOf(latest) === "Running" ? latest.started : undefined;
    return {
      id: step.name, title: step.name, phase, mark: mark(phase), needs: step.needs, figures: figures(step, status, since),
      summary: !step.members && summary(step),
      body: [stepTags(step, status?.passes), when(step.forEach && status?.fanOut, fan), when(attempts.length > 1, () => cells(attempts))],
      flow: step.members && flowOf(step.members, step),
    };
  }

  /** @param {Attempt[]} attempts */
  function cells(attempts) {
    const earlier = attempts.slice(0, -latestShown);
    const failures = earlier.filter((attempt) => state.isLastingFailure(attempt)).slice(0, failuresShown);
    return html`<div class="cells">${failures.map(cell)}${
      when(earlier.length - failures.length, (hidden) => html`<small>${number(hidden)} ${failures.length ? "more" : "earlier"}</small>`)}${
      attempts.slice(-latestShown).map(cell)}</div>`;
  }

  /** @param {Attempt} attempt */
  function cell(attempt) {
    const phase = state.phaseOf(attempt);
    const retried = phase === "Failed" && !state.isLastingFailure(attempt);
    return html`<button type="button" tabindex="-1" class="cell ${choice.attempt === attempt ? "chosen" : ""} ${retried ? "retried" : ""}" data-phase=${phase}
      title="${withItem(attempt)}: ${phase}${retried ? ", and tried again" : ""}" @click=${() => reveal({ step: attempt.step, attempt })}></button>`;
  }

  return diagram(flowOf(steps, state.program), { chosen: choice.step, end: "Result", choose: (step, byArrowKey) => (byArrowKey ? choose : reveal)({ step }) });
}

/** @param {ProgramStep} step */
export function summary(step) {
  if (step.kind === "run") return `$ ${step.run?.trim().split("\n")[0]}`;
  if (step.kind === "prompt") return [step.role && `@${step.role}`, step.resolved].filter(Boolean).join(" · ");
  return step.uses ? `uses ${step.uses}` : step.kind;
}

/**
 * @param {ProgramStep} step
 * @param {StepStatus} [status]
 * @param {string} [since] when the attempt that is running began
 */
function figures(step, status, since) {
  const time = since ? elapsed(since) : status?.milliseconds && duration(status.milliseconds);
  return [time, status?.cost && cost({ ...status.cost, unpriced: step.unpriced })].filter(Boolean).join(" · ");
}

/** @param {NonNullable<StepStatus["fanOut"]>} copies */
function fan({ total, succeeded = 0, failed = 0, failedItems = [] }) {
  const text = `${number(succeeded)} of ${number(total)} succeeded${failed ? `, ${number(failed)} failed` : ""}`;
  return html`<div class="fan">${meter(text, ["Succeeded", succeeded / total], ["Failed", failed / total])}<small>${text}</small>${
    when(failedItems.length, () => html`<small>Failed items: ${failedItems.join(", ")}${failed > failedItems.length ? ", …" : ""}</small>`)}</div>`;
}
