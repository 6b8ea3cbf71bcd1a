/** What the workspace's last turn changed, by commands as well as by patches. */

import { useEffect, useState } from "preact/hooks";
import type { TurnDiff, View } from "../protocol.ts";
import { call, explain } from "../server.ts";
import { counted, exact, prose } from "../text.ts";
import { Files } from "./Diff.tsx";
import { Kept } from "./parts.tsx";

/** A burst of edits is compared once. */
const SETTLING_MS = 60;

export function Changes({ view: { info, rows, working } }: { view: View }) {
  const [diff, setDiff] = useState<TurnDiff | string>("Comparing…");
  const lastChange = rows.findLast(
    (row) =>
      row.kind === "patch" || row.kind === "restored" || (row.kind === "command" && !row.open),
  )?.key;
  useEffect(() => {
    let isCurrent = true;
    const timer = setTimeout(async () => {
      const asked = call<TurnDiff | null>({ call: "thread", id: info.id, action: { do: "diff" } });
      const found = await asked.catch(explain);
      if (isCurrent) setDiff(found ?? "There is no turn whose changes still stand.");
    }, SETTLING_MS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [info.id, lastChange, working]);

  if (typeof diff === "string") return <p class="body faint">{prose(diff)}</p>;
  return (
    <div class="body">
      <p class="faint">{`${counted(diff.files.length, "file")} changed by “${prose(diff.label)}”`}</p>
      <Kept by={[diff]} draw={() => <Files files={diff.files} />} />
      {diff.notes.map((note) => (
        <p key={note} class="faint">
          {exact(note)}
        </p>
      ))}
    </div>
  );
}
