// What the server has said of the draft. Nothing is called valid but the text as it is now.

import { count } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { when } from "../lib/view.js";
import { badge, notice } from "../lib/widgets.js";
import { html } from "../third_party/lit.js";

/** @import { DraftState } from "./state.js" */

const mostProblems = 50;

/** @param {DraftState} state */
export function verdict({ settled, error, result }) {
  if (!settled || !result) return error ? badge("Waiting", "Not checked") : badge("Pending", "Checking…");
  return result.valid ? badge("Succeeded", "Valid") : badge("Failed", count(result.problems?.filter(({ warning }) => !warning).length ?? 0, "error"));
}

/**
 * @param {DraftState} state
 * @param {(line: number, column?: number) => void} goTo
 */
export function report({ result, error, refusal, effects, now, settled }, goTo) {
  const problems = result?.problems ?? [];
  const waiting = now.pending.length ? " Changes from the form and the diagram are made when it is back." : "";
  return html`
    ${notice(error && `${error}. You can still edit the text, and download it.${waiting}`, "Waiting")}
    ${notice(refusal)}
    ${notice(result?.partial && "The diagram may lack steps, and takes no changes, until the text can be read.", "Pending")}
    ${effects.map((effect) => notice(effect, "Waiting"))}
    ${when(problems.length && !error, () => html`<ul class="problems ${settled ? "" : "outdated"}" aria-label="Problems">
      ${problems.slice(0, mostProblems).map(({ warning, message, hint, line, column }) => html`
        <li data-phase=${warning ? "Waiting" : "Failed"}>${icon(warning ? "warning" : "Failed")}<div>${when(line, (number) =>
          html`<button type="button" class="link" @click=${() => goTo(number, column)}>Line ${number}</button>`)}${message}${when(hint, (text) => html`<small>Hint: ${text}</small>`)}</div></li>`)}
      ${when(problems.length > mostProblems, () => html`<li>and ${problems.length - mostProblems} more</li>`)}
    </ul>`)}
    ${result?.notices?.map((text) => notice(text, "Pending"))}`;
}
