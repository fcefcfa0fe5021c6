/** The three queue handlers. Lambda and the pollers call the same ones. */
import type * as z from "zod";
import { ClaimHint, RecoveryHint, WakeHint } from "../model/messages.js";
import { WakeRequest } from "../model/wake.js";
import { batchHandler } from "./batch.js";
import type { Plane } from "./plane.js";
import { maxReceiveCount, type QueueHandler } from "./queue.js";
import { recoverItem } from "./recovery.js";
import { claimRun } from "./runs/claim.js";
import { acceptWake } from "./wakes/accept.js";
import { resolveWake } from "./wakes/resolve.js";

/** A waiting run's message is replaced while it still has deliveries to spare for faults. */
const wornAtReceiveCount = maxReceiveCount - 3;

export function createWakeHandler(plane: Plane): QueueHandler {
  return batchHandler<z.infer<typeof WakeHint> | WakeRequest>(plane, {
    queue: "wake",
    schemaFor: (body) => (body instanceof Object && "wakeId" in body ? WakeHint : WakeRequest),
    async handle(message, { messageId, count }) {
      if ("wakeId" in message) await resolveWake(plane, message.wakeId, count);
      else await acceptWake(plane, message, { byPerson: false, messageId });
      return { as: "done" };
    },
    // A producer's wake is keyed by its message's id, so it has to stay the same message.
    retryHint: (message) => ("wakeId" in message ? message : undefined),
  });
}

export function createClaimHandler(plane: Plane): QueueHandler {
  return batchHandler(plane, {
    queue: "claim",
    schemaFor: () => ClaimHint,
    async handle({ runId, replaces }, { messageId, count }) {
      const until = await claimRun(plane, runId, {
        messageId,
        replaces,
        worn: count >= wornAtReceiveCount,
      });
      return until === undefined ? { as: "done" } : { as: "hidden", until };
    },
    // On its first delivery a stand-in has not taken over yet, so the run knows it by the old id.
    retryHint: ({ runId, replaces }, { messageId, count }) => ({
      runId,
      replaces: (count === 1 && replaces) || messageId,
    }),
  });
}

export function createRecoveryHandler(plane: Plane): QueueHandler {
  return batchHandler(plane, {
    queue: "recovery",
    schemaFor: () => RecoveryHint,
    async handle(key) {
      if (await recoverItem(plane, key)) return { as: "done" };
      return { as: "invalid", reason: `Nothing with the key ${key.pk} is ever due.` };
    },
    retryHint: (key) => key,
  });
}
