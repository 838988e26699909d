// Signing in to the pages in a cluster, and out of them. `baton ui` has no sessions.

import { html, nothing, render } from "../third_party/lit.js";
import { get, messageOf, repeat, request, session, takeToken } from "./api.js";
import { icon } from "./icons.js";
import { button, notice } from "./widgets.js";

const retryPause = 1000;

const loginAddress = () => `/auth/login?page=${encodeURIComponent(location.hash)}`;

/**
 * Finds out who is here, and asks until it is told, since no page can be drawn without that.
 * It returns false if the browser is on its way to the sign-in.
 */
export async function openSession() {
  let leaving = false;
  session.ended = () => {
    leaving = true;
    location.replace(loginAddress());
  };
  const root = /** @type {HTMLElement} */ (document.getElementById("page"));
  await repeat(retryPause, new AbortController().signal, async () => {
    takeToken(); // The address of a new `baton ui` may have been pasted meanwhile.
    try {
      session.user = (await get("session")).user;
      session.known = true;
    } catch (error) {
      if (!leaving) render(unreachable(messageOf(error)), root);
    }
    return session.known || leaving;
  });
  session.ended = () => showSignedOut("Your session has ended");
  return !leaving;
}

/** @param {string} why */
const unreachable = (why) => html`
  <section class="signed-out" role="alert">
    <img src="logo.svg" alt="" width="40" height="40">
    <h1>Not connected yet</h1>
    <p>The reason: ${why}.</p>
    <p>This page keeps trying.</p>
  </section>`;

/** The button that shows who is signed in, with its menu. */
export const account = () => (session.user ? html`
  <button type="button" class="button quiet account" popovertarget="account" aria-label="Signed in as ${session.user}">
    ${icon("person")}<span>${session.user.slice(session.user.indexOf(":") + 1)}</span>
  </button>
  <div id="account" class="card" popover>
    <p><small>Signed in as</small> <strong>${session.user}</strong></p>
    <div class="notices"></div>
    ${button("Sign out", signOut)}
  </div>` : nothing);

async function signOut() {
  try {
    await request("session", { method: "DELETE" });
    session.ended = undefined; // The streams that have ended with it would replace the message.
    document.getElementById("page")?.replaceChildren();
    showSignedOut("You have signed out");
  } catch (error) {
    render(notice(messageOf(error)), /** @type {HTMLElement} */ (document.querySelector("#account .notices")));
  }
}

/**
 * Hides the page. What was typed into it stays, and is back after a sign-in in another tab.
 * @param {string} title
 */
function showSignedOut(title) {
  const fields = /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("form :is(textarea, input:not([type]), input[type=text])"));
  const typed = [...fields].some(({ value }) => value);
  const first = !document.body.classList.contains("ended");
  const root = /** @type {HTMLElement} */ (document.getElementById("session"));
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  document.body.classList.add("ended");
  render(html`
    <section class="signed-out" role="alert">
      <img src="logo.svg" alt="" width="40" height="40">
      <h1>${title}</h1>
      ${typed ? html`<p>Sign in, and come back to this tab. What you typed is still here.</p>` : nothing}
      <a href=${loginAddress()} target=${typed ? "_blank" : nothing}>Sign in</a>
    </section>`, root);
  if (first) root.querySelector("a")?.focus();
}

/** Shows the page again to the same person, and a fresh one to another. */
async function checkSession() {
  if (!session.user || document.hidden) return;
  const user = await get("session").then((answer) => answer.user, () => undefined);
  if (user && (user !== session.user || !session.ended)) location.reload();
  else if (user) document.body.classList.remove("ended");
}

document.addEventListener("visibilitychange", checkSession);
