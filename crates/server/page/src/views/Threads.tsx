/** The workspace's threads, newest first. */

import { useState } from "preact/hooks";
import { openThread } from "../actions.ts";
import type { ThreadList } from "../protocol.ts";
import { set } from "../state.ts";
import { prose } from "../text.ts";
import { showOlderThreads } from "../watch.ts";
import { Icon, IconButton } from "./parts.tsx";

const STATES = { idle: null, working: "Working", asking: "Approval needed" };

export function Threads({ list, current }: { list: ThreadList | null; current: string | null }) {
  const [search, setSearch] = useState("");
  const all = list?.threads ?? [];
  const found = all.filter(({ title }) => title.toLowerCase().includes(search.toLowerCase()));
  const workspace = prose(list?.workspace ?? "");
  return (
    <nav class="threads" aria-label="Threads" onKeyDown={moveFocus}>
      <header>
        <img src="/icon.svg" alt="" width={22} height={22} />
        <strong title={workspace}>{workspace.split(/[/\\]/).at(-1) || "pinfold"}</strong>
        <IconButton
          icon="close"
          label="Close the list"
          class="quiet opens-drawer"
          onClick={() => set({ drawer: false })}
        />
      </header>
      <button type="button" onClick={() => openThread(null)}>
        <Icon name="plus" /> New thread
      </button>
      <input
        id="search"
        type="search"
        placeholder="Search threads"
        aria-label="Search threads"
        value={search}
        onInput={(event) => setSearch(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && found[0] && openThread(found[0].id)}
      />
      <ul>
        {found.map(({ id, title, updated, state }) => (
          <li key={id}>
            <button type="button" aria-current={id === current} onClick={() => openThread(id)}>
              <span class="title">{prose(title) || "No prompt"}</span>
              <span class={`state ${state}`}>{STATES[state] ?? when(updated)}</span>
            </button>
          </li>
        ))}
        {list && found.length === 0 && (
          <li class="faint">{search ? "No thread matches." : "No threads here yet."}</li>
        )}
        {list?.more && (
          <li>
            <button type="button" onClick={showOlderThreads}>
              Show older threads
            </button>
          </li>
        )}
      </ul>
    </nav>
  );
}

function moveFocus(event: KeyboardEvent) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  const stops = [...document.querySelectorAll<HTMLElement>("#search, .threads li button")];
  stops[stops.indexOf(event.target as HTMLElement) + step]?.focus();
  event.preventDefault();
}

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

function when(seconds: number): string {
  const date = new Date(seconds * 1000);
  return (date.toDateString() === new Date().toDateString() ? TIME : DAY).format(date);
}
