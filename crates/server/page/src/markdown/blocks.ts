/** Splits Markdown into blocks. While it streams, only the end is read again. */

import { Lexer, type MarkedToken, type Token } from "marked";

/** Some inline text costs the square of its length, so a longer paragraph stays plain. */
const MAX_INLINE_LENGTH = 8000;

class BoundedLexer extends Lexer {
  override inlineTokens(text: string, tokens: Token[] = []): Token[] {
    if (text.length <= MAX_INLINE_LENGTH) return super.inlineTokens(text, tokens);
    tokens.push({ type: "text", raw: text, text });
    return tokens;
  }
}

function lex(text: string): MarkedToken[] {
  try {
    return new BoundedLexer().lex(text) as MarkedToken[];
  } catch {
    // It is nested deeper than the stack goes.
    return [{ type: "code", raw: text, text }];
  }
}

export class Blocks {
  private settled: MarkedToken[] = [];
  private settledLength = 0;

  /** While `isOpen`, each `source` must begin with the one before. */
  of(source: string, isOpen: boolean): MarkedToken[] {
    const text = source.replace(/\r\n?/g, "\n");
    if (!isOpen) return lex(text);
    const rest = lex(text.slice(this.settledLength));
    // The last block may yet turn out to be a part of the one before it, as a list's item can.
    const starts = rest.flatMap((block, index) => (block.type === "space" ? [] : [index]));
    const ready = rest.slice(0, starts.at(-2) ?? 0);
    const raw = ready.map((block) => block.raw).join("");
    const all = this.settled.concat(rest);
    if (text.startsWith(raw, this.settledLength)) {
      this.settled = this.settled.concat(ready);
      this.settledLength += raw.length;
    }
    return all;
  }
}
