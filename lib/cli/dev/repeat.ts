import { errorFields, type Log } from "../../model/log.js";
import { type BackgroundTask, startBackgroundTask } from "../../system/background-task.js";
import { pause } from "../../system/pause.js";

export interface Repetition {
  /** Names the work in the error log. Work that fails is still repeated. */
  readonly name: string;
  readonly log: Log;
  everyMs(): number;
  work(): Promise<void>;
}

/** Runs `work` now and after each pause. `stop` waits for the call in progress. */
export function repeat({ name, log, everyMs, work }: Repetition): BackgroundTask {
  return startBackgroundTask(async (signal) => {
    while (!signal.aborted) {
      try {
        await work();
      } catch (error) {
        log.error(`${name} failed`, errorFields(error));
      }
      await pause(everyMs(), signal);
    }
  });
}
