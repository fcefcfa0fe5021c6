import type { runnerEndpoints } from "../../model/runner-endpoints.js";
import { Refusal } from "../../plane/refusal.js";
import { finishErrand, takeErrand } from "../../plane/runners/errands.js";
import { finishRun, reportProgress } from "../../plane/runners/finish.js";
import { releaseLease, requireServes } from "../../plane/runners/leases.js";
import { startRun } from "../../plane/runners/start.js";
import { runnerSetup, sync } from "../../plane/runners/sync.js";
import { appendLog } from "../../plane/runs/logs.js";
import type { Doorbell } from "../doorbell.js";
import type { Routes } from "../route.js";

export function runnerRoutes(doorbell: Doorbell | undefined): Routes<typeof runnerEndpoints> {
  return {
    getRunnerSetup: ({ plane, caller, id }) => runnerSetup(plane, caller.serves, id),

    async awaitDoorbell({ caller, id, input, signal }) {
      requireServes(caller.serves, id);
      if (!doorbell)
        throw new Refusal("not_found", "no_doorbell", "This server has no doorbell. Poll it.");
      return { rings: await doorbell.wait(id, input.after, signal) };
    },

    async sync({ plane, caller, input }) {
      const rings = doorbell?.rings(input.environment) ?? null;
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
      spec: await takeErrand(plane, caller.serves, id, input),
    }),
    finishErrand: async ({ plane, caller, id, input }) => ({
      accepted: await finishErrand(plane, caller.serves, id, input),
    }),
  };
}
