// The cards of a draft's steps. An arcturn outline has the same shape, with less in it.

import { h } from "../lib/dom.js";
import { icon } from "../lib/dom.js";
import { button, iconButton } from "../lib/dom.js";
import { fieldOf, stepFieldOf } from "./editor.js";
import { field, fields, focusSoon, keptFields, problemList } from "./fields.js";
import * as forms from "./forms.js";
import { addBranch, addStep, flatSteps, kindOf, moveStep, removeStep } from "./tree.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Editor, Path } from "./editor.js" */

const kindNames = { prompt: "Prompt", run: "Command", push: "Push", comment: "Comment", approval: "Approval", uses: "Workflow", parallel: "Parallel", group: "Group" };
const edited = ["name", "prompt", "run", "push", "comment", "uses", "steps", "parallel", "role", "model", "isolation", "label", ...forms.controls.flatMap(({ keys }) => keys)];

/**
 * @param {Editor} editor
 * @param {Path} parent the group, or the empty path for the workflow
 * @returns {Child}
 */
export function stepList(editor, parent) {
  /** @type {Step[]} */
  const steps = editor.get([...parent, "steps"]) ?? [];
  const top = parent.length === 0;
  /** @type {(keyof typeof kindNames)[]} */
  const kinds = editor.draft.native ? ["prompt", "run", "parallel", "group", "uses", "approval", "push", "comment"] : top ? ["prompt", "parallel"] : ["prompt"];
  return [
    h("ol.steps", null, steps.map((step, i) => h("li", null, card(editor, [...parent, "steps", i], step, steps.length)))),
    h("div.adders", { id: `${fieldOf(parent)}:add`, tabindex: -1, role: "group", "aria-label": "Add a step" }, kinds.map((kind) =>
      button([icon("add"), editor.draft.outline && kind === "prompt" ? (top ? "Stage" : "Branch") : kindNames[kind]],
        () => focusSoon(fieldOf(addStep(editor, parent, kind))), { class: !top && "quiet", "data-add": kind }))),
  ];
}

/**
 * @param {Editor} editor
 * @param {Path} path
 * @param {Step} step
 * @param {number} siblings
 */
function card(editor, path, step, siblings) {
  const id = fieldOf(path);
  const kind = kindOf(step);
  const { native } = editor.draft;
  const problems = editor.problems.filter((problem) => stepFieldOf(problem) === id);
  const position = path.filter((key) => typeof key === "number").map((i) => i + 1);
  const at = position[position.length - 1];
  const move = (/** @type {"up" | "down"} */ way, /** @type {number} */ by, /** @type {boolean} */ stuck) =>
    iconButton(way, `Move ${way}`, () => stuck || focusSoon(`${fieldOf(moveStep(editor, path, by))}:${way}`), { id: `${id}:${way}`, "aria-disabled": String(stuck) });

  return h("section.card.step", { id, tabindex: -1, "aria-label": `Step ${position.join(".")}`, class: problems.some(({ warning }) => !warning) && "faulty" },
    h("div.step-head", null,
      h("span.position", null, position.join(".")),
      native ? field(editor, path, { key: "name", label: "Name of the step", keep: true })
        : kind === "parallel" ? field(editor, path, { key: "label", label: "Label", hint: "Label" })
        : h("strong", null, position.length > 1 ? "Branch" : "Stage"),
      (native || kind === "parallel") && h("span.tag", null, kindNames[kind]),
      h("div.step-tools", null,
        kind === "prompt" && position.length === 1 && iconButton("fan", "Add a parallel branch", () => focusSoon(fieldOf(addBranch(editor, path)))),
        move("up", -1, at === 1), move("down", 1, at === siblings),
        iconButton("remove", "Remove", () => { removeStep(editor, path); focusSoon(`${fieldOf(path.slice(0, -2))}:add`); }))),
    h("div.step-body", null,
      problemList(problems),
      h("div.work", null, work(editor, path, step)),
      native && controls(editor, path, step),
      keptFields(step, edited),
      (kind === "parallel" || kind === "group") && h("div.members", null, stepList(editor, path))));
}

/**
 * @param {Editor} editor
 * @param {Path} path
 * @param {Step} step
 */
function work(editor, path, step) {
  const { native } = editor.draft;
  switch (kindOf(step)) {
    case "prompt":
      return [fields(editor, path, [...forms.agent, ...(native ? [forms.isolation] : []), { key: "prompt", label: "Prompt", kind: "prose", keep: true }]), placeholders(editor, path, "prompt")];
    case "run":
      return [fields(editor, path, [{ key: "run", label: "Script", kind: "code", keep: true }]), placeholders(editor, path, "run")];
    case "push":
      return fields(editor, path, forms.push);
    case "comment":
      return fields(editor, path, forms.comment);
    case "uses":
      return fields(editor, path, [{ key: "uses", label: "File or name of the workflow", hint: "./review.yaml", wide: true, keep: true }]);
    case "approval":
      return fields(editor, path, forms.approval);
    default:
      return native && step.parallel && fields(editor, path, forms.parallel);
  }
}

/**
 * Buttons that put a placeholder at the caret.
 * @param {Editor} editor
 * @param {Path} path
 * @param {string} key
 */
function placeholders(editor, path, key) {
  /** @type {Step[]} */
  const around = path.flatMap((part, i) => (typeof part === "number" ? editor.get(path.slice(0, i + 1)) : []));
  const all = flatSteps(editor.root.steps);
  const earlier = all.slice(0, all.indexOf(around[around.length - 1])).filter((step) => !around.includes(step));
  const names = [
    "input",
    ...(earlier.length ? ["prev", "journal"] : []),
    ...(around.some((step) => step.forEach) ? ["item"] : []),
    ...(around.some((step) => step.loop) ? ["iteration"] : []),
    ...earlier.slice(-4).flatMap((step) => step.name || []),
  ];
  const insert = (/** @type {string} */ text) => {
    const input = /** @type {HTMLTextAreaElement} */ (document.getElementById(fieldOf([...path, key])));
    input.focus();
    input.setRangeText(text, input.selectionStart, input.selectionEnd, "end");
    editor.set([...path, key], input.value);
  };
  return h("div.chips", { role: "group", "aria-label": "Insert a placeholder" },
    names.map((name) => h("button.chip", { type: "button", onclick: () => insert(`{{${name}}}`) }, `{{${name}}}`)));
}

/**
 * @param {Editor} editor
 * @param {Path} path
 * @param {Step} step
 */
function controls(editor, path, step) {
  const fitting = forms.controls.filter(({ only }) => only?.includes(kindOf(step)) ?? true);
  const present = fitting.filter(({ keys }) => keys.some((key) => key in step));
  return [
    h("div.controls", null, present.map(({ title, keys, fields: specs }) =>
      h("div.control", { key: title, role: "group", "aria-label": title },
        h("div.control-head", null, h("strong", null, title),
          iconButton("close", `Remove ${title.toLowerCase()}`, () => { editor.edit(() => keys.forEach((key) => delete step[key])); focusSoon(fieldOf(path)); })),
        fields(editor, path, specs)))),
    h("div.offers", null, fitting.filter((control) => !present.includes(control)).map(({ title, keys, start, fields: specs }) =>
      button([icon("add"), title], () => {
        editor.edit(() => { step[keys[0]] = structuredClone(start); });
        focusSoon(fieldOf([...path, specs[0].key]));
      }, { class: "quiet", "data-control": keys[0] }))),
  ];
}
