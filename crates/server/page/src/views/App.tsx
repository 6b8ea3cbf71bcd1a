/** The frame: the thread list, the thread, and a panel beside it. */

import { h } from "preact";
import { useEffect } from "preact/hooks";
import { act, togglePanel } from "../actions.ts";
import { draftOf } from "../drafts.ts";
import type { View } from "../protocol.ts";
import { type State, set, usePageState } from "../state.ts";
import { prose } from "../text.ts";
import { Changes } from "./Changes.tsx";
import { Composer } from "./Composer.tsx";
import { Details } from "./Details.tsx";
import { Obstacle, Refused } from "./Obstacle.tsx";
import { Icon, IconButton, Kept } from "./parts.tsx";
import { QuestionCard } from "./Question.tsx";
import { Plan } from "./Row.tsx";
import { Settings } from "./Settings.tsx";
import { StatusLine } from "./StatusLine.tsx";
import { Threads } from "./Threads.tsx";
import { Transcript } from "./Transcript.tsx";

const PANELS = {
  changes: { title: "Changes", body: Changes },
  details: { title: "This thread", body: Details },
  settings: { title: "Model and permissions", body: Settings },
};

export function App() {
  const state = usePageState();
  const { link, list, thread, view, obstacle, panel, drawer } = state;
  const title = prose(list?.threads.find(({ id }) => id === thread)?.title ?? "");
  const isAsking = list?.threads.some((it) => it.state === "asking");
  const mark = isAsking ? "Approval needed · " : view?.working ? "Working · " : "";
  useEffect(() => {
    document.title = `${mark}${title ? `${title.slice(0, 60)} · ` : ""}pinfold`;
  }, [mark, title]);

  if (link === "refused" && !view) return <Refused />;
  return (
    <div class="app" data-drawer={drawer} data-panel={view && panel}>
      <Kept by={[list, thread]} draw={() => <Threads list={list} current={thread} />} />
      <main>
        <Heading title={title || (view ? "New thread" : "")} view={view} panel={panel} />
        {obstacle && <Obstacle {...obstacle} />}
        {view && <Kept key={view.load} by={[view]} draw={() => <Transcript view={view} />} />}
        <Dock {...state} />
      </main>
      {view && panel && (
        <aside class="panel" aria-labelledby="panel-title">
          <header>
            <h2 id="panel-title">{PANELS[panel].title}</h2>
            <IconButton icon="close" label="Close the panel" onClick={() => set({ panel: null })} />
          </header>
          {h(PANELS[panel].body, { view })}
        </aside>
      )}
    </div>
  );
}

function Heading({ title, view, panel }: { title: string } & Pick<State, "view" | "panel">) {
  const disabled = !view || view.working;
  return (
    <header>
      <IconButton
        icon="menu"
        label="Threads"
        class="quiet opens-drawer"
        onClick={() => set({ drawer: true })}
      />
      <h1>{title}</h1>
      <IconButton
        icon="diff"
        label="Changes"
        worded
        disabled={!view}
        pressed={panel === "changes"}
        onClick={() => togglePanel("changes")}
      />
      <IconButton
        icon="undo"
        label="Undo"
        worded
        disabled={disabled}
        onClick={() => act({ do: "undo" })}
      />
      <IconButton
        icon="redo"
        label="Redo"
        worded
        disabled={disabled}
        onClick={() => act({ do: "redo" })}
      />
    </header>
  );
}

/** What stays in sight below the transcript. */
function Dock({ link, problem, thread, view }: State) {
  const question = view?.questions[0];
  const plan = view?.working && view.rows.findLast((row) => row.kind === "plan" && row.open);
  return (
    <div class="dock">
      {link !== "up" && (
        <p class="banner" role="alert">
          <Icon name="warning" />
          <span>
            pinfold has stopped. Run <code>pinfold app</code> again, and use its new link. What you
            type now stays only in this tab.
          </span>
        </p>
      )}
      {problem && (
        <p class="banner" role="alert">
          <Icon name="warning" />
          <span>{prose(problem)}</span>
          <IconButton icon="close" label="Dismiss" onClick={() => set({ problem: null })} />
        </p>
      )}
      {plan && plan.kind === "plan" && !question && <Plan steps={plan.steps} isPinned />}
      {view && question && (
        <QuestionCard key={`${view.load} ${question.id}`} question={question} view={view} />
      )}
      {thread && view && (
        <Composer
          key={thread}
          thread={thread}
          draft={draftOf(thread)}
          isWorking={view.working}
          isAsked={Boolean(question)}
        />
      )}
      {view && <StatusLine info={view.info} context={view.context} />}
      <p class="unseen" role="status">
        {view && spoken(view)}
      </p>
    </div>
  );
}

/** A screen reader hears of the turn's stages, and not of every word that streams. */
function spoken({ questions, working, rows }: View): string {
  if (questions.length > 0) return "Approval needed. Control and full stop moves to it.";
  if (working) return "Working";
  const last = rows.findLast((row) => row.kind === "message" || row.kind === "error");
  return last && "text" in last ? `Ready. ${prose(last.text.slice(0, 400))}` : "Ready";
}
