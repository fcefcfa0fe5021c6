import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../client/client.js";
import { ApiError } from "../client/transport.js";
import { exponentialBackoff } from "../model/backoff.js";
import { note, warn } from "./output.js";
import { dim } from "./text.js";

/** Polling is quick while a run changes, and slows to every 2 s during a long wait. */
const pauseMs = exponentialBackoff(50, 2_000, { factor: 1.5 });

/** API reads that retry through any outage, for a command that may watch for hours. */
export interface Watcher
  extends Pick<Client, "getIssue" | "getRun" | "getWake" | "listRuns" | "readLog"> {
  /** Waits before the next poll. The wait grows, and is reset when `hadNews` is true. */
  pause(hadNews: boolean): Promise<void>;
}

/** Whether a call failed without Wakelock rejecting it, as with a 503 or a proxy's page. */
export function isApiOutage(error: unknown): error is ApiError {
  return error instanceof ApiError && (error.retryable || !error.fromEndpoint);
}

/** Once `signal` aborts, every method throws its reason. */
export function createWatcher(client: Client, signal?: AbortSignal): Watcher {
  let quietPolls = 0;

  async function pause(hadNews: boolean): Promise<void> {
    quietPolls = hadNews ? 0 : quietPolls + 1;
    await sleep(pauseMs(quietPolls), undefined, { signal }).catch(() => signal?.throwIfAborted());
  }

  async function withRetries<T>(read: () => Promise<T>): Promise<T> {
    for (let isDown = false; ; isDown = true) {
      try {
        const result = await read();
        if (isDown) note(dim("The API is back."));
        return result;
      } catch (error) {
        if (!isApiOutage(error)) throw error;
        if (!isDown) warn(error.message.replace(/\.?$/, ". Still trying."));
        await pause(false);
      }
    }
  }

  return {
    pause,
    getIssue: (id) => withRetries(() => client.getIssue(id, {}, { signal })),
    getRun: (id) => withRetries(() => client.getRun(id, {}, { signal })),
    getWake: (id) => withRetries(() => client.getWake(id, {}, { signal })),
    listRuns: (query) => withRetries(() => client.listRuns(query, { signal })),
    readLog: (id, offset) => withRetries(() => client.readLog(id, offset, { signal })),
  };
}
