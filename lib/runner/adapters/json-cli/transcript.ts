import { stripVTControlCharacters } from "node:util";
import { clipBytes } from "../../../model/fields.js";
import { limits } from "../../../model/limits.js";
import type { AdapterContext } from "../adapter.js";

const excerptBytes = 2_000;
const itemBytes = 200;

/** Writes what a CLI reports to the run's log, for a person to read. */
export class Transcript {
  constructor(private readonly context: Pick<AdapterContext, "write" | "redact">) {}

  /** The agent's words, or a line that the CLI printed. */
  say(text: string): void {
    if (text.trim() !== "") this.context.write(`${this.excerpt(text, limits.textBytes)}\n`);
  }

  toolCall(name: string, detail: string): void {
    this.context.write(`> ${name} ${this.excerpt(detail)}\n`);
  }

  toolOutput(text: string): void {
    if (text.trim() !== "") this.context.write(`${this.excerpt(text).replace(/^/gm, "  ")}\n`);
  }

  note(label: string, text: string): void {
    this.context.write(`[${label}] ${this.excerpt(text)}\n`);
  }

  /** The start of `text`, as an item for a list. */
  oneLine(text: string): string {
    return this.excerpt(text, itemBytes).replace(/\s+/g, " ");
  }

  /** At most `maxBytes` of `text`. It is redacted first, since half a secret would be missed. */
  excerpt(text: string, maxBytes = excerptBytes): string {
    const whole = this.context.redact(stripVTControlCharacters(text)).trimEnd();
    if (clipBytes(whole, maxBytes) === whole) return whole;
    const mark = ` … [cut, of ${whole.length} characters]`;
    return clipBytes(whole, maxBytes - Buffer.byteLength(mark)) + mark;
  }
}
