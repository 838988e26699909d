// The JSON of the server. Go leaves out what is zero, so most fields are optional.

type Phase = "Pending" | "Running" | "Waiting" | "Succeeded" | "Failed" | "Cancelled" | "Skipped";
type Place = "local" | "cluster";

interface Amount { usd?: number; tokens?: number }
interface Usage extends Amount { calls?: number; estimated?: boolean; unpriced?: boolean }
interface Cause { reason: string; message?: string }

interface Run { uid: string; namespace: string; name: string; workflow: string; created: string; startedBy?: string; resumedFrom?: string; event?: { text: string; title?: string; url?: string }; status: RunStatus }

interface RunStatus {
  phase: Phase;
  reason?: string;
  message?: string;
  progress?: string;
  startedAt?: string;
  finishedAt?: string;
  spend?: Usage & { limit?: Amount; toolCalls?: number; scripted?: boolean };
  waits?: Wait[];
  steps?: StepStatus[];
  output?: string;
  records?: { archived?: boolean; removed?: string };
  state?: { hold?: Cause };
}

interface Wait { id: number; reason: string; path: string; item?: string; message?: string; messageRef?: string; review?: string; onReject?: string; approvers?: string[]; since?: string; deadline?: string }

interface StepStatus {
  name: string;
  phase: Phase;
  reason?: string;
  message?: string;
  passes?: number;
  fanOut?: { total: number; succeeded?: number; failed?: number; failedItems?: string[] };
  cost?: Amount;
  milliseconds?: number;
  output?: string;
}

/** A step as it is written. It may have any other field, which the builder leaves alone. */
interface Step {
  name?: string;
  role?: string;
  model?: string;
  prompt?: string;
  run?: string;
  output?: string;
  push?: object;
  comment?: object;
  uses?: string;
  steps?: Step[];
  finally?: Step[];
  parallel?: object;
  needs?: string[];
  when?: string;
  approval?: { onReject?: { goto: string } };
  forEach?: { items: string };
  loop?: { max: number; until?: string };
  next?: { when?: string; goto: string }[];
  [field: string]: unknown;
}

interface ProgramStep extends Step { name: string; kind: string; resolved?: string; unpriced?: boolean; keepsFiles?: boolean; members?: ProgramStep[]; finalSteps?: ProgramStep[] }
interface Program { input: string; keepsFiles?: boolean; steps: ProgramStep[]; finalSteps?: ProgramStep[]; parallel?: object; event?: Run["event"] }
interface Attempt { id: number; step: string; path: string; item?: string; phase: Phase; try?: number; started: string; finished?: string }
interface Activity { n: number; attempt: number; at: string; tool?: string; detail?: string; error?: string; stream?: string }
interface Remark { attempt: number; text: string; failed?: boolean }
interface Ending { failures?: number[]; successor?: string }

/** What this person may not do to a run. Waits has the reason for each that is not theirs. */
interface Denials { read?: boolean; change?: boolean; resume?: boolean; waits?: Record<number, string> }

interface RunEvent {
  run?: Run;
  asked?: Record<number, string>;
  denied?: Denials;
  program?: Program;
  attempt?: Attempt;
  activity?: Activity;
  remark?: Remark;
  answer?: { question: string; ref: string };
  ending?: Ending;
  notice?: string;
  fileNotices?: string[];
  error?: string;
  gone?: boolean;
}

interface Excerpt { text: string; cut?: boolean }
interface Result { output: Excerpt; html?: string; prompt: Excerpt; activity?: Activity[]; failure?: Cause; model?: string; usage: Usage }
interface TranscriptEntry { type: string; at?: string; tool?: string; failed?: boolean; text?: string; omitted?: number; recovered?: boolean }
interface Transcript { entries: TranscriptEntry[]; matches?: number; cut?: boolean }
interface Artifact { name: string; attempt: number; path: string; size: number; missing?: string }
interface Artifacts { files: Artifact[]; unlisted?: number }

interface FileDiff { path: string; text?: string; added?: number; deleted?: number; status?: string; binary?: boolean; tooLarge?: boolean }
interface Omission { text: string; files?: string[] }
interface Commit { id?: string; author?: string; subject: string }
interface Push { remote: string; branch: string; commits?: Commit[] }
interface Diff { files?: FileDiff[]; unlisted?: number; omissions?: Omission[]; push?: Push }

interface List<T> { items: T[] | null; warnings?: string[] }

/** A run in a list. Its waits are those that this person may answer. */
interface Row {
  uid: string;
  namespace: string;
  name: string;
  workflow: string;
  created: string;
  startedBy?: string;
  phase: Phase;
  message?: string;
  progress?: string;
  started?: string;
  finished?: string;
  spend?: Usage;
  scripted?: boolean;
  waits?: Wait[];
  archivedAs?: string;
}
interface ListEvent { place?: Place; whole?: boolean; rows?: Row[]; removed?: string[]; warnings?: string[] }
interface Archive { rows?: Row[]; more?: boolean }

interface StoredWorkflow { namespace: string; name: string; description?: string; problem?: string }
interface StartField { name: string; type: string; description?: string; required?: boolean; default?: string }
interface StartForm extends StoredWorkflow { mayStart: boolean; fields?: StartField[] }
interface StartReply { run?: Row; problems?: Record<string, string> }

interface CostRow extends Usage { day: string; namespace: string; workflow: string; model: string; scripted?: boolean }

interface Gauge { Unit: "usd" | "tokens" | "runs"; Limit: number; Headroom: Record<string, number> }
interface Quota { name: string; place: Place; period?: string; resetsAt?: string; problem?: string; queued: number; gauges?: Gauge[] }

/** The builder's draft is a text. A request has it and at most one change, and the result has all that is known of the new text. */
declare namespace Draft {
  /** The text keeps its byte order mark and its line ends, and so does the result's. */
  interface Request { name: string; text: string; change?: Change }

  /** The file that `baton ui FILE` has opened. The data is in base64, and the version is "" if the file is gone. */
  interface File { path: string; name: string; data: string | null; version: string }

  /** A path of the outline, such as `steps[1].finally[0]`. The workflow's is "". */
  type Path = string;
  /** `into` and `finally` are the ends of the two lists of a group, or of the workflow. */
  type Where = "before" | "after" | "into" | "finally";

  type Change =
    /** The field is such as `prompt`, `loop.max`, `next[0].goto` or `env["A.B"]`. Null clears it. Setting a step's `name` renames it. */
    | { op: "set"; step: Path; field: string; value: unknown }
    /** The value is a native step, such as `{ prompt: "…" }` or `{ parallel: {}, steps: [{ prompt: "…" }] }`. Missing names are made up. */
    | { op: "insert"; target: Path; where: Where; value: object }
    | { op: "delete"; step: Path }
    /** Both paths are those before the move. */
    | { op: "move"; step: Path; target: Path; where: Where }
    | { op: "rename"; step: Path; value: string }
    /** To native YAML, or to arcturn. The result has another name. */
    | { op: "convert"; value?: "arcturn" };

  interface Result {
    name: string;
    text: string;
    format: "native" | "arcturn" | "octomind" | "pikit";
    /** Why the change was not made. The rest is then about the text as it came. */
    refused?: string;
    /** Where the changed step is now. */
    step?: Path;
    /** Sentences on what else the change did, such as giving {{prev}} another meaning. */
    effects?: string[];
    valid: boolean;
    problems?: Problem[];
    /** Sentences on the text that are no problem, such as that a built-in role stands in. */
    notices?: string[];
    /** The workflow as a group. It is missing if nothing could be read. */
    outline?: Step;
    /** The text has a syntax error, and the outline lacks that line or all from there on. */
    partial?: boolean;
    /** The changes that this text can take. */
    ops?: Change["op"][];
    roles: string[];
  }

  interface Step {
    path: Path;
    name: string;
    kind: "prompt" | "run" | "approval" | "push" | "comment" | "uses" | "group";
    /** The first and the last line, from 1. */
    line: number;
    endLine: number;
    /**
     * All that is written but the name and the two lists, so `needs`, `next`, `parallel` and `loop` too. In a text with problems a value may have any type.
     * An arcturn step has `prompt`, `role`, `model`, `contract`, `judges` and `race`, its group `label` and `parallel`, and its workflow the frontmatter.
     */
    fields: Record<string, any>;
    /** What the workflow gives to fields that the step leaves out. */
    defaults?: Record<string, any>;
    /** The first and the last line of each field. */
    lines?: Record<string, [number, number]>;
    /** The fields that can be set, `name` among them. It is missing in native YAML, where all can. */
    editable?: string[];
    steps?: Step[];
    finally?: Step[];
  }

  /** The field is a path from the step. Lines and columns count from 1, without a byte order mark, and the end is past the last character. */
  interface Problem { warning: boolean; message: string; hint?: string; step?: Path; field: string; line?: number; column?: number; endColumn?: number }
}

/** A page draws into root until the signal says that the user has left. */
type Page = (root: HTMLElement, signal: AbortSignal, path: string[]) => void;
