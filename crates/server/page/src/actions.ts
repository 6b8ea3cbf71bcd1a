/** What the user can do. */

import { draftOf, editDraft, restoreDraft } from "./drafts.ts";
import type { Action, Change, Opened } from "./protocol.ts";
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

export function change(change: Change) {
  set({ problem: null });
  return act({ do: "change", change });
}

export function togglePanel(panel: State["panel"]) {
  set({ panel: state.panel === panel ? null : panel });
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
