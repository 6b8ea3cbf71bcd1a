/** Where the user writes. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { act, attach, COMMANDS, sendDraft } from "../actions.ts";
import { type Draft, editDraft } from "../drafts.ts";
import { IconButton } from "./parts.tsx";

interface Props {
  thread: string;
  draft: Draft;
  isWorking: boolean;
}

export function Composer({ thread, draft: { text, images }, isWorking }: Props) {
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const [cursor, setCursor] = useState(0);
  useLayoutEffect(() => box.current?.focus(), []);
  useLayoutEffect(() => {
    if (!box.current) return;
    box.current.style.height = "auto";
    box.current.style.height = `${box.current.scrollHeight}px`;
  }, [text]);

  const offered = text.startsWith("/") ? COMMANDS.filter(({ name }) => name.startsWith(text)) : [];
  const chosen = offered[cursor % offered.length];
  const send = (command = chosen) => {
    if (command) editDraft(thread, { text: command.name });
    sendDraft(thread);
  };
  const onKey = (event: KeyboardEvent) => {
    // Safari reports the key that ends a composition only by this code.
    if (event.isComposing || event.keyCode === 229) return;
    if (event.key === "Enter" && !event.shiftKey) send();
    else if (chosen && event.key === "ArrowDown") setCursor(cursor + 1);
    else if (chosen && event.key === "ArrowUp") setCursor(cursor + offered.length - 1);
    else return;
    event.preventDefault();
  };
  const takeFiles = (event: Event, data: DataTransfer | null) => {
    // A spreadsheet's cells come as text and as a picture.
    if (!data?.files.length || (event.type === "paste" && data.getData("text/plain"))) return;
    event.preventDefault();
    attach(thread, data.files);
  };

  return (
    <div class="composer">
      {chosen && (
        <div class="commands" id="commands" role="listbox" aria-label="Commands">
          {offered.map((command) => (
            <button
              key={command.name}
              id={command.name}
              type="button"
              role="option"
              tabIndex={-1}
              aria-selected={command === chosen}
              onClick={() => send(command)}
            >
              <code>{command.name}</code> <span class="faint">{command.help}</span>
            </button>
          ))}
        </div>
      )}
      {images.length > 0 && (
        <ul class="attached" aria-label="Images">
          {images.map((image, index) => (
            <li key={index}>
              {image.name}
              <IconButton
                icon="close"
                label={`Remove ${image.name}`}
                onClick={() => editDraft(thread, { images: images.toSpliced(index, 1) })}
              />
            </li>
          ))}
        </ul>
      )}
      <textarea
        id="draft"
        ref={box}
        rows={1}
        aria-label="Message"
        aria-controls={chosen && "commands"}
        aria-activedescendant={chosen?.name}
        placeholder={isWorking ? "Steer this turn" : "Ask, or / for commands"}
        value={text}
        onInput={(event) => {
          setCursor(0);
          editDraft(thread, { text: event.currentTarget.value });
        }}
        onKeyDown={onKey}
        onPaste={(event) => takeFiles(event, event.clipboardData)}
        onDrop={(event) => takeFiles(event, event.dataTransfer)}
      />
      <input
        ref={picker}
        type="file"
        accept="image/*"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          attach(thread, currentTarget.files ?? []);
          currentTarget.value = "";
        }}
      />
      <IconButton icon="image" label="Attach an image" onClick={() => picker.current?.click()} />
      {isWorking && (
        <IconButton
          icon="stop"
          label="Interrupt"
          class=""
          onClick={() => act({ do: "interrupt" })}
        />
      )}
      <IconButton
        icon="send"
        label="Send"
        class="primary"
        disabled={!text.trim() && images.length === 0}
        onClick={() => send()}
      />
    </div>
  );
}
