// Small views that several pages use.

import { h } from "./dom.js";
import { sentence } from "./format.js";
import { icon } from "./icons.js";

/** @import { Child } from "./dom.js" */
/** @import { IconName } from "./icons.js" */

/** @param {Phase} phase */
export const badge = (phase) => h("span.badge", { "data-phase": phase }, icon(phase), phase);

/** @param {Phase} phase */
export const mark = (phase) => h("span.mark", { "data-phase": phase, role: "img", "aria-label": phase, title: phase }, icon(phase));

/**
 * @param {Child} label
 * @param {() => void} onclick
 * @param {Record<string, any>} [props]
 */
export const button = (label, onclick, props) => h("button.button", { type: "button", onclick, ...props }, label);

/**
 * @param {IconName} name
 * @param {string} label
 * @param {() => void} onclick
 * @param {Record<string, any>} [props]
 */
export const iconButton = (name, label, onclick, props) =>
  button(icon(name), onclick, { class: "quiet square", title: label, "aria-label": label, ...props });

/**
 * Buttons of which one is chosen.
 * @template {string} T
 * @param {string} label
 * @param {T[]} options
 * @param {T} chosen
 * @param {(option: T) => void} choose
 * @param {(option: T) => Child} [extra]
 */
export const choices = (label, options, chosen, choose, extra) =>
  h("div.choices", { role: "group", "aria-label": label }, options.map((option) =>
    h("button", { type: "button", "aria-pressed": String(option === chosen), onclick: () => choose(option) }, option, extra?.(option))));

/**
 * @param {string | undefined} text
 * @param {"Failed" | "Waiting" | "Pending"} [tone]
 */
export const notice = (text, tone = "Failed") =>
  text && h("p.notice", { "data-phase": tone, role: tone === "Failed" ? "alert" : "status" }, icon(tone === "Pending" ? "note" : "warning"), h("span", null, sentence(text)));

/**
 * A bar that is filled by shares from 0 to 1, each in the colour of a phase.
 * @param {string} label
 * @param {[Phase, number][]} shares
 */
export const meter = (label, ...shares) =>
  h("span.meter", { role: "img", "aria-label": label, title: label }, shares.map(([phase, share]) =>
    share > 0 && h("span", { "data-phase": phase, style: { width: `${Math.min(share, 1) * 100}%` } })));

/**
 * The colour for how much of a limit is used.
 * @param {number} share
 * @returns {Phase}
 */
export const toneOf = (share) => (share >= 1 ? "Failed" : share >= 0.8 ? "Waiting" : "Running");

/**
 * @param {string} label
 * @param {Child} value
 * @param {Child} [beside]
 * @param {Child} [below]
 */
export const stat = (label, value, beside, below) =>
  h("div.stat", null, h("dt", null, label), h("dd", null, h("strong", null, value), beside && h("small", null, beside), below));

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export const empty = (title, ...advice) => h("div.empty", null, h("strong", null, title), h("p", null, advice));

/**
 * @param {string} id
 * @param {string} title
 * @param {(form: HTMLFormElement) => void} submit
 * @param {Child} body
 * @param {Child} confirm the button that submits
 */
export const dialog = (id, title, submit, body, confirm) =>
  h("dialog", { id, "aria-label": title },
    h("form", { onsubmit: submitting(submit) }, h("h2", null, title), body,
      h("div.actions", null, button("Close", () => dialogOf(id).close()), confirm)));

/** @param {string} id */
export const dialogOf = (id) => /** @type {HTMLDialogElement} */ (document.getElementById(id));

/**
 * @param {(form: HTMLFormElement, pressed: string) => void} submit
 * @returns {(event: SubmitEvent) => void}
 */
export const submitting = (submit) => (event) => {
  event.preventDefault();
  submit(/** @type {HTMLFormElement} */ (event.target), event.submitter?.getAttribute("name") ?? "");
};

/**
 * @param {(value: string) => void} take
 * @returns {(event: Event) => void}
 */
export const typing = (take) => (event) => take(/** @type {HTMLInputElement} */ (event.target).value);
