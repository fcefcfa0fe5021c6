import { setMaxListeners } from "node:events";
import { ApiError, type CallOptions } from "../../client/transport.js";
import { minuteMs, secondMs } from "../../model/duration.js";
import { messageOf } from "../../model/fields.js";
import type { Log } from "../../model/log.js";
import type { Clock, Ids } from "../ports.js";

const firstBackoffMs = 50;
const longestBackoffMs = 10 * secondMs;
const repeatComplaintMs = 5 * minuteMs;
/** Conflicts between a lease's own calls are routine, and not worth a line until they persist. */
const quietFailures = 2;

export function isRetryable(error: unknown): boolean {
  return error instanceof ApiError && error.retryable;
}

/** The runner's token is no good, so no call will work until someone gives it another. */
export function isLockedOut(error: unknown): boolean {
  return error instanceof ApiError && (error.status === 401 || error.status === 403);
}

/** Repeats calls to the control plane with backoff, and folds an outage into a few log lines. */
export class Caller {
  private failures = 0;
  private complainedAtMs: number | undefined;

  constructor(private readonly ports: { clock: Clock; ids: Pick<Ids, "random">; log: Log }) {}

  /** Tries until the call works, is refused for good, or `signal` aborts. */
  async persist<T>(
    signal: AbortSignal,
    call: (options: CallOptions, failures: number) => Promise<T>,
  ): Promise<T> {
    for (let failures = 0; ; failures++) {
      signal.throwIfAborted();
      try {
        const reply = await call({ signal }, failures);
        this.succeeded();
        return reply;
      } catch (error) {
        if (signal.aborted || !isRetryable(error)) throw error;
        this.failed(error);
        await this.sleep(this.backoffMs(failures), signal);
      }
    }
  }

  backoffMs(failures: number, mostMs = longestBackoffMs): number {
    return Math.min(firstBackoffMs * 2 ** failures, mostMs) * (1 - this.ports.ids.random() / 2);
  }

  failed(error: unknown): void {
    if (++this.failures <= quietFailures) return;
    const nowMs = this.ports.clock.now().monotonicMs;
    if (nowMs - (this.complainedAtMs ?? Number.NEGATIVE_INFINITY) < repeatComplaintMs) return;
    this.complainedAtMs = nowMs;
    const fields = { error: messageOf(error), failures: this.failures };
    this.ports.log.warn("Calls to the control plane are failing. Still trying", fields);
  }

  succeeded(): void {
    if (this.complainedAtMs !== undefined) {
      this.ports.log.info("The control plane answers again", { failures: this.failures });
    }
    this.failures = 0;
    this.complainedAtMs = undefined;
  }

  private sleep(ms: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        cancel();
        signal.removeEventListener("abort", wake);
        resolve();
      };
      const cancel = this.ports.clock.after(ms, wake);
      signal.addEventListener("abort", wake);
    });
  }
}

/** A controller whose signal many calls may wait on at once, without Node's warning of a leak. */
export function sharedAbort(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}
