/** Untrusted text, with the characters that would hide or reorder a part of it spelt out. */

const UNSEEN = /(?![\n\t \u3000])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;
const MISLEADING = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

function spelt(character: string): string {
  return `‹U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}›`;
}

/** For what the user judges: commands, paths, grants and diffs. */
export function exact(text: string): string {
  return text.replace(UNSEEN, spelt);
}

/** Keeps the joiners and marks that emoji and many scripts need. */
export function prose(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(MISLEADING, spelt);
}

/** A command's output, without its colour codes, and with each redrawn line on a line of its own. */
export function output(text: string): string {
  return prose(text.replace(/\r\n?/g, "\n")).replace(/‹U\+001B›\[[\d;]*[mK]/g, "");
}

export function sentence(text: string): string {
  return text.replace(/^(?!pinfold)./, (first) => first.toUpperCase());
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function pieces<T>(all: T[], size: number): T[][] {
  const starts = Array.from({ length: Math.ceil(all.length / size) }, (_, index) => index * size);
  return starts.map((start) => all.slice(start, start + size));
}
