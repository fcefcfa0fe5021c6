import { stripVTControlCharacters } from "node:util";
import { keepTail } from "./capped-text.js";

/** With its two notes, an excerpt leaves 900 of `limits.excerptCharacters` for a heading. */
const characters = { start: 1_000, errors: 2_000, end: 2_000, line: 300 };
const errorLine = /error|\bfail|\bnot ok\b|\bpanic|exception|\bfatal\b|\bassert|[✗✖×]/i;

/** Keeps the start, the first error lines and the end of any amount of output. */
export class Excerpt {
  private start = "";
  private end = "";
  private length = 0;
  private line = "";
  private lineOffset = 0;
  private readonly errors: { offset: number; text: string }[] = [];
  private errorCharacters = 0;

  write(text: string): void {
    const room = characters.start - this.start.length;
    this.start += text.slice(0, room);
    this.end = keepTail(this.end, text.slice(room), characters.errors + characters.end);
    for (const piece of text.split(/(?<=\n)/)) {
      this.line += piece.slice(0, characters.line - this.line.length);
      this.length += piece.length;
      if (piece.endsWith("\n")) this.endLine();
    }
  }

  toString(): string {
    const isWhole = this.length === this.start.length + this.end.length;
    const text = isWhole ? this.start + this.end : this.abridged();
    // Encoding replaces half a surrogate pair, which a cut may have left.
    return Buffer.from(stripVTControlCharacters(text)).toString().trimEnd();
  }

  private abridged(): string {
    const errors = this.errors.filter(({ offset }) => offset < this.length - characters.end);
    const lines = errors.map(({ text }) => text);
    const middle = lines.length > 0 ? ["[… error lines from the part left out:]", ...lines] : [];
    return [this.start, ...middle, "[… the end:]", this.end.slice(-characters.end)].join("\n");
  }

  private endLine(): void {
    const isPastStart = this.length > characters.start;
    const fits = this.errorCharacters + this.line.length < characters.errors;
    const text = isPastStart && fits ? stripVTControlCharacters(this.line).trimEnd() : "";
    if (errorLine.test(text)) {
      this.errors.push({ offset: this.lineOffset, text });
      this.errorCharacters += text.length + 1;
    }
    this.line = "";
    this.lineOffset = this.length;
  }
}
