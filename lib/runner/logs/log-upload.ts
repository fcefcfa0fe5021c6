import { ApiError } from "../../client/transport.js";
import { exponentialBackoff } from "../../model/backoff.js";
import { secondMs } from "../../model/duration.js";
import { clipBytes } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import type { FinishRequest, LogChunk } from "../../model/protocol.js";
import type { RunLog } from "../ports.js";
import { isOutage, retryAfterMsOf } from "../supervisor/retrier.js";
import { CappedText } from "./capped-text.js";

export type SendChunk = (chunk: Omit<LogChunk, "leaseId">) => Promise<{ accepted: boolean }>;

/** Each chunk is a request and a write, so output is gathered for a moment first. */
export const gatherMs = 400;
const slowestMs = 30_000;
const backoffMs = exponentialBackoff(gatherMs, slowestMs);

/** A 429 halves the rate of uploads. Each success adds this many a second back. */
const recoveryPerSecond = 0.04;

/** Past the limit, the newest lines are sent this often, and what came between is left out. */
const sampleMs = 2_000;

/** Sends a run's log to the control plane in order. It holds at most `limits.logBytes`. */
export class LogUpload implements RunLog {
  private readonly capped: CappedText;
  private unsent = "";
  private offset = 0;
  private failures = 0;
  private paceMs = gatherMs;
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
      this.sendIn(this.paceMs);
    });
  }

  write(text: string): void {
    this.capped.write(text);
    this.sendIn(Math.max(sampleMs, this.paceMs));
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
      await this.sendNext();
    }
    return undefined;
  }

  /** Sends a chunk, and then only full ones, or steady output would be sent without a pause. */
  private async sendGathered(): Promise<void> {
    if (this.unsent) await this.sendNext();
    while (Buffer.byteLength(this.unsent) >= limits.logChunkBytes) await this.sendNext();
  }

  private sendNext(): Promise<void> {
    this.sending ??= this.sendChunk().finally(() => {
      this.sending = undefined;
    });
    return this.sending;
  }

  private async sendChunk(): Promise<void> {
    const text = clipBytes(this.unsent, limits.logChunkBytes);
    try {
      this.isRefused = !(await this.send({ offset: this.offset, text })).accepted;
    } catch (error) {
      if (error instanceof ApiError && error.status === 429)
        this.paceMs = Math.min(slowestMs, 2 * this.paceMs);
      if (isOutage(error)) throw error;
      this.isRefused = true;
      this.onRefused(error);
    }
    this.failures = 0;
    this.paceMs = Math.max(gatherMs, secondMs / (secondMs / this.paceMs + recoveryPerSecond));
    this.offset += Buffer.byteLength(text);
    this.unsent = this.isRefused ? "" : this.unsent.slice(text.length);
  }

  private sendIn(ms: number): void {
    if (this.timer || this.isClosed) return;
    this.timer = setTimeout(async () => {
      if (!this.unsent) this.capped.flush();
      let askedMs = 0;
      // The sync loop logs outages, so a failure here only delays the text.
      await this.sendGathered().catch((error: unknown) => {
        this.failures++;
        askedMs = retryAfterMsOf(error);
      });
      this.timer = undefined;

      if (this.unsent) this.sendIn(Math.max(backoffMs(this.failures), askedMs, this.paceMs));
      else if (this.capped.hasUnflushed) this.sendIn(Math.max(sampleMs, this.paceMs));
    }, ms);
  }
}
