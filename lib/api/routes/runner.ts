import type { runnerEndpoints } from "../../model/runner-endpoints.js";
import { RequestError } from "../../plane/replies/request-error.js";
import { finishRun, reportProgress } from "../../plane/runners/finish.js";
import { releaseLease, requireServes } from "../../plane/runners/leases.js";
import { appendLog } from "../../plane/runners/logs.js";
import { startRun } from "../../plane/runners/start.js";
import { runnerSetup, sync } from "../../plane/runners/sync.js";
import { finishRunnerTask, takeRunnerTask } from "../../plane/runners/tasks.js";
import type { LongPoll } from "../long-poll.js";
import type { Routes } from "../route.js";

export function runnerRoutes(longPoll: LongPoll | undefined): Routes<typeof runnerEndpoints> {
  return {
    getRunnerSetup: ({ plane, caller, id }) => runnerSetup(plane, caller.serves, id),

    async awaitDoorbell({ caller, id, input, signal }) {
      requireServes(caller.serves, id);
      if (!longPoll)
        throw new RequestError(
          "not_found",
          "no_doorbell",
          "This server has no long poll. Sync at intervals.",
        );
      return { rings: await longPoll.wait(id, input.after, signal) };
    },

    async sync({ plane, caller, input }) {
      const rings = longPoll?.notifications(input.environment) ?? null;
      return { ...(await sync(plane, caller.serves, input)), rings };
    },

    releaseLease: async ({ plane, caller, id }) => ({
      accepted: await releaseLease(plane, caller.serves, id),
    }),
    startRun: async ({ plane, caller, id, input }) => ({
      spec: await startRun(plane, caller.serves, id, input),
    }),
    appendLog: async ({ plane, caller, id, input }) => ({
      accepted: await appendLog(plane, caller.serves, id, input),
    }),
    reportProgress: async ({ plane, caller, id, input }) => ({
      accepted: await reportProgress(plane, caller.serves, id, input),
    }),
    finishRun: async ({ plane, caller, id, input }) => ({
      accepted: await finishRun(plane, caller.serves, id, input),
    }),
    takeErrand: async ({ plane, caller, id, input }) => ({
      spec: await takeRunnerTask(plane, caller.serves, id, input),
    }),
    finishErrand: async ({ plane, caller, id, input }) => ({
      accepted: await finishRunnerTask(plane, caller.serves, id, input),
    }),
  };
}
