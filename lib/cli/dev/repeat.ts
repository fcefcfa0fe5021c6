import { errorFields, type Log } from "../../model/log.js";
import { pause } from "../../system/pause.js";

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
      try {
        await work();
      } catch (error) {
        log.error(`${name} failed`, errorFields(error));
      }
      await pause(everyMs(), signal);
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
