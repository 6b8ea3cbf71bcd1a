/** What Enter does with the draft: a prompt, a `!` line for the shell, or a slash command. */

import { act, change, openThread } from "./actions.ts";
import { draftOf, editDraft, putBack } from "./drafts.ts";
import type { Action } from "./protocol.ts";
import { type State, set, state } from "./state.ts";

interface Command {
  name: string;
  help: string;
  takesWords?: boolean;
  /** Its result is undefined if it failed. */
  run: (words: string) => Promise<unknown>;
}

async function show(panel: State["panel"]) {
  set({ panel });
  return null;
}

async function open(original: string | null) {
  await openThread(original, original !== null);
  return null;
}

export const COMMANDS: Command[] = [
  { name: "/new", help: "Start a new thread", run: () => open(null) },
  {
    name: "/model",
    help: "Choose the model, or NAME [EFFORT]",
    takesWords: true,
    run: (words) => {
      const [name, effort] = words.split(/\s+/);
      return name ? change({ of: "model", name, effort }) : show("settings");
    },
  },
  {
    name: "/permissions",
    help: "Choose the sandbox, and when to ask",
    takesWords: true,
    run: (name) => (name ? change({ of: "profile", name }) : show("settings")),
  },
  { name: "/diff", help: "Show what the last turn changed", run: () => show("changes") },
  { name: "/undo", help: "Reverse the last turn's changes", run: () => act({ do: "undo" }) },
  { name: "/redo", help: "Bring them back", run: () => act({ do: "redo" }) },
  {
    name: "/review",
    help: "Review the changes, or --base BRANCH",
    takesWords: true,
    run: (words) => act({ do: "review", words }),
  },
  { name: "/compact", help: "Summarise the older history", run: () => act({ do: "compact" }) },
  { name: "/fork", help: "Go on in a copy", run: () => open(state.thread) },
  { name: "/status", help: "Show the sandbox and the keys", run: () => show("details") },
];

/** The draft is emptied at once, and comes back if pinfold does not take it. */
export async function sendDraft(thread: string) {
  const draft = draftOf(thread);
  const { text, images } = draft;
  if (!text.trim() && images.length === 0) return;
  set({ problem: null });
  const [first = ""] = text.split(/\s/, 1);
  const command = COMMANDS.find(({ name }) => name === first.toLowerCase());
  if (command) {
    const words = text.slice(first.length).trim();
    if (words && !command.takesWords) {
      return set({ problem: `${first} takes no words. To send it as text, begin with a space` });
    }
    editDraft(thread, { text: "" });
    if ((await command.run(words)) === undefined) putBack(thread, { text, images: [] });
    return;
  }
  const isCommandLine = /^!\s*\S/.test(text) && images.length === 0;
  editDraft(thread, { text: "", images: [] });
  const action: Action = isCommandLine
    ? { do: "run", line: text.slice(1).trim() }
    : { do: "say", text, images: images.map((image) => image.data) };
  if ((await act(action)) === undefined) putBack(thread, draft);
}
