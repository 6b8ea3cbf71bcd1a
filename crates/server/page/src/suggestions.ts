/** The list above the composer, for a draft that begins with `/` or a word that begins with `@`. */

import { useEffect, useRef, useState } from "preact/hooks";
import { COMMANDS } from "./commands.ts";
import { call } from "./server.ts";

export interface Suggestion {
  name: string;
  help?: string;
  /** The draft, and the caret's place in it, once this is taken. */
  text: string;
  caret: number;
  isCommand: boolean;
}

export function useSuggestions(thread: string, text: string, caret: number): Suggestion[] {
  // A bounded look back, so that a key costs the same in a draft of any length.
  const word =
    text
      .slice(Math.max(0, caret - 300), caret)
      .split(/\s/)
      .at(-1) ?? "";
  const files = useFiles(thread, word.startsWith("@") ? word.slice(1) : null);
  if (text.startsWith("/") && files.length === 0) {
    const matching = COMMANDS.filter(({ name }) => name.startsWith(text));
    return matching.map(({ name, help }) => ({
      name,
      help,
      text: name,
      caret: name.length,
      isCommand: true,
    }));
  }
  return files.map((name) => {
    const before = `${text.slice(0, caret - word.length)}${/\s/.test(name) ? `"${name}"` : name} `;
    return { name, text: before + text.slice(caret), caret: before.length, isCommand: false };
  });
}

/** One search runs at a time, and the next is for whatever the query has become. */
function useFiles(id: string, query: string | null): string[] {
  const [found, setFound] = useState<string[]>([]);
  const isSearching = useRef(false);
  const searched = useRef<string | null>(null);
  useEffect(() => {
    if (isSearching.current || query === searched.current) return;
    searched.current = query;
    if (query === null) return setFound([]);
    isSearching.current = true;
    call<string[]>({ call: "thread", id, action: { do: "files", query } })
      .catch(() => [])
      .then((files) => {
        isSearching.current = false;
        setFound(files);
      });
  }, [id, query, found]);
  return query === null ? [] : found;
}
