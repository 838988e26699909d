// A run as a flow of its steps. Its size follows the program, and not the number of copies or passes.

import { h } from "../lib/dom.js";
import { cost, duration, elapsed, number, withItem } from "../lib/format.js";
import { icon } from "../lib/dom.js";
import { empty, mark, meter } from "../lib/dom.js";

/** @import { View } from "../lib/dom.js" */
/** @import { IconName } from "../lib/icons.js" */
/** @import { Inspector } from "./inspector.js" */
/** @import { RunState } from "./state.js" */

/** How many of a step's latest attempts get a cell each. */
const cellsShown = 60;
/** The pixels that a parallel member takes beside its siblings. */
const branchWidth = 218;

/**
 * @param {RunState} state
 * @param {Inspector} inspector
 */
export function diagram(state, inspector) {
  // Without the program, which not everyone may read, there are the steps that have started.
  const steps = state.program?.steps ?? [...state.steps.keys()].map((name) => ({ name, kind: "" }));
  const chosen = inspector.chosen();
  const abreast = Math.floor(((document.querySelector(".canvas")?.clientWidth ?? innerWidth / 2) - 50) / branchWidth);

  /**
   * @param {ProgramStep} step
   * @returns {View}
   */
  function node(step) {
    const status = state.steps.get(step.name);
    const phase = status?.phase ?? "Pending";
    const attempts = state.attemptsOf(step.name);
    return h(step.members ? "div.group" : "div.node", { "data-step": step.name, "data-phase": phase, class: chosen.step === step.name && "chosen" },
      h("button.node-head", { type: "button", "aria-pressed": String(chosen.step === step.name), onclick: () => inspector.choose(step.name) },
        mark(phase), h("strong", null, step.name), h("span.node-figures", null, figures(step, status, attempts.at(-1))),
        !step.members && h("small", null, summary(step))),
      h("div.tags", null, tags(step, status)),
      step.forEach && status?.fanOut && fan(status.fanOut),
      attempts.length > 1 && cells(attempts),
      step.members && h("ol.flow", null, rows(step.members, step.parallel), finalRows(step.finalSteps)));
  }

  /**
   * Draws members one below the other, or in a parallel group side by side and below those that they need.
   * @param {ProgramStep[]} members
   * @param {object} [parallel]
   * @returns {View[]}
   */
  function rows(members, parallel) {
    const item = (/** @type {ProgramStep} */ member) => h("li", null, node(member));
    if (!parallel) return members.map(item);
    return layers(members).map((layer) => layer.length === 1 ? item(layer[0])
      : h("li", null, h("ul.branches", { class: layer.length > abreast && "stacked" }, layer.map(item))));
  }

  /** @param {ProgramStep[]} [finalSteps] */
  function finalRows(finalSteps) {
    return finalSteps && [h("li", null, h("span.tag.finally", null, "finally")), rows(finalSteps)];
  }

  /** @param {Attempt[]} attempts */
  function cells(attempts) {
    return h("div.cells", null,
      attempts.length > cellsShown && h("small", null, `${number(attempts.length - cellsShown)} earlier`),
      attempts.slice(-cellsShown).map((attempt) => h("button.cell", {
        type: "button", tabindex: -1, "data-phase": attempt.phase, class: chosen.attempt === attempt && "chosen",
        title: `${withItem(attempt)}: ${attempt.phase}`, onclick: () => inspector.choose(attempt.step, attempt),
      })));
  }

  if (!steps.length) return empty("Not started yet");
  return h("div.diagram", null, h("ol.flow", null,
    rows(steps, state.program?.parallel),
    finalRows(state.program?.finalSteps),
    h("li", null, h("button.terminal", { type: "button", "aria-pressed": String(!chosen.step), onclick: () => inspector.choose("") }, "Result"))));
}

/**
 * Puts each member one layer below the lowest of those that it needs.
 * @param {ProgramStep[]} members
 */
function layers(members) {
  const needs = new Map(members.map((member) => [member.name, member.needs ?? []]));
  /** @type {Map<string, number>} */
  const depths = new Map();
  /** @type {(name: string) => number} */
  const depthOf = (name) => {
    const depth = depths.get(name) ?? 1 + Math.max(-1, ...(needs.get(name) ?? []).map(depthOf));
    depths.set(name, depth);
    return depth;
  };
  /** @type {ProgramStep[][]} */
  const layered = [];
  for (const member of members) (layered[depthOf(member.name)] ??= []).push(member);
  return layered;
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
 * @param {Attempt} [latest]
 */
function figures(step, status, latest) {
  const running = status?.phase === "Running" && !step.forEach && latest && !latest.finished;
  const time = running ? elapsed(latest.started) : status?.milliseconds && duration(status.milliseconds);
  return [time, status?.cost && cost({ ...status.cost, unpriced: step.unpriced })].filter(Boolean).join(" · ");
}

/**
 * @param {ProgramStep} step
 * @param {StepStatus} [status]
 */
function tags({ kind, needs, when, approval, forEach, loop, parallel, next, uses }, status) {
  /** @type {(name: IconName, text: string, title?: string) => View} */
  const tag = (name, text, title = text) => h("span.tag", { title }, icon(name), h("span", null, text));
  return [
    needs?.some((name) => name !== "$clone") && tag("right", `needs ${needs.join(", ")}`),
    when && tag("when", `when ${when}`),
    approval && kind !== "approval" && tag("person", "approval"),
    approval?.onReject && tag("loop", `if rejected, goes to ${approval.onReject.goto}`),
    forEach && tag("fan", "for each", forEach.items),
    loop && tag("loop", status?.passes ? `pass ${status.passes} of ${loop.max}` : `up to ${loop.max} passes`, loop.until && `until ${loop.until}`),
    uses && tag("right", `uses ${uses}`),
    parallel && tag("fan", "parallel"),
    next?.map((jump) => tag("right", `${jump.when ? "may go" : "goes"} to ${jump.goto}`, jump.when)),
  ];
}

/** @param {NonNullable<StepStatus["fanOut"]>} copies */
function fan({ total, succeeded = 0, failed = 0, failedItems = [] }) {
  const text = `${number(succeeded)} of ${number(total)} succeeded${failed ? `, ${number(failed)} failed` : ""}`;
  return h("div.fan", null, meter(text, ["Succeeded", succeeded / total], ["Failed", failed / total]), h("small", null, text),
    failedItems.length > 0 && h("small", null, `Failed: ${failedItems.join(", ")}${failed > failedItems.length ? ", …" : ""}`));
}
