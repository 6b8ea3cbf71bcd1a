/** The server's shapes, as `../../src/app/` makes and takes them. No text in them is trusted. */

export type Decision = "once" | "thread" | "always" | "unsandboxed" | "deny";

export interface Hunk {
  /** The first line's number, before and after. A patch that was not placed has none. */
  starts: [number, number] | null;
  /** Each begins with a space, `-` or `+`. */
  lines: string[];
}

export interface FileDiff {
  name: string;
  change: "add" | "delete" | "update";
  notes: string[];
  hunks: Hunk[];
}

export interface TurnDiff {
  label: string;
  notes: string[];
  files: FileDiff[];
}

export interface Run {
  kind: "command" | "tool";
  line: string;
  text: string;
  open: boolean;
  failure: string | null;
  denials: string[];
}

export interface PlanStep {
  step: string;
  status: "pending" | "in_progress" | "completed";
}

type Remark = "notice" | "aside" | "error" | "allowed" | "declined";

export type Row = { key: number } & (
  | Run
  | { kind: "user"; text: string; images: number }
  | { kind: "message" | "reasoning"; text: string; open: boolean }
  | { kind: "patch"; files: FileDiff[]; failure: string | null }
  | { kind: "plan"; steps: PlanStep[]; open: boolean }
  | { kind: Remark | "restored" | "unsent" | "void"; text: string }
);

export interface Question {
  id: number;
  subject:
    | { kind: "command"; text: string; folder: string }
    | { kind: "read" | "connection" | "tool"; text: string }
    | { kind: "patch"; files: FileDiff[] };
  reason: string | null;
  warning: string | null;
  denials: string[];
  /** The ways to say yes, the narrowest first. */
  choices: { decision: Decision; label: string }[];
}

export interface Info {
  id: string;
  model: string;
  effort: string | null;
  provider: string;
  profile: string;
  approvals: "untrusted" | "on-request" | "never";
  workspace: string;
  /** What enforces the profile, if anything does. */
  backend: string | null;
  unenforced: boolean;
  writable: string[];
  writesWorkspace: boolean;
  writesBeyond: number;
  network: string;
  hosts: string[];
  hidden: string[];
  withheld: string[];
}

export interface View<R = Row> {
  load: number;
  revision: number;
  /** The key of the oldest row that the server has. */
  firstKey: number;
  rows: R[];
  working: boolean;
  steering: string[];
  retry: string | null;
  questions: Question[];
  context: { tokens: number; window: number | null } | null;
  info: Info;
}

/** Unless it is `whole`, it has only the rows that changed, and of a growing one the new text. */
export type Update = View<Row | { key: number; kind: "more"; text: string }> & { whole: boolean };

export interface ThreadList {
  workspace: string;
  threads: { id: string; title: string; updated: number; state: "idle" | "working" | "asking" }[];
  more: boolean;
}

export interface Seen {
  list: number;
  listed: number;
  thread: string | null;
  load: number;
  revision: number;
  rows: number;
}

export interface News {
  listRevision: number;
  list: ThreadList | null;
  view: Update | null;
}

export type Opened = { id: string; draft: string } | { setUp: string };

export interface RunningCommand {
  session: number;
  line: string;
}

/** A permission profile or an approval policy. */
export interface Offer {
  name: string;
  label: string;
  summary: string;
}

export interface Offers {
  profiles: Offer[];
  approvals: Offer[];
}

export type Change =
  { of: "model"; name: string; effort?: string } | { of: "profile" | "approvals"; name: string };

export type Action =
  | { do: "say"; text: string; images: string[] }
  | { do: "run"; line: string }
  | { do: "compact" | "undo" | "redo" | "interrupt" | "close" }
  | { do: "diff" | "commands" | "offers" | "models" }
  | { do: "review"; words: string }
  | { do: "change"; change: Change }
  | { do: "files"; query: string }
  | { do: "answer"; load: number; question: number; decision: Decision }
  | { do: "keep_draft"; text: string }
  | { do: "stop"; session: number };

export type Call =
  | ({ call: "watch" } & Seen)
  | { call: "open"; id: string | null; fork: boolean }
  | { call: "thread"; id: string; action: Action };
