import { exponentialBackoff } from "../../model/backoff.js";
import { clipBytes } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import type { FinishRequest, LogChunk } from "../../model/protocol.js";
import type { RunLog } from "../ports.js";
import { isOutage, retryAfterMsOf } from "../supervisor/retrier.js";
import { CappedText } from "./capped-text.js";

export type SendChunk = (chunk: Omit<LogChunk, "leaseId">) => Promise<{ accepted: boolean }>;

/** Each chunk is a request and a write, so output is gathered for a moment first. */
export const gatherMs = 400;
const backoffMs = exponentialBackoff(gatherMs, 30_000);

/** Past the limit, the newest lines are sent this often, and what came between is left out. */
const sampleMs = 2_000;

/** Sends a run's log to the control plane in order. It holds at most `limits.logBytes`. */
export class LogUpload implements RunLog {
  private readonly capped: CappedText;
  private unsent = "";
  private offset = 0;
  private failures = 0;
  private isClosed = false;
  private isRefused = false;
  private timer: NodeJS.Timeout | undefined;
  private sending: Promise<void> | undefined;

  constructor(
    private readonly send: SendChunk,
    advice: string,
    private readonly onRefused: (error: unknown) => void,
  ) {
    this.capped = new CappedText(limits.logBytes, advice, (text) => {
      // Encoding replaces half a surrogate pair, so both ends count the same bytes for it.
      if (!this.isRefused) this.unsent += Buffer.from(text).toString();
      this.sendIn(gatherMs);
    });
  }

  write(text: string): void {
    this.capped.write(text);
    this.sendIn(sampleMs);
  }

  /** Stops the timer. After this call, only `flush` sends. */
  close(): void {
    this.isClosed = true;
    clearTimeout(this.timer);
    this.capped.flush();
  }

  async flush(leavesLastChunk = false): Promise<FinishRequest["log"]> {
    while (this.unsent) {
      const isLast = !this.sending && Buffer.byteLength(this.unsent) <= limits.logChunkBytes;
      if (isLast && leavesLastChunk) return { offset: this.offset, text: this.unsent };
      this.sending ??= this.sendChunk().finally(() => {
        this.sending = undefined;
      });
      await this.sending;
    }
    return undefined;
  }

  private async sendChunk(): Promise<void> {
    const text = clipBytes(this.unsent, limits.logChunkBytes);
    try {
      this.isRefused = !(await this.send({ offset: this.offset, text })).accepted;
    } catch (error) {
      if (isOutage(error)) throw error;
      this.isRefused = true;
      this.onRefused(error);
    }
    this.failures = 0;
    this.offset += Buffer.byteLength(text);
    this.unsent = this.isRefused ? "" : this.unsent.slice(text.length);
  }

  private sendIn(ms: number): void {
    if (this.timer || this.isClosed) return;
    this.timer = setTimeout(async () => {
      if (!this.unsent) this.capped.flush();
      let askedMs = 0;
      // The sync loop logs outages, so a failure here only delays the text.
      await this.flush().catch((error: unknown) => {
        this.failures++;
        askedMs = retryAfterMsOf(error);
      });
      this.timer = undefined;

      if (this.unsent) this.sendIn(Math.max(backoffMs(this.failures), askedMs));
      else if (this.capped.hasUnflushed) this.sendIn(sampleMs);
    }, ms);
  }
}
