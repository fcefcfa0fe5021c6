import { ApiError, type CallOptions } from "../../client/transport.js";
import { exponentialBackoff } from "../../model/backoff.js";
import { minuteMs, secondMs } from "../../model/duration.js";
import { messageOf } from "../../model/fields.js";
import type { Log } from "../../model/log.js";
import type { Clock, Ids } from "../ports.js";

const firstBackoffMs = 50;
const longestBackoffMs = 10 * secondMs;
const repeatWarningMs = 5 * minuteMs;
/** This many failures in a row are not logged, since a lease's own calls often conflict. */
const quietFailures = 2;

/** Caps `Retry-After`. A proxy may ask for hours, and be back within minutes. */
const longestRetryAfterMs = minuteMs;

/** Wakelock refuses the runner's token or protocol, so no call will work until a person acts. */
export function isLockedOut(error: unknown): boolean {
  if (!(error instanceof ApiError)) return false;
  const isForbidden = error.fromEndpoint && error.status === 403;
  return isForbidden || error.code === "invalid_token" || error.code === "protocol_mismatch";
}

/** Wakelock itself has refused the request, so repeating it cannot help. */
export function isRejected(error: unknown): error is ApiError {
  return error instanceof ApiError && error.fromEndpoint && [400, 404, 413].includes(error.status);
}

/** Any answer but Wakelock's own refusal is an outage, whatever its status. */
export function isOutage(error: unknown): boolean {
  return error instanceof ApiError && !isLockedOut(error) && !isRejected(error);
}

/** Repeats calls to the control plane with backoff, and folds an outage into a few log lines. */
export class Retrier {
  private failures = 0;
  private warnedAtMs: number | undefined;

  constructor(private readonly ports: { clock: Clock; ids: Pick<Ids, "random">; log: Log }) {}

  /** Tries until the call works, `signal` aborts, or `mayPass` is false for the error. */
  async retry<T>(
    signal: AbortSignal,
    call: (options: CallOptions, failures: number) => Promise<T>,
    mayPass = isOutage,
  ): Promise<T> {
    for (let failures = 0; ; failures++) {
      signal.throwIfAborted();
      try {
        const reply = await call({ signal }, failures);
        this.succeeded();
        return reply;
      } catch (error) {
        if (signal.aborted || !mayPass(error)) throw error;
        this.failed(error);
        await this.sleep(this.backoffMs(failures, error), signal);
      }
    }
  }

  /** How long to wait after `error`. Its `Retry-After` may lengthen the wait past `mostMs`. */
  backoffMs(failures: number, error: unknown, mostMs = longestBackoffMs): number {
    const jitter = { jitter: 0.5, random: () => this.ports.ids.random() };
    return Math.max(
      exponentialBackoff(firstBackoffMs, mostMs, jitter)(failures),
      retryAfterMsOf(error),
    );
  }

  failed(error: unknown): void {
    if (++this.failures <= quietFailures) return;
    const nowMs = this.ports.clock.now().monotonicMs;
    if (nowMs - (this.warnedAtMs ?? Number.NEGATIVE_INFINITY) < repeatWarningMs) return;
    this.warnedAtMs = nowMs;
    const fields = { error: messageOf(error), failures: this.failures };
    this.ports.log.warn("Calls to the control plane are failing. Still trying", fields);
  }

  succeeded(): void {
    if (this.warnedAtMs !== undefined) {
      this.ports.log.info("The control plane answers again", { failures: this.failures });
    }
    this.failures = 0;
    this.warnedAtMs = undefined;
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

export function retryAfterMsOf(error: unknown): number {
  return Math.min((error instanceof ApiError && error.retryAfterMs) || 0, longestRetryAfterMs);
}
