// Finding one's way in the outline that the server gives for a text.

/** @typedef {{path: string, name: string}} StepRef It still finds its step when others have come or gone. */

export const kindNames = { prompt: "Prompt", run: "Command", approval: "Approval", push: "Push", comment: "Comment", uses: "Workflow", group: "Group" };

/** @param {Draft.Step} step */
export const childrenOf = (step) => [...(step.steps ?? []), ...(step.finally ?? [])];

/**
 * A step and all within it, in written order.
 * @param {Draft.Step} [step]
 * @returns {Draft.Step[]}
 */
export const flatten = (step) => (step ? [step, ...childrenOf(step).flatMap(flatten)] : []);

/**
 * @param {Draft.Step | undefined} outline
 * @param {string} path
 */
export function stepAt(outline, path) {
  let step = outline;
  for (const [, list, index] of path.matchAll(/(steps|finally)\[(\d+)\]/g)) step = (list === "steps" ? step?.steps : step?.finally)?.[Number(index)];
  return step;
}

/** @param {string} path */
export const parentOf = (path) => path.replace(/\.?\w+\[\d+\]$/, "");

/**
 * The path that many places further in the same list. It may lead to nothing.
 * @param {string} path
 * @param {number} by
 */
export const beside = (path, by) => path.replace(/\d+(?=\]$)/, (index) => String(Math.max(Number(index) + by, 0)));

/** @param {Draft.Step} step */
export const refOf = ({ path, name }) => ({ path, name });

/**
 * @param {Draft.Step | undefined} outline
 * @param {StepRef} ref
 */
export function locate(outline, { path, name }) {
  const there = stepAt(outline, path);
  return !path || there?.name === name ? there : flatten(outline).find((step) => step.path && step.name === name);
}

/**
 * The innermost step that has a line.
 * @param {Draft.Step} step
 * @param {number} line
 * @returns {Draft.Step}
 */
export function stepAtLine(step, line) {
  const child = childrenOf(step).find((candidate) => candidate.line <= line && line <= candidate.endLine);
  return child ? stepAtLine(child, line) : step;
}

/** @param {Draft.Step} step */
export const titleOf = ({ name, path }) => (path ? name || "(no name)" : "the workflow");

/**
 * @param {Record<string, any> | undefined} fields
 * @param {string} field such as loop.max or with["a.b"]
 * @returns {unknown}
 */
export const valueAt = (fields, field) => [...field.matchAll(/\[(".*")\]|[^.[]+/g)]
  .reduce((value, [key, quoted]) => value?.[quoted ? JSON.parse(quoted) : key], fields);

/**
 * Any value as text, since a draft may have one of the wrong type anywhere.
 * @param {unknown} value
 */
export const textOf = (value) => (typeof value === "object" && value ? JSON.stringify(value) : String(value ?? ""));

/**
 * @param {unknown} value
 * @returns {any[]}
 */
export const listOf = (value) => (Array.isArray(value) ? value : []);

/** @param {unknown} value */
export const keysOf = (value) => (typeof value === "object" && value ? Object.keys(value) : []);

/**
 * What is no JSON stays text, so that the server says which type it wants.
 * @param {string} text
 * @returns {unknown}
 */
export function jsonOrText(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
