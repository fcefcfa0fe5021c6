/** Enforces `maxConcurrentRuns`. A live run holds a numbered agent slot and environment slot. */

import { minuteMs } from "../../../model/duration.js";
import { lookUp } from "../../../model/fields.js";
import type { Placement } from "../../../model/stored/run.js";
import { waitIn } from "../../../rules/decisions.js";
import { folderIdOf } from "../../../rules/placement.js";
import { isAhead, waitQueues } from "../../../rules/wait-queues.js";
import { loadTakenSlots } from "../../store/environments.js";
import type { Transaction } from "../../store/transaction.js";
import type { RunCandidate, WaitCheck } from "../check.js";
import { loadPlacement } from "../placement.js";

/**
 * After this long, a run that has found its folder busy keeps its place in the folder's queue while
 * it waits for a slot. This prevents starvation.
 */
const keepPlaceAfterMs = 10 * minuteMs;

type Owner = "agent" | "environment";

interface Slots {
  /** The numbers that the run may take. */
  readonly free: readonly number[];
  readonly firstHolder: string | undefined;
}

export async function loadSlots(
  tx: Transaction,
  candidate: RunCandidate,
  owner: Owner,
): Promise<Slots> {
  const queue = waitQueues[owner](candidate[owner]);
  const [taken, head] = await Promise.all([loadTakenSlots(tx, queue), tx.head(queue)]);
  const owners: Record<string, { maxConcurrentRuns: number }> = candidate.config[`${owner}s`];
  const settings = lookUp(owners, candidate[owner]);
  const limit = isAhead(head, candidate.run) ? 0 : (settings?.maxConcurrentRuns ?? 0);
  const used = new Set(taken.map((slot) => slot.number));
  // Only as many numbers are free as there is room for. If a lowered limit leaves higher numbers
  // taken, concurrent claims then collide on a number and cannot overshoot the limit.
  const free = Array.from({ length: limit }, (_, number) => number)
    .filter((number) => !used.has(number))
    .slice(0, Math.max(0, limit - used.size));
  return { free, firstHolder: taken[0]?.runId };
}

function hasRoom(owner: Owner): WaitCheck<RunCandidate, [Slots, Placement | undefined]> {
  return {
    reason: `${owner}_at_capacity`,
    load: (tx, candidate) =>
      Promise.all([loadSlots(tx, candidate, owner), loadPlacement(tx, candidate)]),
    decide(candidate, [{ free }, placement]) {
      if (free.length > 0) return undefined;
      const { deferral } = candidate.run;
      const queue = waitQueues[owner](candidate[owner]);
      const keepsPlace = deferral?.lostFolder && candidate.now - deferral.since >= keepPlaceAfterMs;
      return keepsPlace && placement
        ? waitIn(queue, waitQueues.folder(folderIdOf(placement)))
        : waitIn(queue);
    },
    holder: (_, [{ firstHolder }]) => ({ runId: firstHolder }),
    waitsFor: (name) => `a free slot of ${owner} ${name}`,
    explain: (name) => ({ message: `${owner} ${name} is at its maxConcurrentRuns.` }),
  };
}

export const agentHasRoom = hasRoom("agent");
export const environmentHasRoom = hasRoom("environment");
