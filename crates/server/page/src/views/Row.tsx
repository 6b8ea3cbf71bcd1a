/** One thing that happened in a thread. */

import { focusOn } from "../actions.ts";
import { putBack } from "../drafts.ts";
import { Markdown } from "../markdown/Markdown.tsx";
import type { PlanStep, Row, Run } from "../protocol.ts";
import { counted, exact, output, prose } from "../text.ts";
import { Files } from "./Diff.tsx";
import { CopyButton, Denials, Fold, Icon } from "./parts.tsx";

/** How much of its end a folded command shows while it runs, and when it has failed. */
const GLIMPSE_LINES = 5;
const REMARK_ICONS = {
  notice: "warning",
  error: "warning",
  allowed: "check",
  declined: "close",
  restored: "undo",
} as const;
const OPENINGS: Partial<Record<Row["kind"], string>> = {
  allowed: "You chose: ",
  declined: "Denied: ",
};

export function RowView({ row, thread }: { row: Row; thread: string }) {
  switch (row.kind) {
    case "user":
      return (
        <article class="user" aria-label="You">
          {prose(row.text)}
          {row.images > 0 && <small>With {counted(row.images, "image")}</small>}
        </article>
      );
    case "message":
      return (
        <article class="message" aria-label="The model" aria-busy={row.open}>
          <Markdown text={row.text} isOpen={row.open} />
          {!row.open && <CopyButton text={row.text} />}
        </article>
      );
    case "reasoning":
      return (
        <Fold class="reasoning" summary={<span class="line">{gist(row.text)}</span>}>
          {() => <Markdown text={row.text} isOpen={row.open} />}
        </Fold>
      );
    case "command":
    case "tool":
      return <RunView {...row} />;
    case "patch":
      return (
        <div class="patch">
          <Files files={row.files} isApplied={row.failure === null} />
          {row.failure !== null && <Remark kind="error" text={`Not applied: ${row.failure}`} />}
        </div>
      );
    case "plan":
      // While it is open, it is pinned above the composer.
      return row.open ? null : <Plan steps={row.steps} />;
    case "unsent": {
      const edit = () => {
        putBack(thread, { text: row.text, images: [] });
        focusOn("#draft");
      };
      return (
        <div class="user waiting">
          {prose(row.text)}
          <small>The model has not seen this.</small>
          <button type="button" class="small" onClick={edit}>
            Put it back in the draft
          </button>
        </div>
      );
    }
    case "aside":
      return <p class="remark">{prose(row.text)}</p>;
    case "void":
      return null;
    default:
      return <Remark kind={row.kind} text={(OPENINGS[row.kind] ?? "") + row.text} />;
  }
}

function Remark({ kind, text }: { kind: keyof typeof REMARK_ICONS; text: string }) {
  return (
    <p class={`remark ${kind}`}>
      <Icon name={REMARK_ICONS[kind]} />
      <span>{exact(text)}</span>
    </p>
  );
}

function gist(reasoning: string): string {
  const [first = ""] = reasoning.trimStart().slice(0, 200).split("\n");
  return prose(first.replaceAll("**", "")) || "Thinking";
}

function RunView({ kind, line, text, open, failure, denials }: Run) {
  const lines = text.trimEnd() ? text.trimEnd().split("\n") : [];
  const summary = (
    <>
      <code class="line exact">{`${kind === "command" ? "$ " : ""}${exact(line)}`}</code>
      {lines.length > 0 && <span class="faint">{counted(lines.length, "line")}</span>}
      {open && <span class="spinner" role="img" aria-label="running" />}
      {failure && <span class="bad">{prose(failure)}</span>}
    </>
  );
  const end = output(lines.slice(-GLIMPSE_LINES).join("\n").slice(-2000));
  const glimpse = (open || failure) && end && <pre class="output glimpse">{end}</pre>;
  return (
    <div class="run">
      <Fold class="card" summary={summary} glimpse={glimpse}>
        {() => (
          <div class="from-end">
            <pre class="output">{output(text) || "No output"}</pre>
          </div>
        )}
      </Fold>
      <Denials denials={denials} />
    </div>
  );
}

const STATUSES = { pending: "to do", in_progress: "in progress", completed: "done" };

export function Plan({ steps, isPinned }: { steps: PlanStep[]; isPinned?: boolean }) {
  const done = steps.filter((step) => step.status === "completed").length;
  const current = isPinned && steps.find((step) => step.status === "in_progress");
  const summary = (
    <>
      <strong>Plan</strong>
      <span class="line">{current && prose(current.step)}</span>
      <span class="faint">{`${done} of ${steps.length} done`}</span>
    </>
  );
  return (
    <Fold class="card plan" summary={summary} startsOpen={!isPinned}>
      {() => (
        <ol>
          {steps.map(({ step, status }, index) => (
            <li key={index} class={status}>
              <span class="mark" role="img" aria-label={STATUSES[status]}>
                {status === "completed" && <Icon name="check" />}
              </span>
              {prose(step)}
            </li>
          ))}
        </ol>
      )}
    </Fold>
  );
}
