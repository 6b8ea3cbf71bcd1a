/** A fenced block, drawn in pieces so that a long one costs only what is new and in sight. */

import { parse } from "sugar-high/core";
import { lang, languages } from "sugar-high/lang";
import { pieces, prose } from "../text.ts";
import { CopyButton, Kept } from "../views/parts.tsx";

const PIECE_LINES = 200;
const COLOURED_PIECES = 5;
const MAX_COLOURED_LENGTH = 40_000;
const COLOURED = new Set(["keyword", "string", "class", "comment", "entity"]);

export function Code({ text, language }: { text: string; language: string }) {
  const name = language.split(/\s/)[0] ?? "";
  const drawn = pieces(text.split("\n"), PIECE_LINES).map((lines, index) => {
    const piece = lines.join("\n");
    const draw = () => (
      <code>{coloured(`${prose(piece)}\n`, index < COLOURED_PIECES ? name : "")}</code>
    );
    return <Kept key={index} by={[piece, name]} draw={draw} />;
  });
  return (
    <figure class="code">
      <figcaption>
        <span>{prose(name)}</span>
        <CopyButton text={text} />
      </figcaption>
      <pre>{drawn}</pre>
    </figure>
  );
}

function coloured(text: string, name: string) {
  const language = languages.find(({ id }) => id === lang(name));
  if (!language || text.length > MAX_COLOURED_LENGTH) return text;
  return parse(text.slice(0, -1), language.config).lines.map(({ tokens }) => [
    tokens.map(({ type, value }) =>
      COLOURED.has(type) ? <span class={type}>{value}</span> : value,
    ),
    "\n",
  ]);
}
