// Chooses the page for the address, whose fragment is a path such as #/runs/NAMESPACE/NAME.

import { builderPage } from "./builder/page.js";
import { takeToken } from "./lib/api.js";
import { h, render } from "./lib/dom.js";
import { iconButton } from "./lib/widgets.js";
import { listPage } from "./runs/list.js";
import { runPage } from "./runs/page.js";
import { spendPage } from "./spend/page.js";

/** @type {Record<string, {title: string, page: Page}>} */
const sections = {
  runs: { title: "Runs", page: (root, signal, path) => (path.length === 2 ? runPage : listPage)(root, signal, path) },
  spend: { title: "Spend", page: spendPage },
  builder: { title: "Builder", page: builderPage },
};

let visit = new AbortController();

function route() {
  takeToken();
  const [name, ...path] = location.hash.slice(2).split("/");
  const current = Object.hasOwn(sections, name) ? name : "runs";
  document.title = `${path[1] ?? sections[current].title} · Baton`;
  drawTop(current);

  visit.abort();
  visit = new AbortController();
  const root = document.createElement("div");
  root.className = `page ${current}`;
  document.getElementById("page")?.replaceChildren(root);
  scrollTo(0, 0);
  sections[current].page(root, visit.signal, path);
}

/** @param {string} current */
function drawTop(current) {
  render(/** @type {HTMLElement} */ (document.getElementById("top")),
    h("a.brand", { href: "#/runs" }, h("img", { src: "logo.svg", alt: "", width: 24, height: 24 }), "Baton"),
    h("nav", { "aria-label": "Sections" }, Object.entries(sections).map(([name, { title }]) =>
      h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, title))),
    iconButton("theme", "Switch between light and dark", switchTheme));
}

function switchTheme() {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = localStorage.theme = dark ? "light" : "dark";
}

document.documentElement.style.colorScheme = localStorage.theme ?? "";
addEventListener("hashchange", route);
route();
