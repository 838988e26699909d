// The form that starts one Workflow.

import { messageOf, post, repeat, roleCheck } from "../lib/api.js";
import { Fetched } from "../lib/fetched.js";
import { icon } from "../lib/icons.js";
import { drawer, when } from "../lib/view.js";
import { empty, notice, submitting, typing } from "../lib/widgets.js";
import { addressOf } from "../runs/address.js";
import { html } from "../third_party/lit.js";

/** @type {Record<string, string>} */
const hints = {
  number: "A number.", integer: "A whole number.", command: "A command, which the workflow runs.",
  list: "One item on each line, or a list in JSON.", object: 'An object in JSON, such as {"a": 1}.',
};

/** @type {Page} */
export function formPage(root, signal, [namespace, name]) {
  const path = `workflows/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;
  /** The server starts one run for a key and its values, however often they are sent. */
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  /** @type {Record<string, string>} the fields that were changed */
  const values = {};
  /** @type {Record<string, string>} */
  let problems = {};
  let busy = false;
  let refused = false;
  const draw = drawer(root, view, () => {
    if (refused) /** @type {HTMLElement | null} */ (root.querySelector("[aria-invalid=true]"))?.focus();
    refused = false;
  });
  /** @type {Fetched<StartForm>} */
  const form = new Fetched(signal, draw).load(path);
  repeat(roleCheck, signal, () => { if (form.value?.mayStart === false) form.load(path); });
  draw();

  async function start() {
    if (busy) return;
    busy = true;
    draw();
    /** @type {StartReply} */
    const reply = await post(path, { key, values }).catch((error) => ({ problems: { "": messageOf(error) } }));
    if (signal.aborted) return;
    if (reply.run) {
      location.hash = addressOf(reply.run);
      return;
    }
    [problems, busy, refused] = [reply.problems ?? {}, false, true];
    draw();
  }

  function view() {
    const back = html`<a class="back" href="#/start">${icon("left")}All workflows</a>`;
    if (!form.value) return [back, form.error ? notice(form.error) : empty("Loading…")];
    const { description, problem, mayStart, fields = [] } = form.value;
    return html`${back}
      <div><div class="title"><h1>${form.value.name}</h1><span class="tag">${form.value.namespace}</span></div><p class="muted description">${description}</p></div>
      ${notice(problem && `This workflow is invalid: ${problem}`)}
      ${notice(!mayStart && `You may not start runs in ${form.value.namespace}. Ask an administrator for the role baton-run.`, "Waiting")}
      <form class="card start-form" novalidate @submit=${submitting(start)}>
        ${fields.length ? fields.map(fieldView) : html`<p class="muted">This workflow takes no input.</p>`}
        ${notice(problems[""])}
        <div class="actions"><button class="button primary" ?disabled=${!mayStart || Boolean(problem)} aria-disabled=${busy}>${icon("play")}Start the run</button></div>
      </form>`;
  }

  /** @param {StartField} field */
  function fieldView(field) {
    const { name, type, description, required } = field;
    const change = typing((text) => {
      values[name] = text;
      if (text === (field.default ?? "")) delete values[name];
      delete problems[name];
      draw();
    });
    return html`<div class="field">
      <label for=${name}>${name === "input" ? "What should it work on?" : name.slice("inputs.".length)}${when(required, () => html` <small>required</small>`)}</label>
      ${control(field, name in problems, change)}
      <div id="${name}:about">
        ${when(problems[name], (text) => html`<p class="field-error" role="alert">${text}</p>`)}
        <small>${[description, hints[type]].filter(Boolean).join(" ")}</small>
      </div>
    </div>`;
  }
}

/**
 * Numbers are typed as text, which the server reads, so that none is rounded or dropped on the way.
 * @param {StartField} field
 * @param {boolean} invalid
 * @param {(event: Event) => void} change
 */
function control({ name, type, required = false, default: preset = "" }, invalid, change) {
  const about = `${name}:about`;
  if (type === "boolean") {
    const options = Object.entries({ ...(required && { "": "Choose…" }), true: "Yes", false: "No" });
    return html`<select id=${name} aria-describedby=${about} aria-invalid=${invalid} aria-required=${required} @change=${change}>
      ${options.map(([value, label]) => html`<option value=${value} ?selected=${value === preset}>${label}</option>`)}</select>`;
  }
  if (type === "number" || type === "integer") {
    return html`<input id=${name} aria-describedby=${about} aria-invalid=${invalid} aria-required=${required} autocomplete="off" value=${preset} @input=${change}>`;
  }
  return html`<textarea id=${name} aria-describedby=${about} aria-invalid=${invalid} aria-required=${required} rows="1"
    class=${type === "string" ? "" : "code"} spellcheck=${type === "string"} .defaultValue=${preset} @input=${change}></textarea>`;
}
