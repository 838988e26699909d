// The draft, its history and its verdict. The text is the draft: the editor changes it at once, and
// the form and the diagram ask the server to, one change at a time.

import { messageOf, post } from "../lib/api.js";
import { beside, locate, parentOf, refOf, stepAt } from "./outline.js";

/** @import { StepRef } from "./outline.js" */
/** @import { Encoding } from "./text.js" */

/**
 * A change that is still to be made. Its paths are worked out when it is sent.
 * @typedef {object} Intent
 * @property {Draft.Change["op"]} op
 * @property {StepRef} [step]
 * @property {StepRef} [target]
 * @property {Draft.Where} [where] A move without a target passes the next step, or leaves its group.
 * @property {string} [field]
 * @property {unknown} [value]
 */

/** @typedef {{name: string, text: string, encoding: Encoding, file: string}} Source The file is a path, or "" for a text from elsewhere. */

/**
 * What all the snapshots since one opening share. Undoing an opening brings back the origin before it.
 * @typedef {object} Origin
 * @property {string} key under which the browser stores the draft
 * @property {string} kept the text as it was last opened, saved or downloaded
 * @property {string} version of the file on disk, which saving may replace
 */

/** @typedef {Source & {origin: Origin, chosen: string, pending: Intent[]}} Snapshot It is never changed, so the history can share it. */

/** @param {Snapshot} snapshot */
export const isUnsaved = ({ text, origin, pending }) => text !== origin.kept || pending.length > 0;

const historyDepth = 200;
/** In milliseconds. */
const [typingPause, retryPause] = [150, 2000];

export class DraftState {
  /** @type {Draft.Result | undefined} It is about an earlier text unless fresh is set. */
  result;
  /** Why the text could not be checked. */
  error = "";
  /** Why the last change was not made. */
  refusal = "";
  /** @type {string[]} what else the last change did */
  effects = [];
  /** Names what is being typed in. Typing there is one entry in the history. */
  typing = "";
  /** @type {Set<() => void>} */
  listeners = new Set();

  /** @type {Snapshot[]} */
  #past = [];
  /** @type {Snapshot[]} */
  #future = [];
  /** @type {Source | undefined} */
  #checked;
  /** @type {Intent | undefined} */
  #sent;
  /** Is set while the same text is to be checked again. */
  #doubted = false;
  #asking = false;
  #timer = 0;

  /** @param {Snapshot} now */
  constructor(now) {
    this.now = now;
  }

  get fresh() { return sameSource(this.#checked, this.now); }
  get settled() { return this.fresh && !this.#doubted && !this.now.pending.length; }
  get unsaved() { return isUnsaved(this.now); }
  get outline() { return this.result?.outline; }
  get chosen() { return stepAt(this.outline, this.now.chosen) ?? this.outline; }
  get canUndo() { return this.#past.length > 0; }
  get canRedo() { return this.#future.length > 0; }

  /** @param {Draft.Change["op"]} op */
  can(op) { return this.result?.ops?.includes(op) ?? false; }

  changed() { for (const listener of this.listeners) listener(); }

  /** @param {string} chosen */
  choose(chosen) {
    if (chosen === this.now.chosen) return;
    this.now = { ...this.now, chosen };
    this.changed();
  }

  /** @param {string} text from the editor */
  type(text) { this.#record({ text }, "editor"); }

  /**
   * @param {Intent} intent
   * @param {string} [typing] names the input, if this is one of a run of keys
   */
  change(intent, typing = "") {
    const { pending } = this.now;
    const outdated = typing && typing === this.typing && pending.at(-1) !== this.#sent;
    this.#record({ pending: [...(outdated ? pending.slice(0, -1) : pending), intent] }, typing);
  }

  /** @param {Source & Partial<Snapshot> & {origin: Origin}} source */
  replace(source) {
    this.result = this.#checked = undefined;
    this.#record({ chosen: "", pending: [], ...source }, "");
  }

  undo() { this.#travel(this.#past, this.#future); }
  redo() { this.#travel(this.#future, this.#past); }
  forgetHistory() { this.#past = []; }

  /** Checks the same text again, since the files that it names may have changed. */
  recheck() {
    this.#doubted = true;
    this.#askAfter(0);
  }

  /**
   * Waits for the pending changes, and reports whether they were made.
   * @returns {Promise<boolean>}
   */
  drained() {
    return new Promise((resolve) => {
      const look = () => {
        if (this.now.pending.length && !this.error) return;
        this.listeners.delete(look);
        resolve(!this.now.pending.length);
      };
      this.listeners.add(look);
      look();
    });
  }

  /**
   * @param {Partial<Snapshot>} changes
   * @param {string} typing
   */
  #record(changes, typing) {
    if (!typing || typing !== this.typing) [this.#past, this.effects] = [[...this.#past.slice(1 - historyDepth), this.now], []];
    [this.now, this.#future, this.typing, this.refusal] = [{ ...this.now, ...changes }, [], typing, ""];
    this.#askAfter(typing ? typingPause : 0);
  }

  /**
   * @param {Snapshot[]} from
   * @param {Snapshot[]} to
   */
  #travel(from, to) {
    let next = from.pop();
    // A change that was refused has left an entry that would do nothing.
    while (next && sameSource(next, this.now) && !next.pending.length && !this.now.pending.length) next = from.pop();
    if (next) to.push(this.now);
    [this.now, this.typing, this.refusal, this.effects] = [next ?? this.now, "", "", []];
    this.#askAfter(0);
  }

  /** @param {number} pause */
  #askAfter(pause) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => { this.#timer = 0; this.#ask(); }, pause);
    this.changed();
  }

  /** Makes the next pending change or, if the outline is not that of the text, checks the text first. */
  async #ask() {
    if (this.#asking || this.settled) return;
    const asked = this.now;
    const intent = this.fresh ? asked.pending[0] : undefined;
    const change = intent && changeOf(intent, this.outline);
    if (intent && !change) {
      this.#refuse(intent, "The change was not made: its step is no longer in the text.");
      return this.#askAfter(0);
    }
    [this.#asking, this.#sent] = [true, intent];
    try {
      const result = await post("builder/edit", { name: asked.name, text: asked.text, file: asked.file, change });
      this.error = "";
      // If the text has changed meanwhile, the intent is still pending, and is sent again with the new one.
      if (sameSource(asked, this.now) && (!intent || intent === this.now.pending[0])) this.#take(result, intent, change);
    } catch (error) {
      this.error = messageOf(error);
    }
    [this.#asking, this.#sent] = [false, undefined];
    if (this.#timer) this.changed();
    else this.#askAfter(this.error ? retryPause : 0);
  }

  /**
   * @param {Draft.Result} result
   * @param {Intent} [intent]
   * @param {Draft.Change} [change]
   */
  #take(result, intent, change) {
    if (intent && result.refused) this.#refuse(intent, result.refused);
    else if (change) {
      const follow = follower(change, result);
      const pending = this.now.pending.slice(1).map((later) => ({ ...later, step: later.step && follow(later.step), target: later.target && follow(later.target) }));
      const chosen = change.op === "insert" ? result.step : this.chosen && locate(result.outline, follow(refOf(this.chosen)))?.path;
      this.now = { ...this.now, name: result.name, text: result.text, pending, chosen: chosen ?? nearest(result.outline, this.now.chosen) };
      this.effects = [...new Set([...this.effects, ...(result.effects ?? [])])];
    }
    [this.result, this.#checked, this.#doubted] = [result, this.now, false];
  }

  /**
   * @param {Intent} intent the first that is pending
   * @param {string} reason
   */
  #refuse({ op, value }, reason) {
    this.refusal = `${reason}${op === "set" && typeof value === "string" ? `\nYou typed: ${value}` : ""}`;
    this.now = { ...this.now, pending: this.now.pending.slice(1) };
  }
}

/**
 * @param {Source | undefined} a
 * @param {Source} b
 */
const sameSource = (a, b) => a?.text === b.text && a.name === b.name && a.file === b.file && a.encoding === b.encoding;

/**
 * Gives nothing if a step cannot be found.
 * @param {Intent} intent
 * @param {Draft.Step} [outline]
 */
function changeOf({ step, target, ...rest }, outline) {
  const [from, to] = [step && locate(outline, step)?.path, target && locate(outline, target)?.path];
  if ((step && from === undefined) || (target && to === undefined)) return undefined;
  const passed = rest.op === "move" && from && !target ? passedBy(from, rest.where, outline) : undefined;
  return /** @type {Draft.Change} */ ({ ...rest, step: from, target: passed ?? to });
}

/**
 * The sibling that a step passes when it moves by one place, or else its group.
 * @param {string} path
 * @param {Draft.Where | undefined} where
 * @param {Draft.Step} [outline]
 */
export function passedBy(path, where, outline) {
  const sibling = beside(path, where === "before" ? -1 : 1);
  return sibling !== path && stepAt(outline, sibling) ? sibling : parentOf(path);
}

/**
 * Returns a function that keeps a reference on the changed step, which may have another name or place now.
 * @param {Draft.Change} change
 * @param {Draft.Result} result
 * @returns {(ref: StepRef) => StepRef}
 */
function follower(change, { outline, step }) {
  const changed = step ? stepAt(outline, step) : undefined;
  return (ref) => (changed && change.op !== "delete" && "step" in change && ref.path === change.step ? refOf(changed) : ref);
}

/**
 * What to choose in place of a step that is gone.
 * @param {Draft.Step | undefined} outline
 * @param {string} path
 */
const nearest = (outline, path) => [path, beside(path, -1), parentOf(path)].find((near) => stepAt(outline, near)) ?? "";
