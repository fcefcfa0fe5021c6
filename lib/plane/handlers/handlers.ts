import { ClaimMessage, RecoveryMessage, WakeMessage } from "../../model/messages.js";
import { WakeRequest } from "../../model/wake.js";
import type { Plane } from "../ports/plane.js";
import { maxReceiveCount, type QueueHandler } from "../ports/queue.js";
import { claimRun } from "../runs/claim.js";
import { acceptWake } from "../wakes/accept.js";
import { resolveWake } from "../wakes/resolve.js";
import { batchHandler } from "./batch.js";
import { recoverItem } from "./recovery.js";

/** A waiting run's message is replaced while it still has deliveries to spare for faults. */
const replaceAtReceiveCount = maxReceiveCount - 3;

export function createWakeHandler(plane: Plane): QueueHandler {
  return batchHandler<WakeMessage | WakeRequest>(plane, {
    queue: "wake",
    schemaFor: (body) => (body instanceof Object && "wakeId" in body ? WakeMessage : WakeRequest),
    async handle(message, { messageId, count }) {
      if ("wakeId" in message) await resolveWake(plane, message, count);
      else await acceptWake(plane, message, { byPerson: false, messageId });
      return { as: "done" };
    },
    // A producer's wake is keyed by its message's id, so it has to stay the same message.
    retryMessage: (message) => ("wakeId" in message ? message : undefined),
  });
}

export function createClaimHandler(plane: Plane): QueueHandler {
  return batchHandler(plane, {
    queue: "claim",
    schemaFor: () => ClaimMessage,
    async handle(message, { messageId, count }) {
      // A retry message that comes back gets a whole admission, whatever it was first sent for.
      const isHandOff = message.isHandOff && count === 1;
      const isNearReceiveLimit = count >= replaceAtReceiveCount;
      const delivery = { messageId, replaces: message.replaces, isNearReceiveLimit };
      const until = await claimRun(plane, { ...message, isHandOff }, delivery);
      return until === undefined ? { as: "done" } : { as: "hidden", until };
    },
    // On its first delivery a replacement has not taken over yet, so the run still has the old id.
    retryMessage: ({ runId, replaces }, { messageId, count }) => ({
      runId,
      replaces: (count === 1 && replaces) || messageId,
    }),
  });
}

export function createRecoveryHandler(plane: Plane): QueueHandler {
  return batchHandler(plane, {
    queue: "recovery",
    schemaFor: () => RecoveryMessage,
    async handle(key) {
      if (await recoverItem(plane, key)) return { as: "done" };
      return { as: "invalid", reason: `Nothing with the key ${key.pk} is ever due.` };
    },
    retryMessage: (key) => key,
  });
}
