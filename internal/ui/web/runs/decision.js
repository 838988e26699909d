// The parts of a form that answers a wait, on a run's page and in the inbox.

import { html } from "../third_party/lit.js";

/** @type {Record<string, string>} */
const titles = { Approval: "Approval needed", Question: "A question for you", BudgetLow: "The budget is running low" };

/** @param {Wait} wait */
export const titleOf = ({ reason }) => titles[reason] ?? reason;

/** @param {string} placeholder */
export const budgetInput = (placeholder) => html`<input name="usd" type="number" min="0" step="any" placeholder=${placeholder} aria-label="Budget in dollars">`;

/**
 * @param {HTMLFormElement} form
 * @returns {Amount}
 */
export const budgetOf = (form) => (form.usd?.value ? { usd: Number(form.usd.value) } : {});

/**
 * A decision cannot be taken back, so the button that Enter in a field would press is a disabled one.
 * @param {Wait} wait
 * @param {{busy?: boolean, unread?: boolean}} state A wait that is unread cannot be agreed to yet.
 */
export const decisionControls = (wait, { busy, unread }) => html`
  <button disabled hidden></button>
  ${field(wait)}
  <button class="button" name="Reject" formnovalidate ?disabled=${busy}>Reject</button>
  <button class="button primary" name=${wait.reason === "Question" ? "Answer" : "Approve"} ?disabled=${busy || unread}>${
    { Question: "Answer", BudgetLow: "Go on" }[wait.reason] ?? "Approve"}</button>`;

/** @param {Wait} wait */
function field({ reason, onReject }) {
  if (reason === "Question") return html`<textarea name="message" rows="2" required placeholder="Your answer" aria-label="Your answer"></textarea>`;
  if (reason === "BudgetLow") return budgetInput("New budget in dollars");
  return html`<input name="message" placeholder=${onReject ? "What should change, if you reject" : "Reason, if you reject"} aria-label="Reason" autocomplete="off">`;
}

/**
 * The request that a pressed button makes.
 * @param {Wait} wait
 * @param {HTMLFormElement} form
 * @param {string} pressed
 */
export function decisionOf({ id }, form, pressed) {
  const budget = budgetOf(form);
  const raised = pressed === "Approve" && budget.usd !== undefined;
  return { wait: id, action: raised ? "RaiseBudget" : pressed, message: form.message?.value, budget };
}
