/** Room for an event that carries a large file or an image. */
const maxLineCharacters = 8 * 1024 * 1024;

/**
 * Splits a stream into lines in bounded memory. A line that is too long is given once, as its
 * start and with `cut` set, and its rest is dropped.
 */
export class LineSplitter {
  private pending = "";
  private skipping = false;

  constructor(private readonly onLine: (line: string, cut: boolean) => void) {}

  push(text: string): void {
    let start = 0;
    for (let end = text.indexOf("\n"); end !== -1; end = text.indexOf("\n", start)) {
      this.append(text.slice(start, end));
      this.endLine();
      start = end + 1;
    }
    this.append(text.slice(start));
  }

  /** Call this at the end of the stream too, whose last line may have no line feed. */
  endLine(): void {
    const line = this.pending;
    this.pending = "";
    this.skipping = false;
    if (line !== "") this.onLine(line, false);
  }

  private append(text: string): void {
    if (this.skipping) return;
    this.pending += text;
    if (this.pending.length <= maxLineCharacters) return;
    const start = this.pending;
    this.pending = "";
    this.skipping = true;
    this.onLine(start, true);
  }
}
