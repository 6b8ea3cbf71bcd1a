/** Keeps the state up to date, with one request at a time that waits for news. */

import type { News } from "./protocol.ts";
import { call, Refused } from "./server.ts";
import { set, state, updated } from "./state.ts";

const FIRST_ROWS = 150;
const FIRST_THREADS = 100;
const RETRY_MS = 1500;

const wanted = { rows: FIRST_ROWS, listed: FIRST_THREADS };
const seen = { list: 0, revision: 0 };
let current = new AbortController();

export function watchThread(thread: string | null) {
  set({ thread, view: null });
  wanted.rows = FIRST_ROWS;
  current.abort();
}

export function showEarlierRows() {
  wanted.rows = (state.view?.rows.length ?? 0) + 2 * FIRST_ROWS;
  seen.revision = 0;
  current.abort();
}

export function showOlderThreads() {
  wanted.listed *= 2;
  seen.list = 0;
  current.abort();
}

export async function watch() {
  // A browser has six connections for a host, so of the hidden tabs only the lock's holder watches.
  // Holding a lock also keeps a tab from being frozen.
  let hasLock = false;
  navigator.locks.request("watch", () => {
    hasLock = true;
    current.abort();
    return new Promise(() => {});
  });
  document.addEventListener("visibilitychange", () => {
    seen.list = 0;
    current.abort();
  });

  while (state.link !== "refused") {
    current = new AbortController();
    const { signal } = current;
    if (document.hidden && !hasLock) {
      await new Promise((wake) => signal.addEventListener("abort", wake));
      continue;
    }
    try {
      await look(signal);
    } catch (error) {
      if (signal.aborted) continue;
      set({ link: error instanceof Refused && error.status === 401 ? "refused" : "down" });
      await pause(RETRY_MS);
    }
  }
}

async function look(signal: AbortSignal) {
  const { thread, view } = state;
  const position = { load: view?.load ?? 0, revision: view ? seen.revision : 0 };
  const list = state.link === "up" ? seen.list : 0;
  const news = await call<News>({ call: "watch", ...wanted, ...position, list, thread }, signal);
  signal.throwIfAborted();

  const began = performance.now();
  seen.list = news.listRevision;
  seen.revision = news.view?.revision ?? 0;
  set({ link: "up", list: news.list ?? state.list, view: news.view && updated(view, news.view) });
  if (thread && !news.view)
    set({ thread: null, obstacle: { kind: "closed", text: "", id: thread } });

  // Drawing gets at most half of the time, so typing stays quick. A hidden tab's timers can be a
  // minute late, which would look as if it had gone.
  if (document.hidden) return;
  await pause(0);
  await pause(Math.min(500, Math.max(25, performance.now() - began)));
}

function pause(milliseconds: number) {
  return new Promise((wake) => setTimeout(wake, milliseconds));
}
