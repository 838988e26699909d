// Which step and attempt a run's page shows. The address says so, and until then the page follows the run.

import { linkWith, param, setParams } from "../lib/router.js";

/** @import { RunState } from "./state.js" */

/** @typedef {{step: string, attempt?: Attempt}} Choice The empty step is the run itself. */

/** @param {Choice} choice */
const paramsOf = ({ step, attempt }) => ({ step: step || "-", attempt: attempt?.id });

/** @param {Choice} choice */
export const linkTo = (choice) => linkWith(paramsOf(choice));

/** @param {Choice} choice without an attempt, the page picks one */
export const choose = (choice) => setParams(paramsOf(choice));

/**
 * Chooses, and scrolls to the details where a narrow window has them below.
 * @param {Choice} choice
 */
export function reveal(choice) {
  choose(choice);
  if (matchMedia("(max-width: 900px)").matches) document.getElementById("inspector")?.scrollIntoView();
}

/**
 * @param {RunState} state
 * @returns {Choice}
 */
export function chosen(state) {
  if (param("attempt")) {
    const attempt = state.attempt(Number(param("attempt")));
    return { step: attempt?.step ?? param("step"), attempt };
  }
  if (param("step")) return param("step") === "-" ? { step: "" } : withAttempt(state, param("step"));
  if (state.run?.status.phase === "Succeeded") return { step: "" };
  if (state.run?.status.phase === "Failed") return failure(state);
  const attempt = state.attempts.findLast(({ phase }) => phase === "Running") ?? state.attempts.at(-1);
  return { step: attempt?.step ?? "", attempt };
}

/**
 * What ended a run that has failed. That need not be an attempt: a person may have said no.
 * @param {RunState} state
 * @returns {Choice}
 */
export function failure(state) {
  const [attempt] = state.fatal;
  if (attempt) return { step: attempt.step, attempt };
  const failed = [...state.steps.values()].filter(({ phase }) => phase === "Failed");
  const step = failed.findLast(({ reason }) => reason === state.run?.status.reason);
  return step ? withAttempt(state, step.name) : { step: "" };
}

/**
 * Picks the attempt that explains a step's phase.
 * @param {RunState} state
 * @param {string} step
 */
function withAttempt(state, step) {
  const attempts = state.attemptsOf(step);
  const failed = state.steps.get(step)?.phase === "Failed" &&
    (state.fatal.find((attempt) => attempt.step === step) ?? attempts.findLast((attempt) => state.isLastingFailure(attempt)));
  return { step, attempt: failed || attempts.at(-1) };
}
