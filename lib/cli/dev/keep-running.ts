import { exponentialBackoff } from "../../model/backoff.js";
import { formatDuration, minuteMs, secondMs } from "../../model/duration.js";
import { errorFields, type Log, type LogFields } from "../../model/log.js";
import { pause } from "../../system/pause.js";

/** A runner or the GitHub bridge. */
export interface Worker {
  readonly ready: Promise<void>;
  readonly done: Promise<void>;
  drain(): unknown;
  stop(): unknown;
}

export interface KeptWorker extends Worker {
  /** Resolves when the first try is ready, or has failed. */
  readonly ready: Promise<void>;
  /** Resolves after `drain` or `stop`, and never rejects. */
  readonly done: Promise<void>;
  /** Drains the current worker, and starts another beside it. */
  replace(): void;
}

export const retryDelayMs = exponentialBackoff(secondMs / 2, 10 * secondMs);
/** The backoff is reset after a worker has run for this long. */
const steadyMs = minuteMs;

/** Starts a worker, and starts it again whenever it fails to start or ends unasked. */
export function keepRunning(name: string, start: () => Promise<Worker>, log: Log): KeptWorker {
  const leaving = new AbortController();
  /** All running workers, including replaced ones that are still draining. */
  const living = new Map<Worker, Promise<unknown>>();
  let order: "drain" | "stop" | undefined;
  let replace = (): void => {};
  let markReady = (): void => {};
  const ready = new Promise<void>((resolve) => {
    markReady = resolve;
  });

  /** Settles when the worker has ended or is replaced. */
  function watch(worker: Worker): Promise<"ended" | "replaced"> {
    living.set(
      worker,
      Promise.allSettled([worker.done]).then(() => living.delete(worker)),
    );
    worker.ready.then(markReady, markReady);
    if (order) worker[order]();
    return new Promise((resolve, reject) => {
      worker.done.then(() => resolve("ended"), reject);
      replace = () => {
        if (living.has(worker)) worker.drain();
        resolve("replaced");
      };
    });
  }

  async function loop(): Promise<void> {
    for (let failures = 0; !order; failures++) {
      const startedAt = performance.now();
      let outcome = "did not start";
      let fault: LogFields | undefined;
      try {
        const worker = await start();
        outcome = "stopped";
        if ((await watch(worker)) === "replaced") outcome = "is being replaced";
      } catch (error) {
        fault = errorFields(error);
      }
      markReady();
      if (performance.now() - startedAt > steadyMs) failures = 0;
      const delayMs = retryDelayMs(failures);
      const retryIn = order ? undefined : formatDuration(delayMs);
      if (fault) log.error(`${name} ${outcome}`, { retryIn, ...fault });
      else if (!order) log.warn(`${name} ${outcome}`, { retryIn });
      await pause(delayMs, leaving.signal);
    }
    await Promise.all(living.values());
  }

  function end(how: "drain" | "stop"): void {
    if (order !== "stop") order = how;
    leaving.abort();
    markReady();
    for (const worker of living.keys()) worker[how]();
  }

  return {
    ready,
    done: loop(),
    drain: () => end("drain"),
    stop: () => end("stop"),
    replace: () => replace(),
  };
}
