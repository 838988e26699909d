// Keeps drafts in the browser. A tab's own is in its session storage, for a reload. One that is not
// saved is also in local storage, under a key that no other tab writes, for when the tab is closed.

import { session } from "../lib/api.js";

/** @import { DraftState, Snapshot } from "./state.js" */

/** @typedef {{key: string, at: string, now: Snapshot, kept: string, version: string}} Stored */

const pause = 200;

/** Two people may sign in with one browser. */
const prefix = () => `draft ${JSON.stringify(session.user ?? "")} `;
const newKey = () => prefix() + crypto.getRandomValues(new Uint32Array(2)).join("-");

/**
 * @param {Storage} storage
 * @param {string} key
 * @returns {Stored | undefined}
 */
function read(storage, key) {
  try {
    const stored = JSON.parse(storage.getItem(key) ?? "");
    return typeof stored.now.text === "string" ? stored : undefined;
  } catch {
    return undefined;
  }
}

/** The draft that this tab had before it was loaded again. */
export const draftOfTab = () => read(sessionStorage, prefix());

export class DraftStorage {
  /** Is set while the browser refuses to store the draft. */
  failed = false;
  /** A duplicated tab starts with the same session storage, so each load takes a new key. */
  #key = newKey();
  #timer = 0;
  #changedAt = new Date().toISOString();
  #state;

  /** @param {DraftState} state */
  constructor(state) {
    this.#state = state;
    let last = /** @type {unknown[]} */ ([]);
    state.listeners.add(() => {
      const parts = [state.now, state.kept, state.version];
      if (parts.every((part, i) => part === last[i])) return;
      [last, this.#changedAt] = [parts, new Date().toISOString()];
      this.#timer ||= setTimeout(() => this.write(), pause);
    });
    document.addEventListener("visibilitychange", () => this.write());
    addEventListener("beforeunload", (event) => {
      this.write();
      if (this.failed && state.unsaved) event.preventDefault();
    });
    // Another tab has taken this draft for one that was left behind.
    addEventListener("storage", ({ key }) => key === this.#key && this.write());
  }

  write() {
    clearTimeout(this.#timer);
    this.#timer = 0;
    const { now, kept, version, unsaved } = this.#state;
    const [text, failed] = [JSON.stringify({ key: this.#key, at: this.#changedAt, now, kept, version }), this.failed];
    try {
      sessionStorage.setItem(prefix(), text);
      if (unsaved) localStorage.setItem(this.#key, text);
      else localStorage.removeItem(this.#key);
      this.failed = false;
    } catch {
      this.failed = true;
    }
    if (failed !== this.failed) this.#state.changed();
  }

  /** Leaves the draft among the others, before another takes its place. */
  setAside() {
    this.write();
    this.#key = newKey();
  }

  /** The unsaved drafts that differ from this tab's, the latest first. */
  others() {
    return Object.keys(localStorage).filter((key) => key.startsWith(prefix()) && key !== this.#key)
      .flatMap((key) => read(localStorage, key) ?? [])
      .filter(({ now }) => now.text !== this.#state.now.text || now.pending.length > this.#state.now.pending.length)
      .sort((a, b) => b.at.localeCompare(a.at));
  }

  /**
   * Makes a stored draft this tab's, once the state has its text.
   * @param {Stored} stored
   */
  adopt(stored) {
    Object.assign(this.#state, { kept: stored.kept, version: stored.version });
    this.write();
    if (!this.failed) this.discard(stored);
  }

  /** @param {Stored} stored */
  discard({ key }) {
    localStorage.removeItem(key);
    this.#state.changed();
  }
}
