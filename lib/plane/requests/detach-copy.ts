import { withDelivery } from "../../rules/delivery.js";
import type { Plane } from "../ports/plane.js";
import { runDue } from "../results/overdue.js";
import { releaseLease } from "../runners/leases.js";
import { dueShards, type Kind, type Stored } from "../store/kind.js";
import { kinds } from "../store/kinds.js";
import { lists } from "../store/lists.js";
import { readEach } from "../store/read.js";
import { step } from "../store/step.js";
import { skipWake } from "../wakes/outcome.js";
import { cancelRun } from "./cancel-run.js";

/** This is more than a local instance has due at once. */
const maxDue = 100_000;

/**
 * Detaches a copied store from its source, before anything polls it. It ends the source's runs,
 * wakes, leases, tokens and standing merge requests. It forgets the source's worktrees, so that they
 * cannot be used or removed.
 */
export async function detachCopy(plane: Plane): Promise<void> {
  const { table } = plane;
  for await (const { id } of readEach(table, kinds.run, lists.activeRuns)) {
    await cancelRun(plane, id);
    await step(plane, async (tx) => {
      const run = await tx.get(kinds.run, id);
      if (run?.status === "claimed") await runDue(tx, run);
    });
  }
  for await (const { id } of readEach(table, kinds.lease, lists.leases))
    await releaseLease(plane, null, id);
  for await (const { id } of readEach(table, kinds.token, lists.tokens))
    await remove(plane, kinds.token, id);
  for await (const { id } of readEach(table, kinds.worktree, lists.worktrees))
    await remove(plane, kinds.worktree, id);
  for await (const { id, delivery } of readEach(table, kinds.issue, lists.issues))
    if (delivery?.auto) await forgetAutoMerge(plane, id);
  await dropOutbox(plane);
}

function forgetAutoMerge(plane: Plane, id: string): Promise<void> {
  return step(plane, async (tx) => {
    const issue = await tx.get(kinds.issue, id);
    if (issue) tx.put(kinds.issue, withDelivery(issue, { auto: undefined }));
  });
}

function remove<T extends Stored>(plane: Plane, kind: Kind<T>, id: string): Promise<void> {
  return step(plane, async (tx) => {
    if (await tx.get(kind, id)) tx.delete(kind, id);
  });
}

async function dropOutbox(plane: Plane): Promise<void> {
  for (let shard = 0; shard < dueShards; shard++) {
    const due = await plane.table.due({ shard, until: Number.MAX_SAFE_INTEGER, limit: maxDue });
    for (const { pk } of due) {
      const [name, id = ""] = pk.split("#");
      if (name === kinds.outboxJob.name) await remove(plane, kinds.outboxJob, id);
      if (name !== kinds.wake.name) continue;
      await step(plane, async (tx) => {
        const wake = await tx.get(kinds.wake, id);
        if (wake?.outcome === "pending") skipWake(tx, wake, "heartbeat.worktree_execution_cutoff");
      });
    }
  }
}
