/** Where the user writes. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { act, attach } from "../actions.ts";
import { sendDraft } from "../commands.ts";
import { type Draft, editDraft } from "../drafts.ts";
import { type Suggestion, useSuggestions } from "../suggestions.ts";
import { exact } from "../text.ts";
import { IconButton } from "./parts.tsx";

interface Props {
  thread: string;
  draft: Draft;
  isWorking: boolean;
  isAsked: boolean;
}

export function Composer({ thread, draft: { text, images }, isWorking, isAsked }: Props) {
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const [cursor, setCursor] = useState(0);
  // Where the user last typed. Only there is a file suggested, until Esc or a move of the caret.
  const [caret, setCaret] = useState(0);
  useLayoutEffect(() => box.current?.focus(), []);
  useLayoutEffect(() => {
    if (!box.current) return;
    box.current.style.height = "auto";
    box.current.style.height = `${box.current.scrollHeight}px`;
  }, [text]);

  const suggestions = useSuggestions(thread, text, caret);
  // The list would cover a question's buttons, and the second click of two would answer it.
  const offered = isAsked ? [] : suggestions;
  const chosen = offered[cursor % offered.length];
  const take = (suggestion: Suggestion, sends = suggestion.isCommand) => {
    editDraft(thread, { text: suggestion.text });
    setCaret(0);
    if (sends) return sendDraft(thread);
    // At once, so that the next key lands behind it.
    box.current?.setRangeText(suggestion.text, 0, text.length);
    box.current?.setSelectionRange(suggestion.caret, suggestion.caret);
    box.current?.focus();
  };
  const onKey = (event: KeyboardEvent) => {
    // Safari reports the key that ends a composition only by this code.
    if (event.isComposing || event.keyCode === 229) return;
    if (/^(ArrowLeft|ArrowRight|Home|End)$/.test(event.key)) return setCaret(0);
    if (event.key === "Enter" && !event.shiftKey) chosen ? take(chosen) : sendDraft(thread);
    else if (chosen && event.key === "Tab" && !event.shiftKey) take(chosen, false);
    else if (chosen && event.key === "Escape" && !chosen.isCommand) setCaret(0);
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
        <div class="suggestions" id="suggestions" role="listbox" aria-label="Suggestions">
          {offered.map((suggestion, index) => (
            <button
              key={suggestion.name}
              id={`suggestion-${index}`}
              type="button"
              role="option"
              tabIndex={-1}
              aria-selected={suggestion === chosen}
              onClick={() => take(suggestion)}
            >
              <code>{exact(suggestion.name)}</code> <span class="faint">{suggestion.help}</span>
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
        aria-controls={chosen && "suggestions"}
        aria-activedescendant={chosen && `suggestion-${offered.indexOf(chosen)}`}
        placeholder={isWorking ? "Steer this turn" : "Ask · / commands · @ files"}
        value={text}
        onInput={(event) => {
          setCursor(0);
          setCaret(event.currentTarget.selectionStart);
          editDraft(thread, { text: event.currentTarget.value });
        }}
        onKeyDown={onKey}
        onClick={() => setCaret(0)}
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
        onClick={() => (chosen?.isCommand ? take(chosen) : sendDraft(thread))}
      />
    </div>
  );
}
