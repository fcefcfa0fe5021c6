import type { runnerEndpoints } from "../../model/runner-endpoints.js";
import type { Plane } from "../../plane/ports/plane.js";
import { RequestError } from "../../plane/replies/request-error.js";
import { recordCandidate } from "../../plane/runners/candidates.js";
import { appendDiff } from "../../plane/runners/diffs.js";
import { finishRun, reportProgress } from "../../plane/runners/finish.js";
import { releaseLease, requireServes, type Serves } from "../../plane/runners/leases.js";
import { appendLog } from "../../plane/runners/logs.js";
import { registerPod, reportPod } from "../../plane/runners/pods.js";
import { startRun } from "../../plane/runners/start.js";
import { readRunnerSetup, sync, syncPod, syncTakeover } from "../../plane/runners/sync.js";
import { finishRunnerTask, takeRunnerTask } from "../../plane/runners/tasks.js";
import type { LongPoll } from "../long-poll.js";
import type { RouteCall, Routes } from "../route.js";

/** The route of a runner's report, whose reply says only whether the report was accepted. */
function reportRoute<Input>(
  report: (plane: Plane, serves: Serves, id: string, input: Input) => Promise<boolean>,
): (call: RouteCall<Input>) => Promise<{ accepted: boolean }> {
  return async ({ plane, caller, id, input }) => ({
    accepted: await report(plane, caller.serves, id, input),
  });
}

export function runnerRoutes(longPoll: LongPoll | undefined): Routes<typeof runnerEndpoints> {
  return {
    async getRunnerSetup({ plane, caller, id }) {
      const setup = await readRunnerSetup(plane, caller.serves, id);
      return caller.pod || caller.takeover ? { ...setup, paths: [] } : setup;
    },

    // In the protocol, the long poll is the doorbell, and `rings` counts its notifications.
    async awaitDoorbell({ caller, id, input, signal }) {
      requireServes(caller.serves, id);
      if (longPoll) return { rings: await longPoll.wait(id, input.after, signal) };
      const message = "This server has no long poll. Sync at intervals.";
      throw new RequestError("not_found", "no_doorbell", message);
    },

    async sync({ plane, caller, input }) {
      // A pod gets no notifications, since they are about the whole environment.
      if (caller.pod) return { ...(await syncPod(plane, input)), rings: null };
      if (caller.takeover)
        return { ...(await syncTakeover(plane, caller.takeover, input)), rings: null };
      const rings = longPoll?.notifications(input.environment) ?? null;
      return { ...(await sync(plane, caller.serves, input)), rings };
    },

    // A Job's second pod has the first one's token, so a pod's lease is left for its launcher to end.
    releaseLease: async ({ plane, caller, id }) => ({
      accepted: Boolean(caller.pod) || (await releaseLease(plane, caller.serves, id)),
    }),
    startRun: async ({ plane, caller, id, input }) => ({
      spec: await startRun(plane, caller.serves, id, input),
    }),
    appendLog: reportRoute(appendLog),
    appendDiff: reportRoute(appendDiff),
    recordCandidate: async ({ plane, caller, id, input }) => ({
      outcome: await recordCandidate(plane, caller.serves, id, input),
    }),
    reportProgress: reportRoute(reportProgress),
    finishRun: reportRoute(finishRun),
    takeErrand: async ({ plane, caller, id, input }) => ({
      spec: await takeRunnerTask(plane, caller.serves, id, input),
    }),
    finishErrand: reportRoute(finishRunnerTask),
    registerPod: async ({ plane, caller, id, input }) => ({
      plan: await registerPod(plane, caller.serves, id, input),
    }),
    reportPod: async ({ plane, caller, id, input }) => ({
      state: await reportPod(plane, caller.serves, id, input),
    }),
  };
}
