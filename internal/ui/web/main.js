// Chooses the page for the address, whose fragment is a path such as #/runs/NAMESPACE/NAME.

import { builderPage } from "./builder/page.js";
import { inboxPage } from "./inbox/page.js";
import { takeToken } from "./lib/api.js";
import { path } from "./lib/router.js";
import { account, openSession } from "./lib/session.js";
import { iconButton } from "./lib/widgets.js";
import { listPage } from "./list/page.js";
import { runPage } from "./runs/page.js";
import { spendPage } from "./spend/page.js";
import { formPage } from "./start/form.js";
import { workflowsPage } from "./start/page.js";
import { html, nothing, render } from "./third_party/lit.js";

/** @type {Record<string, {title: string, page: Page}>} */
const sections = {
  inbox: { title: "Inbox", page: inboxPage },
  runs: { title: "Runs", page: (root, signal, rest) => (rest.length === 2 ? runPage : listPage)(root, signal, rest) },
  start: { title: "Start", page: (root, signal, rest) => (rest.length === 2 ? formPage : workflowsPage)(root, signal, rest) },
  spend: { title: "Spend", page: spendPage },
  builder: { title: "Builder", page: builderPage },
};

let visit = new AbortController();
/** @type {string | undefined} */
let visited;

function route() {
  if (location.hash.startsWith("#token=")) visited = undefined;
  takeToken();
  // A change to the query alone is for the page to follow.
  if (path().join("/") === visited) return;
  visited = path().join("/");
  const [name, ...rest] = path();
  const current = Object.hasOwn(sections, name) ? name : "runs";
  document.title = `${rest[1] ?? sections[current].title} · Baton`;
  drawTop(current);

  visit.abort();
  visit = new AbortController();
  const root = document.createElement("div");
  root.className = `page ${current}`;
  document.getElementById("page")?.replaceChildren(root);
  scrollTo(0, 0);
  sections[current].page(root, visit.signal, rest);
}

/** @param {string} current */
function drawTop(current) {
  render(html`
    <a class="brand" aria-label="Baton" href="#/runs"><img src="logo.svg" alt="" width="24" height="24"><span>Baton</span></a>
    <nav aria-label="Sections">${Object.entries(sections).map(([name, { title }]) =>
      html`<a href="#/${name}" aria-current=${name === current ? "page" : nothing}>${title}</a>`)}</nav>
    ${iconButton("theme", "Switch between light and dark", switchTheme)}
    ${account()}`,
  /** @type {HTMLElement} */ (document.getElementById("top")));
}

function switchTheme() {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = localStorage.theme = dark ? "light" : "dark";
}

document.documentElement.style.colorScheme = localStorage.theme ?? "";
if (await openSession()) {
  addEventListener("hashchange", route);
  route();
}
