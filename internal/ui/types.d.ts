// The JSON of the server. Go leaves out what is zero, so most fields are optional.

type Phase = "Pending" | "Running" | "Waiting" | "Succeeded" | "Failed" | "Cancelled" | "Skipped";
type Place = "local" | "cluster";

interface Amount { usd?: number; tokens?: number }
interface Usage extends Amount { calls?: number; estimated?: boolean; unpriced?: boolean }
interface Cause { reason: string; message?: string }

interface Run { namespace: string; name: string; workflow: string; created: string; startedBy?: string; resumedFrom?: string; event?: { text: string; url?: string }; status: RunStatus }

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
  state?: { hold?: Cause };
}

interface Wait { id: number; reason: string; path: string; item?: string; message?: string; messageRef?: string; review?: string; onReject?: string; approvers?: string[]; deadline?: string }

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

interface ProgramStep extends Step { name: string; kind: string; resolved?: string; unpriced?: boolean; members?: ProgramStep[]; finalSteps?: ProgramStep[] }
interface Program { input: string; steps: ProgramStep[]; finalSteps?: ProgramStep[]; parallel?: object }
interface Attempt { id: number; step: string; path: string; item?: string; phase: Phase; try?: number; started: string; finished?: string }
interface Activity { n: number; attempt: number; at: string; tool?: string; detail?: string; error?: string; stream?: string }
interface Remark { attempt: number; text: string; failed?: boolean }
interface RunEvent { run?: Run; program?: Program; attempt?: Attempt; activity?: Activity; remark?: Remark; notice?: string; fileNotices?: string[]; error?: string }

interface Excerpt { text: string; cut?: boolean }
interface Result { output: Excerpt; html?: string; prompt: Excerpt; activity?: Activity[]; failure?: Cause; model?: string; usage: Usage }
interface TranscriptEntry { type: string; at?: string; tool?: string; failed?: boolean; text?: string; omitted?: number; recovered?: boolean }
interface Transcript { entries: TranscriptEntry[]; cut?: boolean }

interface FileDiff { path: string; text?: string; added?: number; deleted?: number; status?: string; binary?: boolean; tooLarge?: boolean }
interface Omission { text: string; files?: string[] }
interface Commit { id?: string; author?: string; subject: string }
interface Push { remote: string; branch: string; commits?: Commit[] }
interface Diff { files?: FileDiff[]; unlisted?: number; omissions?: Omission[]; push?: Push }

interface CostRow extends Usage { day: string; workflow: string; model: string; scripted?: boolean }

interface Gauge { Unit: "usd" | "tokens" | "runs"; Limit: number; Headroom: Record<string, number> }
interface Quota { name: string; place: Place; period?: string; resetsAt?: string; problem?: string; queued: number; gauges?: Gauge[] }

interface Outline { frontmatter: Record<string, string>; preamble?: string; contracts?: string; steps: Step[] }
interface Native { metadata: { name?: string }; spec: { steps: Step[]; finally?: Step[]; [field: string]: unknown }; run?: object; providers?: object[]; others?: string[] }
interface Draft { outline?: Outline; native?: Native }
interface Problem { field: string; warning: boolean; message: string; hint?: string }
interface Export { text: string; problems: Problem[] | null }
interface Verdict { name: string; valid: boolean; problems: Problem[] | null; yaml: Export; markdown: Export; roles: string[]; native?: Native }

/** A page draws into root until the signal says that the user has left. */
type Page = (root: HTMLElement, signal: AbortSignal, path: string[]) => void;

// TypeScript's own library lacks Trusted Types.
interface Window { trustedTypes?: { createPolicy(name: string, rules: { createHTML(html: string): string }): { createHTML(html: string): string } } }
