// The Workflows of the cluster, of which one can be chosen to start.

import { session } from "../lib/api.js";
import { Fetched } from "../lib/fetched.js";
import { onParams, param, setParams } from "../lib/router.js";
import { drawer, when } from "../lib/view.js";
import { badge, empty, notice, typing } from "../lib/widgets.js";
import { html, live } from "../third_party/lit.js";

/** @type {Page} */
export function workflowsPage(root, signal) {
  const draw = drawer(root, view);
  /** @type {Fetched<List<StoredWorkflow>>} */
  const workflows = new Fetched(signal, draw).load("workflows");
  onParams(signal, draw);
  draw();

  function view() {
    const all = workflows.value?.items ?? [];
    const words = param("q").toLowerCase().split(/\s+/);
    const found = all.filter(({ namespace, name, description = "" }) => words.every((word) => `${namespace} ${name} ${description}`.toLowerCase().includes(word)));
    return html`
      <div class="heading"><h1>Start a workflow</h1>
        <input class="search" type="search" placeholder="Name, namespace or description" aria-label="Words" .value=${live(param("q"))} @input=${typing((q) => setParams({ q }))}>
      </div>
      ${notice(workflows.error, "Waiting")}
      ${found.length ? html`<ul class="workflows">${found.map(card)}</ul>` : when(!workflows.error, () => html`<div class="card">${nothingFound(all)}</div>`)}`;
  }

  /** @param {StoredWorkflow[]} all */
  function nothingFound(all) {
    if (workflows.loading) return empty("Looking for workflows…");
    if (all.length) return empty("No workflow matches", "Try fewer words.");
    return empty("No workflows yet", html`Those that are put on a cluster with <code>kubectl apply</code> can be started here.`,
      when(!session.user, () => html` A file runs with <code>baton run FILE</code>.`));
  }
}

/** @param {StoredWorkflow} workflow */
const card = ({ namespace, name, description, problem }) => html`
  <li class="card">
    <h2><a href="#/start/${namespace}/${name}">${name}</a></h2>
    <p class="muted">${description}</p>
    <div class="actions"><span class="tag">${namespace}</span>${when(problem, () => badge("Failed", "Invalid"))}</div>
  </li>`;
