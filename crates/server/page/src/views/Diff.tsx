/** Changed files: side by side where there is room, and otherwise one line under the other. */

import { useState } from "preact/hooks";
import type { FileDiff, Hunk } from "../protocol.ts";
import { counted, exact } from "../text.ts";
import { Fold } from "./parts.tsx";

const OPEN_FILES = 12;
const FIRST_LINES = 200;
const VERBS = { add: "Add", delete: "Delete", update: "Edit" };

export function Files({ files, isApplied = true }: { files: FileDiff[]; isApplied?: boolean }) {
  return files.map((file, index) => {
    const lines = file.hunks.flatMap((hunk) => hunk.lines);
    const count = (sign: string) => lines.filter((line) => line[0] === sign).length;
    const summary = (
      <>
        <span class="faint">{VERBS[file.change]}</span>
        <code class="line exact">{exact(file.name)}</code>
        {count("+") > 0 && <span class="good">+{count("+")}</span>}
        {count("-") > 0 && <span class="bad">−{count("-")}</span>}
      </>
    );
    const startsOpen = isApplied && index < OPEN_FILES;
    return (
      <Fold
        key={`${file.change} ${file.name}`}
        class="card"
        summary={summary}
        startsOpen={startsOpen}
      >
        {() => <FileBody file={file} total={lines.length} />}
      </Fold>
    );
  });
}

function FileBody({ file, total }: { file: FileDiff; total: number }) {
  const [limit, setLimit] = useState(FIRST_LINES);
  let room = limit;
  const hunks = file.hunks.map((hunk, index) => {
    const lines = hunk.lines.slice(0, Math.max(0, room));
    room -= lines.length;
    return lines.length > 0 && <HunkView key={index} starts={hunk.starts} lines={lines} />;
  });
  return (
    <div class={`diff ${file.change}`}>
      {file.notes.map((note) => (
        <p key={note}>{exact(note)}</p>
      ))}
      {hunks}
      {total > limit && (
        <button type="button" class="more" onClick={() => setLimit(limit * 5)}>
          Show more: {counted(total - limit, "line")} left
        </button>
      )}
    </div>
  );
}

interface Line {
  number: number | null;
  text: string;
}

/** Lines that are the same on both sides, or the removed ones with those that took their place. */
interface Stretch {
  isSame: boolean;
  old: Line[];
  new: Line[];
}

function stretches({ starts, lines }: Hunk): Stretch[] {
  const all: Stretch[] = [];
  const next = starts && { old: starts[0], new: starts[1] };
  for (const line of lines) {
    const isSame = line[0] === " ";
    let last = all.at(-1);
    if (!last || last.isSame !== isSame) {
      last = { isSame, old: [], new: [] };
      all.push(last);
    }
    const text = line.slice(1).replace(/\r$/, isSame ? "" : "␍");
    if (line[0] !== "+") last.old.push({ number: next && next.old++, text: exact(text) });
    if (line[0] !== "-") last.new.push({ number: next && next.new++, text: exact(text) });
  }
  return all;
}

function HunkView(hunk: Hunk) {
  const side = (stretch: Stretch, name: "old" | "new") =>
    stretch[name].map(({ number, text }, index) => {
      const isPaired = !stretch.isSame && stretch.old.length === stretch.new.length;
      const other = isPaired ? stretch[name === "old" ? "new" : "old"][index] : undefined;
      const Text = stretch.isSame ? "span" : name === "old" ? "del" : "ins";
      return (
        <div key={name + index} class={name} data-number={number}>
          <Text>{other ? withDifferenceMarked(text, other.text) : text}</Text>
        </div>
      );
    });
  return (
    <div class="hunk">
      {stretches(hunk).map((stretch, index) => (
        <div key={index} class={stretch.isSame ? "stretch same" : "stretch changed"}>
          {side(stretch, "old")}
          {side(stretch, "new")}
        </div>
      ))}
    </div>
  );
}

/** Marks the words between what two lines start with and end with alike. */
function withDifferenceMarked(text: string, other: string) {
  const words = (line: string) => line.match(/[\p{L}\p{N}_]+|./gsu) ?? [];
  const [own, theirs] = [words(text), words(other)];
  const shortest = Math.min(own.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < shortest && own[head] === theirs[head]) head++;
  while (head + tail < shortest && own.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  if (head + tail === 0) return text;
  const part = (from: number, to?: number) => own.slice(from, to).join("");
  const end = own.length - tail;
  return (
    <>
      {part(0, head)}
      <mark>{part(head, end)}</mark>
      {part(end)}
    </>
  );
}
