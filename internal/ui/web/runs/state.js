// What is known of one run, kept up to date from the server's stream.

import { get, messageOf, repeat, stream } from "../lib/api.js";
import { isFinal } from "../lib/format.js";

const linesKept = 200;
const resultsKept = 32;

export class RunState {
  /** @type {Run | undefined} */
  run;
  /** @type {Program | undefined} */
  program;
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
  /** Why the page may be out of date. */
  connectionError = "";
  /** Why the page lacks the program or some attempts. */
  notice = "";
  /** @type {string[]} what became of a local run's files */
  fileNotices = [];

  /** @type {Map<number, Attempt>} */
  #byID = new Map();
  /** @type {Map<string, Attempt[]>} */
  #byStep = new Map();
  /** @type {Map<string, {result?: any, error?: string}>} by path */
  #results = new Map();
  #changed;

  /**
   * @param {string} path of the run on the server
   * @param {AbortSignal} signal
   * @param {() => void} changed
   */
  constructor(path, signal, changed) {
    this.path = path;
    this.#changed = changed;
    repeat(1000, signal, () => this.#follow(signal));
  }

  /** @param {string} step */
  attemptsOf(step) { return this.#byStep.get(step) ?? []; }

  /**
   * @param {string} ref
   * @returns {{result?: Result, error?: string}}
   */
  result(ref) { return this.#fetched(`results/${ref}`); }

  /**
   * @param {Attempt} attempt one that has ended
   * @returns {{result?: Transcript, error?: string}}
   */
  transcript(attempt) { return this.#fetched(`transcripts/${attempt.id}`); }

  /**
   * Gives what has been fetched, and otherwise fetches it for the next drawing.
   * @param {string} path
   */
  #fetched(path) {
    if (!this.#results.has(path)) {
      if (this.#results.size >= resultsKept) this.#results.clear();
      this.#results.set(path, {});
      get(`${this.path}/${path}`)
        .then((result) => ({ result }), (error) => ({ error: messageOf(error) }))
        .then((outcome) => { this.#results.set(path, outcome); this.#changed(); });
    }
    return this.#results.get(path) ?? {};
  }

  /**
   * Follows one connection, and reports whether the run has ended. A hidden tab gives its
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
      await stream(`${this.path}/events?after=${after}`, stop, (event) => this.#apply(event));
      return this.run && isFinal(this.run.status.phase);
    } catch (error) {
      if (!stop.aborted) this.connectionError = messageOf(error);
      return false;
    } finally {
      hidden.abort();
      this.#changed();
    }
  }

  /** @param {RunEvent} event */
  #apply({ run, program, attempt, activity, remark, notice, fileNotices, error }) {
    if (error) throw new Error(error);
    if (run) {
      this.run = run;
      this.steps = new Map(run.status.steps?.map((step) => [step.name, step]));
      this.connectionError = "";
    }
    if (attempt) this.#note(attempt);
    if (remark) this.remarks.set(remark.attempt, remark);
    if (activity) {
      const lines = this.activity.get(activity.attempt) ?? [];
      if (activity.n > (lines.at(-1)?.n ?? 0)) this.activity.set(activity.attempt, [...lines.slice(1 - linesKept), activity]);
    }
    this.program = program ?? this.program;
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
    this.#byStep.set(attempt.step, this.attemptsOf(attempt.step));
    for (const list of [this.attempts, this.attemptsOf(attempt.step)]) {
      list.splice(list.findLastIndex((other) => other.id < attempt.id) + 1, 0, attempt);
    }
  }
}

/**
 * Lists every step, each group before its members.
 * @param {ProgramStep[]} [steps]
 * @param {ProgramStep[]} [finalSteps]
 * @returns {ProgramStep[]}
 */
export const allSteps = (steps = [], finalSteps = []) => [...steps, ...finalSteps].flatMap((step) => [step, ...allSteps(step.members, step.finalSteps)]);
