import type { Plane } from "../ports/plane.js";
import type { DueEntry } from "../ports/table.js";
import { lookAheadMs } from "../store/grace-periods.js";
import { dueShards } from "../store/kind.js";

const pageSize = 500;

/** The most pages that a sweep reads of each shard, earliest first. The next sweep goes on. */
const maxPages = 10;

/** Sends a recovery message for each item that is due now or soon, delayed until it is due. */
export async function sweep(plane: Plane): Promise<void> {
  const until = plane.now() + lookAheadMs(plane);
  const shards = Array.from({ length: dueShards }, (_, shard) => sweepShard(plane, shard, until));
  // One shard's failure must not leave the others unfinished when the function returns.
  const results = await Promise.allSettled(shards);
  for (const result of results) {
    if (result.status === "rejected") throw result.reason;
  }
}

async function sweepShard(plane: Plane, shard: number, until: number): Promise<void> {
  let after: DueEntry | undefined;
  for (let count = 0; count < maxPages; count++) {
    const entries = await plane.table.due({ shard, until, after, limit: pageSize });
    const now = plane.now();
    const messages = entries.map(({ pk, sk, at }) => ({
      body: JSON.stringify({ pk, sk }),
      delayMs: Math.max(0, at - now),
    }));
    if (messages.length > 0) await plane.queue.send("recovery", messages);
    if (entries.length < pageSize) return;
    after = entries.at(-1);
  }
}
