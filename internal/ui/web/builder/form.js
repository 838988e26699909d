// The form of the chosen step, or of the workflow.

import { icon } from "../lib/icons.js";
import { when } from "../lib/view.js";
import { button, iconButton, typing } from "../lib/widgets.js";
import { html, keyed, live, noChange, nothing } from "../third_party/lit.js";
import { concurrency, foreignFields, mainFields, models, stepSections, workflowSections } from "./fields.js";
import { jsonOrText, keysOf, kindNames, listOf, parentOf, refOf, stepAt, textOf, titleOf, valueAt } from "./outline.js";

/** @import { Field, Section } from "./fields.js" */
/** @import { Placing } from "./placing.js" */
/** @import { DraftState } from "./state.js" */

/** With more siblings than this, `needs` is typed. */
const mostCheckboxes = 12;

/** @param {string} key */
const rootOf = (key) => key.split(/[.[]/)[0];

export class Form {
  /** What is in the input that is being typed in. The text may have it in another form, or not yet. */
  #typed = { text: "", kind: /** @type {Field["kind"]} */ ("text") };
  #state;
  #placing;
  #goTo;

  /**
   * @param {DraftState} state
   * @param {Placing} placing
   * @param {(line: number) => void} goTo shows a line in the editor
   */
  constructor(state, placing, goTo) {
    this.#state = state;
    this.#placing = placing;
    this.#goTo = goTo;
  }

  view() {
    const state = this.#state;
    const step = state.chosen;
    if (!step) return nothing;
    const { editable, path } = step;
    const native = state.result?.format === "native";
    const main = native ? this.#mainFields(step) : foreignFields.filter(({ key }) => editable?.includes(key));
    const sections = !native ? [] : path ? stepSections.filter(({ only }) => only?.includes(step.kind) ?? true) : workflowSections;
    const inForm = new Set(["needs", "with", ...[...main, ...sections.flatMap(({ fields }) => fields)].map(({ key }) => rootOf(key))]);
    const rename = typing((value) => state.change({ op: "set", step: refOf(step), field: "name", value: value.trim() }));
    return html`
      <div class="card-head"><h2>${path ? titleOf(step) : "Workflow"}</h2>${when(path, () => html`<span class="tag">${kindNames[step.kind]}</span>`)}</div>
      ${keyed(path, html`<div class="form-body">
        <fieldset ?disabled=${!state.can("set")}>
          <div class="fields">
            ${when(editable?.includes("name") ?? true, () => html`<label class="field full"><span>Name</span>
              <input name="name" autocomplete="off" spellcheck="false" .value=${step.name} @change=${rename}></label>`)}
            ${main.map((field) => this.#field(step, field))}
          </div>
          ${when(native, () => [this.#with(step), this.#needs(step)])}
          ${sections.map((section) => this.#section(step, section))}
          ${when(native && step.kind === "group", () => this.#finally(step))}
        </fieldset>
        ${this.#rest(step, keysOf(step.fields).filter((key) => !inForm.has(key)))}
        ${when(state.can("convert"), () => html`<p class="way-out">Baton's own format also has loops, conditions, fan-out and approvals.
          ${button("Convert", () => state.change({ op: "convert" }))}</p>`)}
        ${when(native && !path, () => html`<p class="way-out">A workflow of plain prompts can also be an arcturn file.
          ${button("Convert", () => state.change({ op: "convert", value: "arcturn" }))}</p>`)}
      </div>`)}
      <datalist id="roles">${state.result?.roles?.map((name) => html`<option>${name}</option>`)}</datalist>
      <datalist id="models">${models.map((name) => html`<option>${name}</option>`)}</datalist>`;
  }

  /** @param {Draft.Step} step */
  #mainFields({ path, kind, fields }) { return [...mainFields[path ? kind : "workflow"], ...(fields.parallel ? concurrency : [])]; }

  /**
   * The value that a field will have once the pending changes are made.
   * @param {Draft.Step} step
   * @param {string} key
   */
  #value(step, key) {
    const intent = this.#state.now.pending.findLast(({ op, field, step: ref }) => op === "set" && field === key && ref?.name === step.name);
    return intent ? intent.value : valueAt(step.fields, key);
  }

  /**
   * @param {Draft.Step} step
   * @param {string} field
   * @param {unknown} value
   * @param {string} [input] names the input, while it is typed in
   */
  #set(step, field, value, input) { this.#state.change({ op: "set", step: refOf(step), field, value }, input); }

  /**
   * @param {Draft.Step} step
   * @param {Field} field
   */
  #field(step, { key, label, kind: declared = "text", hint = "", options = [], suggest, on = true, required, wide }) {
    const state = this.#state;
    const [value, inherited] = [this.#value(step, key), valueAt(step.defaults, key)];
    if (declared === "flag") {
      const checked = Boolean(value) && value !== "false";
      return html`<label class="flag ${wide ? "full" : ""}"><input type="checkbox" name=${key} .checked=${live(checked)}
        @change=${() => this.#set(step, key, checked ? null : on)}>${label}</label>`;
    }

    const id = `${step.path} ${key}`;
    // The kind stays while it is typed in, since half a JSON list is a text.
    const { text, kind } = state.typing === id ? this.#typed : show(declared, value);
    const input = typing((typed) => {
      this.#typed = { text: typed, kind };
      this.#set(step, key, typed || required ? parse(kind, typed) : null, id);
    });
    const problem = state.result?.problems?.find((found) => !found.warning && (found.step ?? "") === step.path && found.field === key);
    const placeholder = inherited === undefined ? hint : `${textOf(inherited)}, from defaults`;
    // An input that shows an older text would write its older value back.
    const outdated = !state.fresh;
    const long = kind === "prose" || kind === "code";
    return html`<label class="field ${(wide ?? long) ? "full" : ""}" @focusout=${() => { if (state.typing === id) state.typing = ""; }}>
      <span>${label}</span>
      ${kind === "choice" ? html`<select name=${key} @change=${typing((chosen) => this.#set(step, key, chosen || null))}>${[...new Set(["", ...options, text])].map((option) =>
        html`<option value=${option} .selected=${live(option === text)}>${option || placeholder}</option>`)}</select>`
      : long ? html`<textarea class=${kind} name=${key} rows="1" placeholder=${placeholder} spellcheck=${kind === "prose"} aria-invalid=${Boolean(problem)}
        ?readonly=${outdated} .value=${live(text)} @input=${input}></textarea>`
      : html`<input name=${key} list=${suggest ?? nothing} placeholder=${placeholder} autocomplete="off" spellcheck="false" aria-invalid=${Boolean(problem)}
        inputmode=${kind === "number" ? "decimal" : nothing} ?readonly=${outdated} .value=${live(text)} @input=${input}>`}
      ${when(problem, ({ message }) => html`<small class="fault">${message}</small>`)}
    </label>`;
  }

  /**
   * @param {Draft.Step} step
   * @param {Section} section
   */
  #section(step, { title, fields }) {
    const keys = [...new Set(fields.map(({ key }) => rootOf(key)))];
    const written = keys.filter((key) => key in step.fields);
    const inherited = keys.filter((key) => key in (step.defaults ?? {}));
    // It opens by itself, but closes only by hand, so that emptying a field does not hide it.
    return html`<details class="section" .open=${written.length || inherited.length ? true : noChange}>
      <summary>${title}</summary>
      <div class="fields">${fields.map((field) => this.#field(step, field))}</div>
      ${when(written.length === 1 && typeof step.fields[written[0]] === "object", () =>
        button("Remove", () => this.#set(step, written[0], null), { class: "quiet", label: `Remove ${title.toLowerCase()}` }))}
    </details>`;
  }

  /** @param {Draft.Step} step */
  #needs(step) {
    const parent = step.path ? stepAt(this.#state.outline, parentOf(step.path)) : undefined;
    const needs = listOf(this.#value(step, "needs")).map(textOf);
    const siblings = parent?.fields.parallel && parent.steps?.includes(step) ? parent.steps.filter((other) => other !== step).map(({ name }) => name) : [];
    const names = [...new Set([...siblings, ...needs])];
    if (names.length > mostCheckboxes) return this.#field(step, { key: "needs", label: "Needs", kind: "list", hint: "nothing" });
    const toggle = (/** @type {string} */ name) => {
      const next = needs.includes(name) ? needs.filter((other) => other !== name) : [...needs, name];
      this.#set(step, "needs", next.length ? next : null);
    };
    return when(names.length, () => html`<div class="field needs" role="group" aria-label="Needs"><span>Needs</span><div class="actions">${names.map((name) =>
      html`<label class="flag"><input type="checkbox" .checked=${live(needs.includes(name))} @change=${() => toggle(name)}>${name}</label>`)}</div></div>`);
  }

  /** @param {Draft.Step} step */
  #with(step) {
    if (step.kind !== "uses") return nothing;
    const keyOf = (/** @type {string} */ name) => (/^[\w-]+$/.test(name) ? `with.${name}` : `with[${JSON.stringify(name)}]`);
    const add = (/** @type {Event} */ event) => {
      const input = /** @type {HTMLInputElement} */ (event.target);
      const name = input.value.trim();
      if (name && !keysOf(step.fields.with).includes(name)) this.#set(step, keyOf(name), "");
      input.value = "";
    };
    return html`<div class="fields" role="group" aria-label="Inputs">
      ${keysOf(step.fields.with).map((name) => html`<div class="pair full">
        ${this.#field(step, { key: keyOf(name), label: `With ${name}`, kind: typeof step.fields.with[name] === "string" ? "text" : "json", required: true })}
        ${iconButton("close", `Remove ${name}`, () => this.#set(step, keyOf(name), null))}</div>`)}
      <label class="field full"><span>Give another input</span><input name="with" placeholder="its name, then Enter" autocomplete="off" @change=${add}></label>
    </div>`;
  }

  /** @param {Draft.Step} step */
  #finally(step) {
    return html`<details class="section" .open=${step.finally?.length ? true : noChange}>
      <summary>Finally</summary>
      <div class="actions">
        ${step.finally?.map((final) => button(titleOf(final), () => this.#state.choose(final.path)))}
        ${button([icon("add"), "Add a step that runs however this ends"], () => this.#placing.add(step, "finally"), { class: "quiet" })}
      </div>
    </details>`;
  }

  /**
   * Leads to the editor, for the fields that have no input.
   * @param {Draft.Step} step
   * @param {string[]} keys
   */
  #rest(step, keys) {
    return html`<div class="rest">
      ${keys.map((key) => html`<button type="button" class="chip" @click=${() => this.#goTo(step.lines?.[key]?.[0] ?? step.line)}>${key}</button>`)}
      ${button(["Other fields are in the text", icon("right")], () => this.#goTo(step.path ? step.endLine : step.line), { class: "quiet" })}
    </div>`;
  }
}

/**
 * Gives a text, and a kind of input, from which parse gets the same value back.
 * @param {Field["kind"]} kind
 * @param {unknown} value
 * @returns {{text: string, kind: Field["kind"]}}
 */
function show(kind, value) {
  if (kind === "list" && Array.isArray(value)) {
    return { kind, text: value.map(textOf).map((item) => (/[,"]/.test(item) ? JSON.stringify(item) : item)).join(", ") };
  }
  const text = textOf(value);
  return { text, kind: kind === "text" && text.includes("\n") ? "code" : kind }; // An input of one line drops line breaks.
}

/**
 * What is not of the field's kind stays text, so that the server reports it.
 * @param {Field["kind"]} kind
 * @param {string} text
 */
function parse(kind, text) {
  if (kind === "list") {
    const items = text.match(/"(?:[^"\\]|\\.)*"|[^\s,][^,]*/g) ?? [];
    return items.map((item) => (item.startsWith('"') ? jsonOrText(item) : item.trim()));
  }
  if (kind === "json") return jsonOrText(text);
  return kind === "number" && text.trim() && Number.isFinite(Number(text)) ? Number(text) : text;
}
