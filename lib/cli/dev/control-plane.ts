/** The five functions of the control plane, in this process and on one store. */

import { setImmediate as nextTurn } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { createApi } from "../../api/app.js";
import { errorResponse } from "../../api/errors.js";
import { createLongPoll } from "../../api/long-poll.js";
import { startPoller } from "../../embedded/poller.js";
import { StoreError } from "../../embedded/store-error.js";
import { secondMs } from "../../model/duration.js";
import { errorFields, type Log } from "../../model/log.js";
import { QueueName } from "../../model/messages.js";
import {
  createClaimHandler,
  createRecoveryHandler,
  createWakeHandler,
} from "../../plane/handlers/handlers.js";
import { sweep } from "../../plane/handlers/sweep.js";
import type { ConfigSource } from "../../plane/ports/config-source.js";
import { createPlane, type Plane } from "../../plane/ports/plane.js";
import { listen } from "./listen.js";
import { repeat } from "./repeat.js";
import type { Store } from "./store.js";

export interface ControlPlaneOptions {
  readonly store: Store;
  /** The store is behind an AWS endpoint. */
  readonly isRemote: boolean;
  readonly port: number | undefined;
  readonly log: Log;
  /** The current `settings.lease`. */
  leaseMs(): number;
  /** Called when a config comes in through the API, before the reply goes out. */
  onConfigApplied(): Promise<void>;
  readonly configSource?: ConfigSource;
}

export interface ControlPlane {
  readonly plane: Plane;
  readonly url: string;
  /** Reaches the API without a socket. */
  fetch(url: string, init: RequestInit): Promise<Response>;
  /** Starts the pollers and the sweep, which handle stored wakes. Returns their stop function. */
  startWork(): () => Promise<unknown>;
  close(): Promise<void>;
}

/**
 * An emulator is far slower than SQLite. At SQLite's rate it falls so far behind that messages are
 * redelivered or presumed lost, which adds to its load.
 */
const pollingByStore = {
  embedded: { longestSweepMs: 5 * secondMs, concurrency: 8 },
  remote: { longestSweepMs: 20 * secondMs, concurrency: 2 },
};
const handlers = {
  wake: createWakeHandler,
  claim: createClaimHandler,
  recovery: createRecoveryHandler,
};
const sweepsPerLease = 3;
const dashboardDirectory = fileURLToPath(new URL("../../../dashboard", import.meta.url));

export async function openControlPlane(options: ControlPlaneOptions): Promise<ControlPlane> {
  const { table, queue } = options.store;
  const { log } = options;
  const { longestSweepMs, concurrency } = pollingByStore[options.isRemote ? "remote" : "embedded"];
  const longPoll = createLongPoll();
  const plane: Plane = {
    ...createPlane({ table, queue, log, notifyRunners: longPoll.notify }),
    onConfigApplied: options.onConfigApplied,
    configSource: options.configSource,
    get sweepEveryMs() {
      const wanted = Math.round(options.leaseMs() / sweepsPerLease);
      return Math.max(secondMs, Math.min(longestSweepMs, wanted));
    },
  };
  const api = createApi(plane, { longPoll, dashboardDirectory, loopbackOnly: true });
  api.onError((error, context) => {
    if (!(error instanceof StoreError)) return errorResponse(plane, context, error);
    log.error("Requests are being refused", errorFields(error));
    return context.json({ error: { code: "store_unavailable", message: error.message } }, 503);
  });

  const listener = await listen(api.fetch, options.port, log);
  const { host } = new URL(listener.url);
  return {
    plane,
    url: listener.url,
    async fetch(url, init) {
      // The embedded store answers at once, so without this a busy caller would starve all I/O.
      await nextTurn();
      const request = new Request(url, init);
      request.headers.set("host", host);
      // With a length, the API need not copy the body to check its size.
      request.headers.set("content-length", `${Buffer.byteLength(String(init.body ?? ""))}`);
      return unlessAborted(Promise.resolve(api.fetch(request)), init.signal);
    },
    startWork() {
      const workers = [
        ...QueueName.options.map((name) =>
          startPoller({ queue, log, concurrency, name, handler: handlers[name](plane) }),
        ),
        repeat({
          name: "The sweep",
          log,
          everyMs: () => plane.sweepEveryMs,
          work: () => sweep(plane),
        }),
      ];
      return () => Promise.all(workers.map((worker) => worker.stop()));
    },
    async close() {
      longPoll.close();
      await listener.close();
    },
  };
}

/** Rejects when `signal` aborts, as `fetch` does. The request itself is not cancelled. */
function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal | null): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) reject(signal.reason);
    signal?.addEventListener("abort", () => reject(signal.reason), { once: true });
    work.then(resolve, reject);
  });
}
