/** What the user can do. */

import { draftOf, editDraft, putBack, restoreDraft } from "./drafts.ts";
import type { Action, Opened } from "./protocol.ts";
import { call, explain } from "./server.ts";
import { type State, set, state } from "./state.ts";
import { watchThread } from "./watch.ts";

let lastOpening = 0;

/** With no id, it opens a new thread. */
export async function openThread(id: string | null, fork = false) {
  const opening = ++lastOpening;
  set({ obstacle: null, problem: null, drawer: false, panel: null });
  watchThread(null);
  const opened = await call<Opened>({ call: "open", id, fork }).catch(explain);
  if (opening !== lastOpening) return;
  if (typeof opened === "string") return set({ obstacle: { kind: "failed", text: opened, id } });
  if ("setUp" in opened) return set({ obstacle: { kind: "setUp", text: opened.setUp, id } });
  history.replaceState(null, "", `#thread=${opened.id}`);
  restoreDraft(opened.id, opened.draft);
  watchThread(opened.id);
}

/** Acts on the thread that is shown. If that fails, the user is told and there is no result. */
export async function act<T = null>(action: Action): Promise<T | undefined> {
  if (!state.thread) return;
  try {
    return await call<T>({ call: "thread", id: state.thread, action });
  } catch (error) {
    set({ problem: explain(error) });
  }
}

export function togglePanel(panel: State["panel"]) {
  set({ panel: state.panel === panel ? null : panel });
}

export const COMMANDS = [
  { name: "/new", help: "Start a new thread", run: () => openThread(null) },
  { name: "/diff", help: "Show what the last turn changed", run: () => set({ panel: "changes" }) },
  { name: "/undo", help: "Reverse the last turn's changes", run: () => act({ do: "undo" }) },
  { name: "/redo", help: "Bring them back", run: () => act({ do: "redo" }) },
  { name: "/review", help: "Review the uncommitted changes", run: () => act({ do: "review" }) },
  { name: "/compact", help: "Summarise the older history", run: () => act({ do: "compact" }) },
  { name: "/fork", help: "Go on in a copy", run: () => openThread(state.thread, true) },
  { name: "/status", help: "Show the sandbox and the keys", run: () => set({ panel: "details" }) },
];

/** The draft is emptied at once, and comes back if pinfold does not take it. */
export async function sendDraft(thread: string) {
  const draft = draftOf(thread);
  const { text, images } = draft;
  if (!text.trim() && images.length === 0) return;
  set({ problem: null });
  const command = COMMANDS.find(({ name }) => name === text.trim());
  if (command) {
    editDraft(thread, { text: "" });
    return command.run();
  }
  const isCommandLine = /^!\s*\S/.test(text) && images.length === 0;
  editDraft(thread, { text: "", images: [] });
  const action: Action = isCommandLine
    ? { do: "run", line: text.slice(1).trim() }
    : { do: "say", text, images: images.map((image) => image.data) };
  if ((await act(action)) === undefined) putBack(thread, draft);
}

const MAX_IMAGE_MIB = 10;

export function attach(thread: string, files: Iterable<File>) {
  for (const file of files) {
    if (!file.type.startsWith("image/") || file.size > MAX_IMAGE_MIB << 20) {
      set({ problem: `${file.name} is not an image of at most ${MAX_IMAGE_MIB} MiB` });
      continue;
    }
    const reader = new FileReader();
    reader.onload = () => {
      const image = { name: file.name, data: String(reader.result).replace(/^[^,]*,/, "") };
      editDraft(thread, { images: [...draftOf(thread).images, image] });
    };
    reader.readAsDataURL(file);
  }
}

export function focusOn(selector: string) {
  // After the pending draw, which may bring the element.
  setTimeout(() => document.querySelector<HTMLElement>(selector)?.focus());
}
