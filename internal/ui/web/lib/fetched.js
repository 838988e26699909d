// Data that has no watch.

import { get, messageOf, repeat } from "./api.js";

const retryPause = 2000;

/**
 * Fetches a value until that succeeds, so that an error never outlasts its cause.
 * @template T
 */
export class Fetched {
  /** @type {T | undefined} */
  value;
  error = "";
  loading = false;
  #latest = new AbortController();
  #signal;
  #changed;

  /**
   * @param {AbortSignal} signal
   * @param {() => void} changed
   */
  constructor(signal, changed) {
    this.#signal = signal;
    this.#changed = changed;
  }

  /**
   * Gives up an earlier request. The earlier value stays until there is a new one.
   * @param {string} path
   */
  load(path) {
    this.#latest.abort();
    this.#latest = new AbortController();
    this.loading = true;
    const signal = AbortSignal.any([this.#signal, this.#latest.signal]);
    repeat(retryPause, signal, async () => {
      const outcome = await get(path, signal).then((value) => ({ value, error: "" }), (error) => ({ error: messageOf(error) }));
      if (signal.aborted) return true;
      Object.assign(this, outcome, { loading: false });
      this.#changed();
      return !this.error;
    });
    return this;
  }
}
