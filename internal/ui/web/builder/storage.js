// Keeps drafts in the browser. A tab's own is in its session storage, for a reload. One that is not
// saved is also in local storage, under a key that no other tab writes, for when the tab is closed.

import { session } from "../lib/api.js";
import { isUnsaved } from "./state.js";

/** @import { DraftState, Origin, Snapshot } from "./state.js" */

/** @typedef {{at: string, now: Snapshot}} Stored */

const pause = 200;

/** Two people may sign in with one browser. */
const prefix = () => `draft ${JSON.stringify(session.user ?? "")} `;

/**
 * A duplicated tab starts with the same session storage, so a draft takes a new key each time that it is loaded.
 * @param {{kept: string, version?: string}} from
 * @returns {Origin}
 */
export const newOrigin = ({ kept, version = "" }) => ({ key: prefix() + crypto.getRandomValues(new Uint32Array(2)).join("-"), kept, version });

/**
 * @param {Storage} storage
 * @param {string} key
 * @returns {Stored | undefined}
 */
function read(storage, key) {
  try {
    const stored = JSON.parse(storage.getItem(key) ?? "");
    return typeof stored.now.text === "string" && stored.now.origin ? stored : undefined;
  } catch {
    return undefined;
  }
}

/** The draft that this tab had before it was loaded again. */
export const draftOfTab = () => read(sessionStorage, prefix());

export class DraftStorage {
  /** Is set while the browser refuses to store the draft. */
  failed = false;
  #timer = 0;
  #changedAt = new Date().toISOString();
  /** The snapshot that is written. */
  #now;
  #state;

  /** @param {DraftState} state */
  constructor(state) {
    this.#state = state;
    this.#now = state.now;
    let last = /** @type {unknown[]} */ ([]);
    state.listeners.add(() => {
      const { now } = state;
      const parts = [now, now.origin.kept, now.origin.version];
      if (parts.every((part, i) => part === last[i])) return;
      last = parts;
      if (now.origin !== this.#now.origin) this.write(); // The draft that gives way stays among the others.
      [this.#now, this.#changedAt] = [now, new Date().toISOString()];
      this.#timer ||= setTimeout(() => this.write(), pause);
    });
    document.addEventListener("visibilitychange", () => this.write());
    addEventListener("beforeunload", (event) => {
      this.write();
      if (this.failed && state.unsaved) event.preventDefault();
    });
    // Another tab has taken this draft for one that was left behind.
    addEventListener("storage", ({ key }) => key === this.#now.origin.key && this.write());
  }

  write() {
    clearTimeout(this.#timer);
    this.#timer = 0;
    const [now, failed] = [this.#now, this.failed];
    const text = JSON.stringify({ at: this.#changedAt, now });
    try {
      sessionStorage.setItem(prefix(), text);
      if (isUnsaved(now)) localStorage.setItem(now.origin.key, text);
      else localStorage.removeItem(now.origin.key);
      this.failed = false;
    } catch {
      this.failed = true;
    }
    if (failed !== this.failed) this.#state.changed();
  }

  /** The unsaved drafts that differ from this tab's, the latest first. */
  others() {
    return Object.keys(localStorage).filter((key) => key.startsWith(prefix()) && key !== this.#now.origin.key)
      .flatMap((key) => read(localStorage, key) ?? [])
      .filter(({ now }) => now.text !== this.#state.now.text || now.pending.length > this.#state.now.pending.length)
      .sort((a, b) => b.at.localeCompare(a.at));
  }

  /**
   * Makes a stored draft this tab's, once the state has its text.
   * @param {Stored} stored
   */
  adopt(stored) {
    this.write();
    if (!this.failed) this.discard(stored);
  }

  /** @param {Stored} stored */
  discard({ now }) {
    localStorage.removeItem(now.origin.key);
    this.#state.changed();
  }
}
