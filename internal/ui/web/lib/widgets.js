// Small views that several pages use.

import { html, nothing, unsafeHTML } from "../third_party/lit.js";
import { icon } from "./icons.js";
import { when } from "./view.js";

/** @import { IconName } from "./icons.js" */

/** @param {Phase} phase */
export const badge = (phase, label = /** @type {string} */ (phase)) => html`<span class="badge" data-phase=${phase}>${icon(phase)}${label}</span>`;

/** @param {Phase} phase */
export const mark = (phase) => html`<span class="mark" data-phase=${phase} role="img" aria-label=${phase} title=${phase}>${icon(phase)}</span>`;

/** @typedef {{class?: string, disabled?: boolean, title?: string, label?: string}} ButtonOptions The label is for screen readers. */

/**
 * @param {unknown} content
 * @param {() => void} click
 * @param {ButtonOptions} [options]
 */
export const button = (content, click, options = {}) => html`<button type="button" class="button ${options.class ?? ""}"
  title=${options.title ?? nothing} aria-label=${options.label ?? nothing} ?disabled=${options.disabled} @click=${() => click()}>${content}</button>`;

/**
 * @param {IconName} name
 * @param {string} label
 * @param {() => void} click
 * @param {ButtonOptions} [options]
 */
export const iconButton = (name, label, click, options) => button(icon(name), click, { class: "quiet square", title: label, label, ...options });

/**
 * Buttons of which one is chosen.
 * @template {string} T
 * @param {string} label
 * @param {readonly T[]} options
 * @param {T} chosen
 * @param {(option: T) => void} choose
 * @param {(option: T) => unknown} [extra]
 */
export const choices = (label, options, chosen, choose, extra) => html`
  <div class="choices" role="group" aria-label=${label}>${options.map((option) =>
    html`<button type="button" aria-pressed=${option === chosen} @click=${() => choose(option)}>${option}${extra?.(option)}</button>`)}</div>`;

/**
 * Text is shown as it came, since it may begin with a name.
 * @param {unknown} content
 * @param {"Failed" | "Waiting" | "Pending"} [tone]
 */
export const notice = (content, tone = "Failed") => when(content, () =>
  html`<p class="notice" data-phase=${tone} role=${tone === "Failed" ? "alert" : "status"}>${icon(tone === "Pending" ? "note" : "warning")}<span>${content}</span></p>`);

/**
 * The only way for markup into a page.
 * @param {string} sanitised HTML from the server's renderer of Markdown
 */
export const markdown = (sanitised) => html`<div class="markdown">${unsafeHTML(sanitised)}</div>`;

/**
 * A bar that is filled by shares from 0 to 1, each in the colour of a phase.
 * @param {string} label
 * @param {[Phase, number][]} shares
 */
export const meter = (label, ...shares) => html`<span class="meter" role="img" aria-label=${label} title=${label}>${shares.map(([phase, share]) =>
  when(share > 0, () => html`<span data-phase=${phase} .style=${`width: ${Math.min(share, 1) * 100}%`}></span>`))}</span>`;

/**
 * The colour for how much of a limit is used.
 * @param {number} share
 * @returns {Phase}
 */
export const toneOf = (share) => (share >= 1 ? "Failed" : share >= 0.8 ? "Waiting" : "Running");

/**
 * @param {string} label
 * @param {unknown} value
 * @param {unknown} [beside]
 * @param {unknown} [below]
 */
export const stat = (label, value, beside, below) =>
  html`<div class="stat"><dt>${label}</dt><dd><strong>${value}</strong>${when(beside, () => html`<small>${beside}</small>`)}${below || nothing}</dd></div>`;

/**
 * @param {string} title
 * @param {unknown[]} advice
 */
export const empty = (title, ...advice) => html`<div class="empty"><strong>${title}</strong><p>${advice}</p></div>`;

/**
 * @param {string} id
 * @param {string} title
 * @param {(form: HTMLFormElement) => void} submit
 * @param {unknown} body
 * @param {unknown} confirm the button that submits
 */
export const dialog = (id, title, submit, body, confirm) => html`
  <dialog id=${id} aria-label=${title}>
    <form @submit=${submitting(submit)}>
      <h2>${title}</h2>
      ${body}
      <div class="actions">${button("Close", () => dialogOf(id).close())}${confirm}</div>
    </form>
  </dialog>`;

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
