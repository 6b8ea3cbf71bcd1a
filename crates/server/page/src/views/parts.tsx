/** Small pieces that several views use. */

import { Component, type ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { exact } from "../text.ts";

interface KeptProps {
  by: unknown[];
  draw: () => ComponentChildren;
}

/** Is drawn again only when something in `by` has changed. */
export class Kept extends Component<KeptProps> {
  override shouldComponentUpdate({ by }: KeptProps) {
    const before = this.props.by;
    return by.length !== before.length || by.some((value, index) => value !== before[index]);
  }

  render() {
    return this.props.draw();
  }
}

interface FoldProps {
  summary: ComponentChildren;
  startsOpen?: boolean;
  /** Called only while it is open. */
  children: () => ComponentChildren;
  /** Shown in their place while it is closed. */
  glimpse?: ComponentChildren;
  class: string;
}

export function Fold({ summary, startsOpen = false, children, glimpse, class: kind }: FoldProps) {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <div class={`fold ${kind}`}>
      <button type="button" class="summary" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Icon name="chevron" />
        {summary}
      </button>
      {isOpen ? children() : glimpse}
    </div>
  );
}

export function CopyButton({ text }: { text: string }) {
  const [label, setLabel] = useState("Copy");
  const copy = async () => {
    const done = navigator.clipboard.writeText(text).then(() => "Copied");
    setLabel(await done.catch(() => "Not copied"));
    setTimeout(() => setLabel("Copy"), 1500);
  };
  return (
    <button type="button" class="quiet small" onClick={copy}>
      {label}
    </button>
  );
}

export function Denials({ denials }: { denials: string[] }) {
  return denials.map((denial) => (
    <p key={denial} class="denial">
      <Icon name="shield" />
      <span>{exact(denial)}</span>
    </p>
  ));
}

const ICONS = {
  chevron: "M6 3.5 10.5 8 6 12.5",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  plus: "M8 3v10M3 8h10",
  close: "m4 4 8 8m0-8-8 8",
  check: "m3 8.5 3.2 3.2L13 4.8",
  undo: "M5.5 3 2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H7",
  redo: "m10.5 3 3 3-3 3m3-3H6a3.5 3.5 0 0 0 0 7h3",
  diff: "M8 2v7M4.5 5.5h7M4.5 13h7",
  shield: "M8 1.8 13 3.6v4c0 3-2 5.3-5 6.6-3-1.3-5-3.6-5-6.6v-4z",
  warning: "M8 2 14.5 13.5h-13zM8 6.5v3m0 2v.1",
  image: "M2.5 3h11v10h-11zM2.5 11 6 7.5l3 3 2-1.5 2.5 2",
  send: "M8 13V3M3.5 7.5 8 3l4.5 4.5",
  stop: "M4.5 4.5h7v7h-7z",
  down: "M8 3v10M3.5 8.5 8 13l4.5-4.5",
};

export function Icon({ name }: { name: keyof typeof ICONS }) {
  return (
    <svg class={`icon ${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

interface IconButtonProps {
  icon: keyof typeof ICONS;
  label: string;
  onClick: () => void;
  /** Whether the label stands beside the icon where there is room. */
  worded?: boolean;
  disabled?: boolean;
  pressed?: boolean;
  class?: string;
}

export function IconButton({ icon, label, worded, pressed, ...rest }: IconButtonProps) {
  const names = { "aria-label": label, title: label, "aria-pressed": pressed };
  return (
    <button type="button" class="quiet" {...names} {...rest}>
      <Icon name={icon} />
      {worded && <span class="word">{label}</span>}
    </button>
  );
}
