// Which fields the form has an input for. The server checks their values, and the editor has the rest.

/**
 * @typedef {object} Field
 * @property {string} key a path from the step
 * @property {string} label
 * @property {"text" | "prose" | "code" | "number" | "list" | "json" | "flag" | "choice"} [kind]
 * @property {string} [hint] says what holds when the field is empty, or gives an example
 * @property {string[]} [options] of a choice
 * @property {"roles" | "models"} [suggest]
 * @property {unknown} [on] is what a flag sets, if that is not true
 * @property {boolean} [required] keeps the field when it is emptied
 * @property {boolean} [wide]
 */

/**
 * @typedef {object} Section
 * @property {string} title
 * @property {Field[]} fields
 * @property {Draft.Step["kind"][]} [only]
 */

export const models = ["fast", "smart", "default", "tier:fast", "tier:build", "tier:judgment"];

/** @type {Field} */
const role = { key: "role", label: "Role", suggest: "roles", hint: "none" };
/** @type {Field} */
const model = { key: "model", label: "Model", suggest: "models", hint: "default" };
/** @type {Field} */
const prompt = { key: "prompt", label: "Prompt", kind: "prose", required: true };
/** @type {Field} */
const description = { key: "description", label: "Description", kind: "prose" };
/** @type {Field} */
const output = { key: "output", label: "Output", wide: true, hint: "that of its steps" };
/** @type {Field} */
const parallel = { key: "parallel", label: "Run its steps at once", kind: "flag", on: {}, wide: true };

/** @type {Field[]} */
const approval = [
  { key: "approval.message", label: "Question", kind: "prose", hint: "Go on with {{prev}}?" },
  { key: "approval.approvers", label: "Approvers", kind: "list", hint: "anyone" },
  { key: "approval.timeout", label: "Wait at most", hint: "for ever" },
  { key: "approval.onReject.goto", label: "If rejected, go to", hint: "nowhere: the step fails", wide: true },
];

/** @type {Field[]} shown where `parallel` is set */
export const concurrency = [
  { key: "parallel.concurrency", label: "At once", kind: "number", hint: "all" },
  { key: "parallel.minSuccess", label: "Must succeed", kind: "number", hint: "all" },
  { key: "parallel.stopEarly", label: "Stop when decided", kind: "flag", wide: true },
];

/** @type {Record<Draft.Step["kind"] | "workflow", Field[]>} */
export const mainFields = {
  workflow: [
    description,
    { key: "budget.usd", label: "Budget in dollars", kind: "number", hint: "20" },
    { key: "budget.tokens", label: "Budget in tokens", kind: "number", hint: "50000000" },
    { key: "budget.whenLow.action", label: "When it is low", kind: "choice", hint: "Go on", options: ["Ask", "Downgrade", "Skip"] },
    { key: "timeout", label: "Time limit", hint: "none, or such as 2h" },
    output,
    { key: "requireInput", label: "Needs an input", kind: "flag", wide: true },
    parallel,
  ],
  prompt: [prompt, role, model, { key: "isolation", label: "Workspace", kind: "choice", hint: "Shared", options: ["ReadOnly", "Scratch", "Merge"] }],
  run: [{ key: "run", label: "Script", kind: "code", required: true }],
  approval,
  push: [
    { key: "push.branch", label: "Branch", required: true, wide: true },
    { key: "push.message", label: "Commit message", kind: "prose", required: true },
    { key: "push.pullRequest.title", label: "Pull request title", hint: "no pull request", wide: true },
  ],
  comment: [
    { key: "comment.body", label: "Text", kind: "prose", required: true },
    { key: "comment.lines", label: "Line comments", kind: "code", hint: "none, or such as steps.review.json.findings" },
  ],
  uses: [{ key: "uses", label: "File or name of the workflow", hint: "./review.yaml", required: true, wide: true }],
  group: [output, parallel],
};

/** @type {Section[]} */
export const workflowSections = [{ title: "Defaults of the steps", fields: [
  { ...role, key: "defaults.role" },
  { ...model, key: "defaults.model" },
  { key: "defaults.timeout", label: "Limit of an attempt", hint: "none" },
  { key: "defaults.totalTimeout", label: "Limit of a step", hint: "none" },
  { key: "defaults.retries", label: "Retries", kind: "number", hint: "0" },
] }];

/** @type {Draft.Step["kind"][]} the kinds that do more than ask */
const working = ["prompt", "run", "push", "comment", "uses", "group"];

/** @type {Section[]} */
export const stepSections = [
  { title: "Condition", fields: [{ key: "when", label: "Run only when", kind: "code", hint: "steps.tests.failed" }] },
  { title: "Loop", only: working, fields: [
    { key: "loop.until", label: "Repeat until", kind: "code", hint: "steps.tests.succeeded" },
    { key: "loop.max", label: "Most passes", kind: "number" },
    { key: "loop.onExhausted", label: "If it never holds", kind: "choice", hint: "Fail", options: ["Continue"] },
  ] },
  { title: "Fan-out", only: working, fields: [
    { key: "forEach.items", label: "For each item of", kind: "code", hint: 'prev.split("\\n")' },
    { key: "forEach.concurrency", label: "At once", kind: "number", hint: "16" },
    { key: "forEach.minSuccess", label: "Must succeed", kind: "number", hint: "all" },
  ] },
  { title: "Approval", only: working, fields: approval },
  { title: "Failures and time", only: working, fields: [
    { key: "timeout", label: "Limit of an attempt", hint: "none" },
    { key: "totalTimeout", label: "Limit of the step", hint: "none" },
    { key: "retries", label: "Retries", kind: "number", hint: "0" },
    { key: "continueOnError", label: "Continue on error", kind: "flag" },
    { key: "failWhen", label: "Fail when", kind: "code", hint: 'steps.review.output.startsWith("REJECT")' },
  ] },
  { title: "Budget", only: ["prompt", "uses", "group"], fields: [
    { key: "budget.usd", label: "Dollars", kind: "number" },
    { key: "budget.tokens", label: "Tokens", kind: "number" },
  ] },
  { title: "Session", only: ["prompt"], fields: [
    { key: "session", label: "Conversation", hint: "none", wide: true },
    { key: "followUp", label: "Prompt of later passes", kind: "prose" },
  ] },
];

/** @type {Field[]} those of other tools' files, where a step says which it has */
export const foreignFields = [
  prompt, role, model, description,
  { key: "run", label: "Script", kind: "code", required: true },
  { key: "workdir", label: "Working directory", required: true, wide: true },
  { key: "label", label: "Label", wide: true },
  { key: "contract", label: "Contract" },
  { key: "judges", label: "Judges", kind: "number" },
  { key: "race", label: "Race between", kind: "list" },
  { key: "budgetUsd", label: "Budget in dollars", kind: "number", hint: "20" },
  { key: "budgetTokens", label: "Budget in tokens", kind: "number", hint: "50000000" },
  { key: "stepTimeoutMs", label: "Step timeout in ms", kind: "number", hint: "600000" },
  { key: "maxStepRetries", label: "Retries of a step", kind: "number", hint: "2" },
  { key: "continueOnError", label: "Continue on error", kind: "flag", wide: true },
];
