// Changes to the shape of a draft. Those that make or move a step return the path to look at next.

/** @import { Editor, Path } from "./editor.js" */

/** @param {Step} step */
export function kindOf(step) {
  if (step.uses !== undefined) return "uses";
  if (step.parallel) return "parallel";
  if (step.approval && !["steps", "push", "comment", "run", "prompt"].some((key) => key in step)) return "approval";
  return step.steps ? "group" : step.push ? "push" : step.comment ? "comment" : step.run !== undefined ? "run" : "prompt";
}

/**
 * Lists every step, each group before its members.
 * @param {Step[]} [steps]
 * @returns {Step[]}
 */
export const flatSteps = (steps) => (steps ?? []).flatMap((step) => [step, ...flatSteps(step.steps), ...flatSteps(step.finally)]);

/** @type {Record<ReturnType<typeof kindOf>, () => Step>} */
const blanks = {
  prompt: () => ({ prompt: "" }),
  run: () => ({ run: "" }),
  push: () => ({ push: { branch: "baton/${{ run.name }}", message: "{{input}}" } }),
  comment: () => ({ comment: { body: "{{prev}}" } }),
  uses: () => ({ uses: "" }),
  approval: () => ({ approval: {} }),
  parallel: () => ({ parallel: {}, steps: [blanks.prompt(), blanks.prompt()] }),
  group: () => ({ steps: [blanks.prompt()] }),
};

/**
 * Gives each new step of a native draft a name that is free.
 * @param {Editor} editor
 */
function nameNewSteps(editor) {
  if (!editor.draft.native) return;
  const steps = flatSteps([...editor.root.steps, ...(editor.draft.native.spec.finally ?? [])]);
  const taken = new Set(steps.map((step) => step.name));
  let n = 1;
  for (const step of steps.filter(({ name }) => name === undefined)) {
    while (taken.has(`step${n}`)) n++;
    step.name = `step${n++}`;
  }
}

/**
 * @param {Editor} editor
 * @param {Path} parent
 * @param {ReturnType<typeof kindOf>} kind
 * @returns {Path}
 */
export function addStep(editor, parent, kind) {
  const group = editor.get(parent);
  editor.edit(() => {
    (group.steps ??= []).push(blanks[kind]());
    nameNewSteps(editor);
  });
  const path = [...parent, "steps", group.steps.length - 1];
  return kind === "prompt" || kind === "run" ? [...path, kind] : path;
}

/**
 * Turns a step into the first of two parallel branches.
 * @param {Editor} editor
 * @param {Path} path
 * @returns {Path}
 */
export function addBranch(editor, path) {
  const [list, at] = placeOf(editor, path);
  editor.edit(() => {
    // A step can only need its siblings, so the group takes its place among them.
    const { needs, ...branch } = list[at];
    list[at] = { ...(needs && { needs }), parallel: {}, steps: [branch, blanks.prompt()] };
    nameNewSteps(editor);
    for (const sibling of list) sibling.needs &&= sibling.needs.map((name) => (name === branch.name && list[at].name) || name);
  });
  return [...path, "steps", 1, "prompt"];
}

/**
 * @param {Editor} editor
 * @param {Path} path
 * @param {number} by
 * @returns {Path}
 */
export function moveStep(editor, path, by) {
  const [list, at] = placeOf(editor, path);
  editor.edit(() => list.splice(at + by, 0, ...list.splice(at, 1)));
  return path.with(-1, at + by);
}

/**
 * @param {Editor} editor
 * @param {Path} path
 */
export function removeStep(editor, path) {
  const [list, at] = placeOf(editor, path);
  editor.edit(() => list.splice(at, 1));
}

/**
 * @param {Editor} editor
 * @param {Path} path
 * @returns {[Step[], number]}
 */
const placeOf = (editor, path) => [editor.get(path.slice(0, -1)), Number(path.at(-1))];
