import { clipBytes } from "../../model/fields.js";

const tailCharacters = 16 * 1024;
/** Room for the tail, at three bytes a character, and for the two notes. */
const reservedBytes = 3 * tailCharacters + 4 * 1024;

/** The last `characters` of a text that is still growing. */
export function keepTail(tail: string, text: string, characters: number): string {
  return (text.length >= characters ? text : tail + text).slice(-characters);
}

/** Passes on the start and the end of any amount of text, and says where it was cut. */
export class CappedText {
  private roomBytes: number;
  private overflowBytes = 0;
  private tail = "";

  /** `advice` says where more can be found. */
  constructor(
    maxBytes: number,
    private readonly advice: string,
    private readonly emit: (text: string) => void,
  ) {
    this.roomBytes = maxBytes - reservedBytes;
  }

  write(text: string): void {
    const isCut = this.overflowBytes > 0;
    const head = isCut ? "" : clipBytes(text, this.roomBytes);
    const rest = text.slice(head.length);
    this.roomBytes -= Buffer.byteLength(head);
    if (head) this.emit(head);
    if (!rest) return;
    if (!isCut) this.emit(`\n[wakelock] The log is cut here: it is too long. ${this.advice}\n`);
    this.overflowBytes += Buffer.byteLength(rest);
    this.tail = keepTail(this.tail, rest, tailCharacters);
  }

  end(): void {
    if (this.overflowBytes === 0) return;
    const leftOut = Math.max(0, this.overflowBytes - Buffer.byteLength(this.tail));
    this.emit(`[wakelock] ${leftOut} bytes were left out. The log ends:\n${this.tail}`);
  }
}
