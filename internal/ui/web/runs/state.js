// What is known of one run, kept up to date from the server's stream.

import { get, messageOf, repeat, roleCheck, stream } from "../lib/api.js";
import { isFinal } from "../lib/format.js";
import { Fetcher } from "./fetcher.js";

const linesKept = 500;

export class RunState {
  /** @type {Run | undefined} */
  run;
  /** @type {Program | undefined} */
  program;
  /** @type {Map<string, ProgramStep>} the program's steps, each group before its members */
  declared = new Map();
  /** @type {Map<string, StepStatus>} */
  steps = new Map();
  /** @type {Attempt[]} in the order of their ids */
  attempts = [];
  /** @type {Map<number, Activity[]>} of the attempts that are running */
  activity = new Map();
  /** How many attempts have ended. */
  ended = 0;
  /** @type {Map<number, Remark>} by attempt */
  remarks = new Map();
  /** @type {Record<number, string>} by wait, the record of the output in which a model asks */
  asked = {};
  /** @type {Denials} */
  denied = {};
  /** @type {Map<string, string>} the record of a person's answer, by that of the question */
  answers = new Map();
  /** @type {Ending} */
  ending = {};
  /** Whether the run has been deleted. */
  gone = false;
  /** Why the page may be out of date. */
  connectionError = "";
  /** Why the page lacks the program or some attempts. */
  notice = "";
  /** @type {string[]} what became of a local run's files, or of a copy in the archive */
  fileNotices = [];

  /** @type {Map<number, Attempt>} */
  #byID = new Map();
  /** @type {Map<string, Attempt[]>} */
  #byStep = new Map();
  /** @type {Map<string, number>} the id of the latest attempt at each path */
  #latestAt = new Map();
  #connection = new AbortController();
  #changed;

  /**
   * @param {string} path of the run on the server
   * @param {AbortSignal} signal
   * @param {() => void} changed
   */
  constructor(path, signal, changed) {
    this.path = path;
    this.fetcher = new Fetcher(path, signal, changed);
    this.#changed = changed;
    this.#connect(signal);
    repeat(roleCheck, signal, () => this.#checkRoles(signal));
  }

  /** @param {number} id */
  attempt(id) { return this.#byID.get(id); }

  /** @param {string} step */
  attemptsOf(step) { return this.#byStep.get(step) ?? []; }

  /**
   * Reports whether an attempt failed, and no other has taken its place.
   * @param {Attempt} attempt
   */
  isLastingFailure({ id, path, phase }) { return phase === "Failed" && this.#latestAt.get(path) === id; }

  /** The attempts whose failure ended the run, as far as they have arrived. */
  get fatal() { return (this.ending.failures ?? []).flatMap((id) => this.attempt(id) ?? []).filter((attempt) => this.isLastingFailure(attempt)); }

  /** Whether nothing carries the run on, although it has not ended. */
  get halted() {
    const { phase = "Pending", reason = "" } = this.run?.status ?? {};
    return !isFinal(phase) && (this.gone || ["Interrupted", "Restored"].includes(reason));
  }

  /**
   * An attempt that was cut off has no end, but does not run either.
   * @param {Attempt} attempt
   * @returns {Phase}
   */
  phaseOf({ phase, step }) {
    const suspended = this.run?.status.reason === "Suspended" && this.steps.get(step)?.phase === "Waiting";
    return phase === "Running" && (this.halted || suspended) ? "Waiting" : phase;
  }

  /**
   * @param {string} ref
   * @returns {{value?: Result, error?: string}}
   */
  result(ref) { return this.fetcher.get(`results/${ref}`); }

  /**
   * Follows the run until nothing more will come, in place of an earlier call.
   * @param {AbortSignal} signal
   */
  #connect(signal) {
    this.#connection.abort();
    this.#connection = new AbortController();
    const stop = AbortSignal.any([signal, this.#connection.signal]);
    repeat(1000, stop, () => this.#follow(stop));
  }

  /**
   * A stream has what the person's roles allowed when it was opened, so a new role needs a new one.
   * @param {AbortSignal} signal
   */
  async #checkRoles(signal) {
    if (this.gone || Object.keys(this.denied).length === 0) return;
    const denied = await get(`${this.path}/denied`, signal).catch(() => this.denied);
    if (JSON.stringify(denied) !== JSON.stringify(this.denied)) this.#connect(signal);
  }

  /**
   * Follows one connection, and reports whether nothing more will come. A hidden tab gives its
   * connection up, since a browser has only six for all tabs.
   * @param {AbortSignal} signal
   */
  async #follow(signal) {
    const hidden = new AbortController();
    const stop = AbortSignal.any([signal, hidden.signal]);
    document.addEventListener("visibilitychange", () => hidden.abort(), { signal: stop });
    const open = this.attempts.find((attempt) => !attempt.finished);
    const after = open ? open.id - 1 : this.attempts.at(-1)?.id ?? 0;
    try {
      await stream(`${this.path}/events?uid=${this.run?.uid ?? ""}&after=${after}`, stop, (event) => this.#apply(event));
      return this.run && isFinal(this.run.status.phase);
    } catch (error) {
      if (!stop.aborted) this.connectionError = messageOf(error);
      return this.gone;
    } finally {
      hidden.abort();
      this.#changed();
    }
  }

  /** @param {RunEvent} event */
  #apply({ run, asked, denied, program, attempt, activity, remark, answer, ending, notice, fileNotices, error, gone }) {
    this.gone = gone ?? false;
    if (error) throw new Error(error);
    if (run) {
      [this.run, this.asked, this.denied, this.connectionError] = [run, asked ?? {}, denied ?? {}, ""];
      this.steps = new Map(run.status.steps?.map((step) => [step.name, step]));
    }
    if (program) {
      this.program = program;
      this.declared = new Map(allSteps(program.steps, program.finalSteps).map((step) => [step.name, step]));
    }
    if (attempt) this.#note(attempt);
    if (remark) this.remarks.set(remark.attempt, remark);
    if (answer) this.answers.set(answer.question, answer.ref);
    if (activity) {
      const lines = this.activity.get(activity.attempt) ?? [];
      if (activity.n > (lines.at(-1)?.n ?? 0)) this.activity.set(activity.attempt, [...lines.slice(1 - linesKept), activity]);
    }
    this.ending = ending ?? this.ending;
    this.notice = notice ?? this.notice;
    this.fileNotices = fileNotices ?? this.fileNotices;
    this.#changed();
  }

  /** @param {Attempt} attempt */
  #note(attempt) {
    const known = this.#byID.get(attempt.id);
    if (attempt.finished) this.activity.delete(attempt.id);
    if (attempt.finished && !known?.finished) this.ended++;
    if (known) {
      if (!known.finished) Object.assign(known, attempt);
      return;
    }
    this.#byID.set(attempt.id, attempt);
    this.#latestAt.set(attempt.path, Math.max(attempt.id, this.#latestAt.get(attempt.path) ?? 0));
    this.#byStep.set(attempt.step, this.attemptsOf(attempt.step));
    for (const list of [this.attempts, this.attemptsOf(attempt.step)]) {
      list.splice(list.findLastIndex((other) => other.id < attempt.id) + 1, 0, attempt);
    }
  }
}

/**
 * @param {ProgramStep[]} [steps]
 * @param {ProgramStep[]} [finalSteps]
 * @returns {ProgramStep[]}
 */
const allSteps = (steps = [], finalSteps = []) => [...steps, ...finalSteps].flatMap((step) => [step, ...allSteps(step.members, step.finalSteps)]);
