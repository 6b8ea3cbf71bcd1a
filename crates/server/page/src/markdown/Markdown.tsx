/** Markdown as elements. No HTML is ever parsed: a tag in the text is shown as it was written. */

import type { MarkedToken, Token, Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { useState } from "preact/hooks";
import { prose } from "../text.ts";
import { Kept } from "../views/parts.tsx";
import { Blocks } from "./blocks.ts";
import { Code } from "./Code.tsx";

/** Deeper quotes and lists are shown as their source. */
const MAX_DEPTH = 24;
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', nbsp: "\u00a0" };

export function Markdown({ text, isOpen }: { text: string; isOpen: boolean }) {
  const [blocks] = useState(() => new Blocks());
  // A link's definition may come last, so the whole is drawn once more at the end.
  const drawn = blocks
    .of(text, isOpen)
    .map((block, index) => (
      <Kept key={index} by={[block.raw, isOpen]} draw={() => element(block, 0)} />
    ));
  return <div class="markdown">{drawn}</div>;
}

function element(token: MarkedToken, depth: number): ComponentChildren {
  if (depth > MAX_DEPTH) return prose(token.raw);
  const all = (tokens: Token[]) => tokens.map((it) => element(it as MarkedToken, depth + 1));
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return h(`h${Math.min(6, token.depth + 1)}`, {}, all(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, {}, all(token.tokens));
    case "hr":
    case "br":
      return h(token.type, {});
    case "code":
      return <Code text={token.text} language={token.lang ?? ""} />;
    case "codespan":
      return <code>{prose(token.text)}</code>;
    case "list": {
      const items = token.items.map((item, index) => (
        <Kept key={index} by={[item.raw, item.loose]} draw={() => <li>{all(item.tokens)}</li>} />
      ));
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token, all);
    case "link":
      return link(token.href, all(token.tokens));
    case "image":
      return link(token.href, prose(`[image: ${token.text || token.href}]`));
    case "text":
      return token.tokens ? all(token.tokens) : prose(unescaped(token.text));
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p>{prose(token.raw.trimEnd())}</p> : prose(token.raw);
    default:
      return prose(token.raw);
  }
}

function table({ header, rows }: Tokens.Table, all: (tokens: Token[]) => ComponentChildren) {
  const row = (cells: Tokens.TableCell[]) => (
    <tr>{cells.map((it) => h(it.header ? "th" : "td", { class: it.align }, all(it.tokens)))}</tr>
  );
  const body = rows.map((cells, index) => (
    <Kept key={index} by={cells.map((cell) => cell.text)} draw={() => row(cells)} />
  ));
  return (
    <div class="table">
      <table>
        <thead>{row(header)}</thead>
        <tbody>{body}</tbody>
      </table>
    </div>
  );
}

/** Only a web address is a link. Any other target is named, and leads nowhere. */
function link(target: string, label: ComponentChildren) {
  if (!/^https?:\/\//i.test(target) || !URL.canParse(unescaped(target))) {
    return <span title={prose(target)}>{label}</span>;
  }
  const { href } = new URL(unescaped(target));
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  );
}

function unescaped(text: string): string {
  return text.replace(/&(amp|lt|gt|quot|nbsp);/g, (whole, name) => ENTITIES[name] ?? whole);
}
