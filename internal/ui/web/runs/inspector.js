// The panel that shows one step, or one attempt of it. Until a person chooses, it follows the run.

import { download, messageOf, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { cost, elapsed, isFinal, number, short, withItem } from "../lib/format.js";
import { badge, button, choices, empty, iconButton, notice } from "../lib/dom.js";
import { summary } from "./diagram.js";
import { DiffView } from "./diff.js";
import { activityList, markdown, verbatim } from "./result.js";
import { allSteps } from "./state.js";
import { printedLines, transcriptList } from "./transcript.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { RunState } from "./state.js" */

/** @typedef {{step: string, attempt?: Attempt}} Choice The empty step is the run itself. */

export class Inspector {
  /** @type {Choice | undefined} */
  #choice;
  #tab = "";
  #error = "";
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
   * @param {string} step
   * @param {Attempt} [attempt] by default, whichever is the step's latest
   * @param {boolean} [reveal] scrolls to the panel, where a narrow window has it below
   */
  choose(step, attempt, reveal = true) {
    [this.#choice, this.#error] = [{ step, attempt }, ""];
    this.#draw();
    if (reveal && matchMedia("(max-width: 900px)").matches) document.getElementById("inspector")?.scrollIntoView({ behavior: "smooth" });
  }

  /** Shows what the whole run has changed. */
  showChanges() {
    this.#tab = "Diff";
    this.choose("");
  }

  /** @returns {Choice} */
  chosen() {
    const { attempts, run } = this.#state;
    if (this.#choice) return { ...this.#choice, attempt: this.#choice.attempt ?? this.#state.attemptsOf(this.#choice.step).at(-1) };
    if (run?.status.phase === "Succeeded") return { step: "" };
    const telling = run?.status.phase === "Failed" ? "Failed" : "Running";
    const attempt = attempts.findLast(({ phase }) => phase === telling) ?? attempts.at(-1);
    return { step: attempt?.step ?? "", attempt };
  }

  /** @param {RunStatus} status */
  view(status) {
    const { step: name, attempt } = this.chosen();
    const step = allSteps(this.#state.program?.steps, this.#state.program?.finalSteps).find((other) => other.name === name);
    const summary = name ? this.#state.steps.get(name) : status;
    const phase = attempt?.phase ?? summary?.phase ?? "Pending";
    const ref = attempt ? attempt.finished && String(attempt.id) : summary?.output;
    const { result, error } = ref ? this.#state.result(ref) : {};
    const panes = this.#panes(step, attempt, ref, result, phase);
    const tab = this.#tab in panes ? this.#tab : phase === "Running" && attempt && step?.kind !== "run" ? "Activity" : "Output";

    return h("section.card.inspector", { id: "inspector", "aria-label": "Details" },
      h("div.inspector-head", null,
        h("div.title", null, h("h2", null, attempt ? withItem(attempt) : name || "Result"), badge(phase), attempt && this.#pager(attempt)),
        h("p.muted", null, facts(step, attempt, result))),
      h("div.tabs", null, choices("Part", Object.keys(panes), tab, (chosen) => { this.#tab = chosen; this.#draw(); })),
      h("div.inspector-body", { key: `${name} ${attempt?.id} ${tab}`, tabindex: 0 },
        notice(error ?? this.#error),
        result?.failure ? notice(`${result.failure.reason}: ${result.failure.message ?? ""}`) : name && !attempt && notice(summary?.message, phase === "Failed" ? "Failed" : "Pending"),
        ref && !result ? !error && h("p.muted", null, "Loading…") : panes[tab]()));
  }

  /**
   * @param {ProgramStep | undefined} step
   * @param {Attempt | undefined} attempt
   * @param {string | undefined} ref
   * @param {Result | undefined} result
   * @param {Phase} phase
   */
  #panes(step, attempt, ref, result, phase) {
    /** @type {(part: "output" | "prompt", view: Child) => Child} */
    const excerpt = (part, view) => [view, result?.[part].cut && this.#rest(`${ref}/${part}`)];
    /** @type {Record<string, () => Child>} */
    const panes = {
      Output: () => {
        if (attempt && !attempt.finished) return printedLines(this.#state.activity.get(attempt.id) ?? []) || empty("No output yet");
        if (!result?.output.text) return empty(isFinal(phase) ? "No output" : "No output yet");
        return excerpt("output", result.html && step?.kind !== "run" ? markdown(result.html) : verbatim(result.output.text));
      },
    };
    if (!step) panes.Input = () => (this.#state.program?.input ? verbatim(this.#state.program.input) : empty("No input"));
    if (step?.run) panes.Script = () => verbatim(step.run ?? "");
    if (step?.prompt) {
      panes.Prompt = () => (result?.prompt.text
        ? excerpt("prompt", verbatim(result.prompt.text))
        : [h("p.muted", null, "This is the template. The text that was sent is shown once an attempt has ended."), verbatim(step.prompt ?? "")]);
    }
    if (attempt) panes.Activity = () => activityList((result?.activity ?? this.#state.activity.get(attempt.id) ?? []).filter(({ stream }) => !stream), attempt);
    if (attempt?.finished) panes.Transcript = () => this.#transcript(attempt);
    const ofStep = () => this.#diff(step ? `step=${encodeURIComponent(step.name)}` : "", this.#state.ended);
    if (!attempt) panes.Diff = ofStep;
    else if (attempt.finished) panes.Diff = () => this.#diff(`output=${attempt.id}`);
    if (step && this.#state.attemptsOf(step.name).length > 1) panes["Step's diff"] = ofStep;
    const whole = step && attempt && (step.forEach || step.output) && this.#state.steps.get(step.name)?.output;
    if (whole) panes["Step's output"] = () => this.#stepOutput(whole);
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
   * The output that later steps see, if no single attempt gave it: joined copies, or an output template.
   * @param {string} ref
   */
  #stepOutput(ref) {
    const { result, error } = this.#state.result(ref);
    return [notice(error), result && verbatim(result.output.text), result?.output.cut && this.#rest(`${ref}/output`)];
  }

  /** @param {Attempt} attempt */
  #transcript(attempt) {
    const { result, error } = this.#state.transcript(attempt);
    if (!result) return notice(error) || h("p.muted", null, "Loading…");
    const save = () => this.#save(`transcripts/${attempt.id}/all`, `${attempt.id}-transcript.jsonl`);
    return [transcriptList(result.entries, attempt), result.cut && onlyTheStart(save)];
  }

  /** @param {string} part */
  #rest(part) { return onlyTheStart(() => this.#save(`results/${part}`, `${part.replace("/", "-")}.txt`)); }

  /** @param {Attempt} attempt */
  #pager(attempt) {
    const all = this.#state.attemptsOf(attempt.step);
    const at = all.indexOf(attempt);
    const failed = all.find(({ phase }, i) => i > at && phase === "Failed") ?? all.find(({ phase }) => phase === "Failed");
    const go = (/** @type {Attempt | undefined} */ to) => () => to && this.choose(to.step, to, false);
    return all.length > 1 && h("div.pager", null,
      all.length > 5 && failed && button("Next failure", go(failed), { class: "quiet" }),
      iconButton("left", "Earlier attempt", go(all[at - 1]), { "aria-disabled": String(at === 0) }),
      h("small", null, `${number(at + 1)} of ${number(all.length)}`),
      iconButton("right", "Later attempt", go(all[at + 1]), { "aria-disabled": String(at === all.length - 1) }));
  }

  /**
   * @param {string} path below that of the run
   * @param {string} name of the file, after that of the run
   */
  async #save(path, name) {
    try {
      const response = await request(`${this.#state.path}/${path}`);
      download(`${this.#state.run?.name}-${name}`, await response.blob());
    } catch (error) {
      this.#error = messageOf(error);
      this.#draw();
    }
  }
}

/** @param {() => void} save */
const onlyTheStart = (save) => h("p.cut", null, "Only the start is shown. ", button("Download all of it", save));

/**
 * @param {ProgramStep} [step]
 * @param {Attempt} [attempt]
 * @param {Result} [result]
 */
function facts(step, attempt, result) {
  const usage = result?.usage;
  return [
    step && (result?.model ? summary({ ...step, resolved: result.model }) : step.kind === "run" ? "command" : summary(step)),
    (attempt?.try ?? 1) > 1 && `try ${attempt?.try}`,
    attempt && elapsed(attempt.started, attempt.finished),
    attempt && usage?.tokens && `${cost(usage)} · ${short(usage.tokens)} tokens`,
  ].filter(Boolean).join(" · ");
}
