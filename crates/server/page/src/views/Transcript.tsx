/** The thread so far. It follows the end until the user scrolls away. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { View } from "../protocol.ts";
import { prose } from "../text.ts";
import { showEarlierRows } from "../watch.ts";
import { IconButton, Kept } from "./parts.tsx";
import { RowView } from "./Row.tsx";

/** How near the end still counts as the end, in pixels. */
const SLACK = 24;

export function Transcript({ view }: { view: View }) {
  const { rows, firstKey, working, steering, retry, questions, info } = view;
  const { scroller, isFollowing, follow } = useFollowing();
  const lastPrompt = rows.findLast((row) => row.kind === "user")?.key;
  useLayoutEffect(follow, [lastPrompt]);

  return (
    <div class="transcript">
      <section class="scroller" ref={scroller} aria-label="Conversation">
        <div class="rows">
          {!working && rows.every((row) => row.kind === "notice") && (
            <div class="welcome">
              <h2>What shall we work on?</h2>
              <p class="faint">{prose(info.workspace)}</p>
            </div>
          )}
          {(rows[0]?.key ?? 0) > firstKey && (
            <button type="button" class="earlier" onClick={showEarlierRows}>
              Show earlier
            </button>
          )}
          {rows.map((row) => (
            <Kept key={row.key} by={[row]} draw={() => <RowView row={row} thread={info.id} />} />
          ))}
          {steering.map((text, index) => (
            <div key={index} class="user waiting">
              {prose(text)}
              <small>Goes out with the model's next request</small>
            </div>
          ))}
          {working && questions.length === 0 && (
            <p class="activity">
              <span class="spinner" /> {retry ? prose(retry) : "Working"}
            </p>
          )}
        </div>
      </section>
      {!isFollowing && (
        <IconButton icon="down" label="Go to the end" class="to-end" onClick={follow} />
      )}
    </div>
  );
}

function useFollowing() {
  const scroller = useRef<HTMLElement>(null);
  const follows = useRef(true);
  const [isFollowing, setFollowing] = useState(true);
  const follow = () => {
    follows.current = true;
    setFollowing(true);
    scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  };
  useLayoutEffect(() => {
    const box = scroller.current;
    if (!box?.firstElementChild) return;
    let top = box.scrollTop;
    const note = (now: boolean) => {
      follows.current = now;
      setFollowing(now);
    };
    const isAtEnd = () => box.scrollHeight - box.scrollTop - box.clientHeight < SLACK;
    box.onscroll = () => {
      note(isAtEnd() || (follows.current && box.scrollTop >= top));
      top = box.scrollTop;
    };
    // What the user unfolds stays where it is.
    box.onclick = (event) => {
      if (!(event.target as Element).closest(".summary, .earlier")) return;
      follows.current = false;
      setTimeout(() => note(isAtEnd()));
    };
    const observer = new ResizeObserver(() => {
      if (!follows.current) return;
      box.scrollTo(0, box.scrollHeight);
      top = box.scrollTop;
    });
    observer.observe(box);
    observer.observe(box.firstElementChild);
    return () => observer.disconnect();
  }, []);
  return { scroller, isFollowing, follow };
}
