/** Everything that the page shows. It is replaced, never changed in place. */

import { useLayoutEffect, useState } from "preact/hooks";
import type { Row, ThreadList, Update, View } from "./protocol.ts";

export interface State {
  link: "up" | "down" | "refused";
  list: ThreadList | null;
  /** The loaded thread that the page follows. */
  thread: string | null;
  view: View | null;
  /** Why there is no thread to show. */
  obstacle: { kind: "setUp" | "failed" | "closed"; text: string; id: string | null } | null;
  /** Why the user's last action failed. */
  problem: string | null;
  panel: "changes" | "details" | "settings" | null;
  /** Whether the thread list is out, where the window is too narrow to keep it there. */
  drawer: boolean;
}

export let state: State = {
  link: "up",
  list: null,
  thread: null,
  view: null,
  obstacle: null,
  problem: null,
  panel: null,
  drawer: false,
};

let show = (_: State) => {};

export function set(change: Partial<State>) {
  state = { ...state, ...change };
  show(state);
}

/** For the root component alone. */
export function usePageState(): State {
  const [, setShown] = useState(state);
  useLayoutEffect(() => {
    show = setShown;
    show(state);
  }, []);
  return state;
}

/** A row that has not changed stays the same object, so it is not drawn again. */
export function updated(view: View | null, update: Update): View {
  const rows: Row[] = update.whole || !view ? [] : [...view.rows];
  for (const row of update.rows) {
    const index = row.key - (rows[0]?.key ?? row.key);
    const known = rows[index];
    if (index < 0) continue;
    if (row.kind !== "more") rows[index] = row;
    else if (known && "text" in known) rows[index] = { ...known, text: known.text + row.text };
  }
  // A page that fell very far behind may have missed rows that the server has dropped.
  return { ...update, rows: rows.filter((row) => row.key >= update.firstKey) };
}
