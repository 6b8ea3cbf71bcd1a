/** An approval. It never takes the focus, so no key that was meant for the draft can answer it. */

import { useEffect, useState } from "preact/hooks";
import { act, focusOn } from "../actions.ts";
import type { Decision, Question, View } from "../protocol.ts";
import { counted, exact } from "../text.ts";
import { Files } from "./Diff.tsx";
import { Denials, Icon, Kept } from "./parts.tsx";

/** A click or a key that comes sooner was meant for whatever was there before. */
const READING_MS = 400;
const KEYS: Record<Decision, string> = {
  once: "y",
  thread: "t",
  always: "a",
  unsandboxed: "u",
  deny: "n",
};
const TITLES = {
  command: "Allow this command?",
  patch: "Allow this patch?",
  read: "Show this file to the model?",
  connection: "Allow this connection?",
  tool: "Allow this tool call?",
};

export function QuestionCard({ question, view }: { question: Question; view: View }) {
  const { id, subject, reason, warning, denials, choices } = question;
  const [isReady, setReady] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setReady(true), READING_MS);
    return () => clearTimeout(timer);
  }, []);

  const offered = [...choices, { decision: "deny" as const, label: "Deny" }];
  const answer = (decision: Decision) => {
    if (!isReady) return;
    act({ do: "answer", load: view.load, question: id, decision });
    focusOn("#draft");
  };
  const onKey = (event: KeyboardEvent) => {
    const key = event.key === "Escape" ? KEYS.deny : event.key;
    const chosen = offered.find(({ decision }) => KEYS[decision] === key);
    if (!chosen || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    event.preventDefault();
    answer(chosen.decision);
  };
  const waiting = view.questions.length - 1;
  return (
    <section class="question" tabIndex={-1} aria-labelledby="question-title" onKeyDown={onKey}>
      <header>
        <h2 id="question-title">{TITLES[subject.kind]}</h2>
        {waiting > 0 && <span class="faint">{waiting} more waiting</span>}
        <span class="faint hint">
          <kbd>Ctrl .</kbd> to answer by key
        </span>
      </header>
      <div class="facts">
        <Kept by={[]} draw={() => <Subject subject={subject} />} />
        <Denials denials={denials} />
        {reason && <p class="reason">{exact(reason)}</p>}
      </div>
      {warning && (
        <p class="banner">
          <Icon name="warning" />
          <span>{exact(warning)}</span>
        </p>
      )}
      <div class="choices">
        {offered.map(({ decision, label }, index) => (
          <button
            key={decision}
            type="button"
            class={decision === "unsandboxed" ? "risky" : index === 0 && !warning ? "primary" : ""}
            aria-disabled={!isReady}
            aria-keyshortcuts={KEYS[decision]}
            onClick={() => answer(decision)}
          >
            <span>{exact(label)}</span>
            <kbd>{KEYS[decision]}</kbd>
          </button>
        ))}
      </div>
    </section>
  );
}

function Subject({ subject }: Pick<Question, "subject">) {
  if (subject.kind === "patch") {
    // Said first, since a long file could push the others out of sight.
    const names = subject.files.map((file) => exact(file.name));
    return (
      <>
        {names.length > 1 && (
          <p class="faint">{`${counted(names.length, "file")}: ${names.join(", ")}`}</p>
        )}
        <Files files={subject.files} />
      </>
    );
  }
  // Said first, since blank lines could push the rest of a command out of sight.
  const lines = subject.text.split("\n").length;
  const size = lines > 1 || subject.text.length > 300;
  const notes = [
    subject.kind === "command" && `In ${exact(subject.folder)}`,
    size && `${counted(lines, "line")}, ${counted(subject.text.length, "character")}`,
  ].filter(Boolean);
  return (
    <>
      {notes.length > 0 && <p class="faint">{notes.join(" · ")}</p>}
      <pre class="exact">{exact(subject.text)}</pre>
    </>
  );
}
