// Which fields the builder has an input for. The server checks their values.

/** @import { Field } from "./fields.js" */

/** @type {Field[]} */
export const frontmatter = [
  { key: "frontmatter.name", label: "Name" },
  { key: "frontmatter.budgetUsd", label: "Budget in dollars", hint: "20" },
  { key: "frontmatter.budgetTokens", label: "Budget in tokens", hint: "50000000" },
  { key: "frontmatter.description", label: "Description", wide: true },
  { key: "frontmatter.stepTimeoutMs", label: "Step timeout in ms", hint: "600000" },
  { key: "frontmatter.maxStepRetries", label: "Retries of a step", hint: "2" },
  { key: "frontmatter.continueOnError", label: "Continue on error", kind: "flag", on: "true" },
  { key: "preamble", label: "Preamble", kind: "prose", hint: "Notes for people, kept as you write them. No model sees them." },
];

/** @type {Field} */
export const contracts = { key: "contracts", label: "Contracts", kind: "code" };

/** @type {Field[]} */
export const settings = [
  { key: "metadata.name", label: "Name" },
  { key: "budget.usd", label: "Budget in dollars", kind: "number", hint: "20", optional: 1 },
  { key: "budget.tokens", label: "Budget in tokens", kind: "number", hint: "50000000", optional: 1 },
  { key: "description", label: "Description", wide: true },
];

/** @type {Field[]} */
export const moreSettings = [
  { key: "defaults.model", label: "Default model", suggest: "models", hint: "default", optional: 1 },
  { key: "defaults.totalTimeout", label: "Time limit of a step", hint: "none, or such as 10m", optional: 1 },
  { key: "defaults.retries", label: "Retries of a step", kind: "number", hint: "0", optional: 1 },
  { key: "budget.whenLow.action", label: "When the budget is low", kind: "choice", hint: "Go on", options: ["Ask", "Downgrade", "Skip"], optional: 2 },
  { key: "timeout", label: "Time limit of the run", hint: "none, or such as 2h" },
  { key: "requireInput", label: "Needs an input", kind: "flag" },
  { key: "metadata|annotations|baton.dev/preamble", label: "Preamble", kind: "prose", hint: "Notes for people, kept as you write them. No model sees them.", optional: 1 },
];

/** @type {Field[]} */
export const agent = [
  { key: "role", label: "Role", suggest: "roles", hint: "none" },
  { key: "model", label: "Model", suggest: "models", hint: "default" },
];

/** @type {Field} */
export const isolation = { key: "isolation", label: "Workspace", kind: "choice", hint: "Shared", options: ["ReadOnly", "Scratch", "Merge"] };

/** @type {Field[]} */
export const push = [
  { key: "push.branch", label: "Branch", keep: true },
  { key: "push.pullRequest.title", label: "Pull request title", hint: "no pull request", optional: 1 },
  { key: "push.message", label: "Commit message", wide: true, keep: true },
];

/** @type {Field[]} */
export const comment = [
  { key: "comment.body", label: "Text", kind: "prose", keep: true },
  { key: "comment.lines", label: "Line comments", kind: "code", hint: "none, or such as steps.review.json.findings" },
];

/** @type {Field[]} */
export const parallel = [
  { key: "parallel.concurrency", label: "At once", kind: "number", hint: "all" },
  { key: "parallel.minSuccess", label: "Must succeed", kind: "number", hint: "all" },
  { key: "parallel.stopEarly", label: "Stop when decided", kind: "flag" },
];

/** @type {Field[]} */
export const approval = [
  { key: "approval.message", label: "Question", wide: true, hint: "Go on with {{prev}}?" },
  { key: "approval.approvers", label: "Approvers", kind: "list", hint: "anyone" },
  { key: "approval.timeout", label: "Wait at most", hint: "for ever" },
  { key: "approval.onReject.goto", label: "If rejected, go to", hint: "nowhere: the step fails", optional: 1 },
];

/** The kinds of step that do more than ask. */
const working = ["prompt", "run", "push", "comment", "uses", "parallel", "group"];

/**
 * What can be added to a native step. Each is there while the step has one of its keys.
 * @type {{title: string, keys: string[], start: unknown, fields: Field[], only?: string[]}[]}
 */
export const controls = [
  { title: "Condition", keys: ["when"], start: "", fields: [{ key: "when", label: "Run only when", kind: "code", hint: "steps.tests.failed", keep: true }] },
  { title: "Approval", keys: ["approval"], start: {}, only: working, fields: approval },
  { title: "Fan-out", keys: ["forEach"], start: { items: 'prev.split("\\n").filter(line, line != "")' }, only: working, fields: [
    { key: "forEach.items", label: "For each item of", kind: "code", keep: true },
    { key: "forEach.concurrency", label: "At once", kind: "number", hint: "16" },
    { key: "forEach.minSuccess", label: "Must succeed", kind: "number", hint: "all" },
  ] },
  { title: "Loop", keys: ["loop"], start: { max: 3 }, only: working, fields: [
    { key: "loop.until", label: "Repeat until", kind: "code", hint: "steps.tests.succeeded" },
    { key: "loop.max", label: "Most passes", kind: "number" },
    { key: "loop.onExhausted", label: "If it never holds", kind: "choice", hint: "Fail", options: ["Continue"] },
  ] },
  { title: "Budget", keys: ["budget"], start: { usd: 1 }, only: working, fields: [
    { key: "budget.usd", label: "Dollars", kind: "number" },
    { key: "budget.tokens", label: "Tokens", kind: "number" },
  ] },
  { title: "Failures", keys: ["continueOnError", "retries", "timeout", "failWhen"], start: false, fields: [
    { key: "retries", label: "Retries", kind: "number", hint: "0" },
    { key: "timeout", label: "Timeout", hint: "none" },
    { key: "continueOnError", label: "Continue on error", kind: "flag", keep: true },
    { key: "failWhen", label: "Fail when", kind: "code", hint: 'steps.review.output.startsWith("REJECT")' },
  ] },
  { title: "Session", keys: ["session", "followUp"], start: "main", only: ["prompt"], fields: [
    { key: "session", label: "Conversation", keep: true },
    { key: "followUp", label: "Prompt of later passes", kind: "prose" },
  ] },
];

export const models = ["fast", "smart", "default", "tier:fast", "tier:build", "tier:judgment"];
