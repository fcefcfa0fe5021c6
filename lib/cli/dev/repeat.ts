import { errorFields, type Log } from "../../model/log.js";
import { pause } from "../../system/pause.js";

export interface Stoppable {
  stop(): Promise<void>;
}

export interface Repetition {
  /** Names the work in the error log. Work that fails is still repeated. */
  readonly name: string;
  readonly log: Log;
  everyMs(): number;
  work(): Promise<void>;
}

/** Runs `work` now and after each pause. `stop` waits for the call in progress. */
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
