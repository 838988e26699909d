// The runs of both places, kept current by the server's watch.

import { messageOf, places, repeat, stream } from "../lib/api.js";

/** The server sends a line at least every 15 s, so a stream that is silent for this long is dead. */
const longestSilence = 45_000;
const retryPause = 1000;

/** @typedef {{rows: Map<string, Row>, warnings: string[]}} Known */

export class Feed {
  /** @type {Map<Place, Known>} */
  #places = new Map();
  #connectionError = "";
  #path;

  /** @param {string} path */
  constructor(path) { this.#path = path; }

  /**
   * Follows until the signal. A hidden tab lets go of its connection, of which a browser has few.
   * @param {AbortSignal} signal
   * @param {(event?: ListEvent) => void} changed
   */
  follow(signal, changed) {
    repeat(retryPause, signal, async () => {
      const connection = new AbortController();
      const ended = AbortSignal.any([signal, connection.signal]);
      const drop = () => connection.abort();
      document.addEventListener("visibilitychange", drop, { signal: ended });
      addEventListener("offline", drop, { signal: ended });
      let silence = setTimeout(drop, longestSilence);
      try {
        await stream(this.#path, ended, (/** @type {ListEvent} */ event) => {
          clearTimeout(silence);
          silence = setTimeout(drop, longestSilence);
          this.#apply(event);
          changed(event);
        });
      } catch (error) {
        // A stream that breaks is opened again first. Only if that fails is there something to say.
        if (!ended.aborted && !(error instanceof TypeError)) this.#connectionError = messageOf(error);
        changed();
      }
      clearTimeout(silence);
      drop();
    });
  }

  /** @param {ListEvent} event */
  #apply({ place, whole, rows = [], removed = [], warnings = [] }) {
    this.#connectionError = "";
    if (!place) return;
    const known = (!whole && this.#places.get(place)?.rows) || new Map();
    for (const uid of removed) known.delete(uid);
    for (const row of rows) known.set(row.uid, row);
    this.#places.set(place, { rows: known, warnings });
  }

  get rows() { return [...this.#places.values()].flatMap(({ rows }) => [...rows.values()]); }
  get loading() { return this.#places.size < places.length; }

  get warnings() {
    const all = [...this.#places.values()].flatMap(({ warnings }) => warnings);
    return this.#connectionError ? [`${this.#connectionError}. Trying again…`] : all;
  }
}
