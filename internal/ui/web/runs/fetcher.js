// What a run's page fetches as it is drawn: results, transcripts, diffs and lists of artifacts.

import { download, get, messageOf, request } from "../lib/api.js";

/** How many answers are kept beside those that are on the page. */
const spare = 32;
/** The pause after a failure doubles between these, in milliseconds. */
const [firstPause, longestPause] = [1000, 30_000];

/** @typedef {{value?: any, error?: string, version?: unknown, busy?: boolean, pause?: number}} Entry */

export class Fetcher {
  /** Why the latest download failed. */
  downloadError = "";
  /** @type {Map<string, Entry>} by path, the oldest first */
  #entries = new Map();
  /** @type {Set<string>} the paths that this drawing has asked for */
  #wanted = new Set();
  #base;
  #signal;
  #draw;

  /**
   * @param {string} base the run's path on the server
   * @param {AbortSignal} signal
   * @param {() => void} draw
   */
  constructor(base, signal, draw) {
    this.#base = base;
    this.#signal = signal;
    this.#draw = draw;
  }

  /**
   * Gives what is known, and fetches what is not for a later drawing. A failure is tried again
   * for as long as it is on the page.
   * @param {string} path
   * @param {unknown} [version] when this changes, the value is fetched again
   * @returns {{value?: any, error?: string}}
   */
  get(path, version = "") {
    const entry = this.#entries.get(path) ?? {};
    this.#entries.set(path, entry);
    this.#wanted.add(path);
    if (!entry.busy && entry.version !== version) this.#fetch(path, entry, version);
    return entry;
  }

  /** Forgets old answers. It is called after each drawing. */
  sweep() {
    for (const path of this.#entries.keys()) {
      if (this.#entries.size > this.#wanted.size + spare && !this.#wanted.has(path)) this.#entries.delete(path);
    }
    this.#wanted.clear();
  }

  /**
   * @param {string} path
   * @param {Entry} entry
   * @param {unknown} version
   */
  async #fetch(path, entry, version) {
    entry.busy = true;
    try {
      Object.assign(entry, { value: await get(`${this.#base}/${path}`, this.#signal), error: undefined, pause: undefined, version });
    } catch (error) {
      Object.assign(entry, { error: messageOf(error), pause: Math.min(entry.pause ? 2 * entry.pause : firstPause, longestPause) });
      this.#draw();
      await new Promise((resolve) => setTimeout(resolve, entry.pause));
    }
    entry.busy = false;
    this.#draw();
  }

  /**
   * @param {string} path
   * @param {string} name of the file
   */
  async save(path, name) {
    try {
      download(name, await (await request(`${this.#base}/${path}`)).blob());
      this.downloadError = "";
    } catch (error) {
      this.downloadError = `${name} could not be downloaded: ${messageOf(error)}`;
    }
    this.#draw();
  }
}
