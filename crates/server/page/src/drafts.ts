/**
 * What the user has written and not sent. pinfold keeps the text, so it outlasts this page and this
 * port. Until pinfold has it, the browser's storage does.
 */

import { call } from "./server.ts";
import { set } from "./state.ts";

const SAVE_AFTER_MS = 300;

export interface Draft {
  text: string;
  images: { name: string; data: string }[];
}

const drafts = new Map<string, Draft>();
const timers = new Map<string, number>();
/** Saves go one after another, so the last is the one that stays. */
let saving = Promise.resolve();

export function draftOf(thread: string): Draft {
  return drafts.get(thread) ?? { text: "", images: [] };
}

export function restoreDraft(thread: string, kept: string) {
  const unsaved = localStorage.getItem(`draft ${thread}`);
  drafts.set(thread, { ...draftOf(thread), text: kept });
  if (unsaved !== null) editDraft(thread, { text: unsaved });
}

export function editDraft(thread: string, change: Partial<Draft>) {
  const draft = { ...draftOf(thread), ...change };
  drafts.set(thread, draft);
  set({});
  clearTimeout(timers.get(thread));
  const save = () => {
    saving = saving.then(() => keep(thread));
  };
  timers.set(thread, setTimeout(save, draft.text ? SAVE_AFTER_MS : 0));
  try {
    localStorage.setItem(`draft ${thread}`, draft.text);
  } catch {
    // It is too long for the browser, and an older one must not stand in for it.
    localStorage.removeItem(`draft ${thread}`);
  }
}

/** Puts words in front of whatever has been written since. */
export function putBack(thread: string, { text, images }: Draft) {
  const since = draftOf(thread);
  editDraft(thread, {
    text: [text, since.text].filter(Boolean).join("\n"),
    images: [...images, ...since.images],
  });
}

async function keep(id: string) {
  const { text } = draftOf(id);
  try {
    await call({ call: "thread", id, action: { do: "keep_draft", text } });
    if (draftOf(id).text === text) localStorage.removeItem(`draft ${id}`);
  } catch {
    // The browser's copy stays, and is sent when the thread is next opened.
  }
}

// Images live only in this page.
addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((draft) => draft.images.length > 0)) event.preventDefault();
});
