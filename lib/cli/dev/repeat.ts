import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../model/fields.js";
import type { Log } from "../../plane/plane.js";

export interface Stoppable {
  stop(): Promise<void>;
}

export interface Repetition {
  /** Starts the log line when the work fails. It is tried again all the same. */
  readonly name: string;
  readonly log: Log;
  everyMs(): number;
  work(): Promise<void>;
}

/** Does the work now, and again after each pause. Stopping waits for work that is under way. */
export function repeat({ name, log, everyMs, work }: Repetition): Stoppable {
  const stopping = new AbortController();
  const { signal } = stopping;

  async function loop(): Promise<void> {
    while (!signal.aborted) {
      await work().catch((error: unknown) => log.error(`${name} failed: ${messageOf(error)}`));
      await sleep(everyMs(), undefined, { signal }).catch((error: unknown) => {
        if (!signal.aborted) throw error;
      });
    }
  }

  const done = loop();
  return {
    stop() {
      stopping.abort();
      return done;
    },
  };
}
