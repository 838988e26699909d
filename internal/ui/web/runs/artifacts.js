// The files that steps were asked to keep.

import { count } from "../lib/format.js";
import { when } from "../lib/view.js";
import { empty, iconButton, notice } from "../lib/widgets.js";
import { guard, html } from "../third_party/lit.js";
import { visible } from "./text.js";

/** @import { Choice } from "./choice.js" */
/** @import { RunState } from "./state.js" */

/**
 * Lists those of an attempt, a step or the whole run.
 * @param {RunState} state
 * @param {Choice} choice
 */
export function artifacts(state, { step, attempt }) {
  /** @type {{value?: Artifacts, error?: string}} */
  const { value, error } = attempt
    ? state.fetcher.get(`artifacts?attempt=${attempt.id}`)
    : state.fetcher.get(`artifacts?step=${encodeURIComponent(step)}`, state.ended);
  if (!value) return error ? notice(error) : html`<p class="muted" aria-busy="true">Loading…</p>`;
  if (!value.files.length) return empty("No file was kept");

  /** @param {Artifact} artifact */
  const row = ({ name, attempt: id, path, size, missing }) => {
    const save = () => state.fetcher.save(`artifacts/${id}?path=${encodeURIComponent(path)}`, path.slice(path.lastIndexOf("/") + 1));
    return html`<li><span class="diff-path">${visible(attempt ? path || name : name)}</span>${missing
      ? html`<small class="missing">Not kept: ${missing}</small>`
      : html`<small>${bytes(size)}</small>${iconButton("download", `Download ${name}`, save)}`}</li>`;
  };
  return html`<ul class="artifacts">${guard([value], () => value.files.map(row))}</ul>
    ${when(value.unlisted, (n) => html`<p class="cut"><code>baton artifacts</code> has ${count(n, "more file")}.</p>`)}`;
}

/** @param {number} size */
function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 3);
  return power ? `${(size / 1024 ** power).toFixed(1)} ${["KiB", "MiB", "GiB"][power - 1]}` : count(size, "byte");
}
