import { clipBytes } from "../../model/fields.js";
import { omissionNote } from "../../model/log-text.js";

const tailCharacters = 16 * 1024;
/** Room for the tail, at three bytes a character, and for the two notes. */
const reservedBytes = 3 * tailCharacters + 4 * 1024;

/** The last `characters` of a text that is still growing. */
export function keepTail(tail: string, text: string, characters: number): string {
  return (text.length >= characters ? text : tail + text).slice(-characters);
}

/** Emits the start and the end of any amount of text, with a note where it was cut. */
export class CappedText {
  private roomBytes: number;
  private isCut = false;
  /** Written since the cut or the last `flush`. */
  private overflowBytes = 0;
  private tail = "";
  private isAtLineStart = true;

  /** `advice` says where more can be found. */
  constructor(
    maxBytes: number,
    private readonly advice: string,
    private readonly emit: (text: string) => void,
  ) {
    this.roomBytes = maxBytes - reservedBytes;
  }

  get hasUnflushed(): boolean {
    return this.overflowBytes > 0;
  }

  write(text: string): void {
    const { isCut } = this;
    const head = isCut ? "" : clipBytes(text, this.roomBytes);
    const rest = text.slice(head.length);
    this.roomBytes -= Buffer.byteLength(head);
    if (head) this.emit(head);
    if (!rest) return;
    if (!isCut) this.emit(`\n[wakelock] The log is cut here: it is too long. ${this.advice}\n`);
    this.isCut = true;
    this.overflowBytes += Buffer.byteLength(rest);
    this.tail = keepTail(this.tail, rest, tailCharacters);
  }

  /** Emits the newest text past the cut, after a note of how much was left out. */
  flush(): void {
    if (!this.hasUnflushed) return;
    const leftOut = this.overflowBytes - Buffer.byteLength(this.tail);
    const note = leftOut > 0 ? `${this.isAtLineStart ? "" : "\n"}${omissionNote(leftOut)}` : "";
    this.emit(note + this.tail);
    this.isAtLineStart = this.tail.endsWith("\n");
    this.overflowBytes = 0;
    this.tail = "";
  }
}
