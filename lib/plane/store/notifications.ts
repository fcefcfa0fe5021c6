/** Tells runners to sync now. A notification is only a hint, since runners also poll. */
import type { Config } from "../../model/config.js";
import { errorFields } from "../../model/log.js";
import type { SignedRequest } from "../../model/protocol.js";
import type { Plane } from "../ports/plane.js";
import { queueLimits } from "../ports/queue.js";
import { loadRunnerRows } from "./environments.js";
import { loadCurrent } from "./installation.js";
import { type RunnerRow, readRows, rows } from "./rows.js";
import type { Transaction } from "./transaction.js";

/** The config's first environments each have the queue at their own position in the pool. */
export function notificationQueueOf(
  { notificationQueues }: Plane,
  config: Config,
  environment: string,
): number | undefined {
  const index = Object.keys(config.environments).indexOf(environment);
  return index >= 0 && index < (notificationQueues?.count ?? 0) ? index : undefined;
}

/** More runners than this would all sync for every run, so they poll instead. */
const maxNotified = queueLimits.batchSize;

/**
 * Work is for one volume, and SQS picks the runner that gets a message. So runners on several
 * volumes need a copy each.
 */
function copiesFor(runners: readonly RunnerRow[]): number {
  if (runners.length > maxNotified) return 0;
  return new Set(runners.map(({ site }) => site.volume)).size > 1 ? runners.length : 1;
}

/** Whether the environment has too many runners to notify. It reads only enough of them to tell. */
export async function readIsCrowded({ table }: Plane, environment: string): Promise<boolean> {
  const runners = await readRows(table, rows.runner, environment, { limit: maxNotified + 1 });
  return runners.length > maxNotified;
}

/** A failure must not fail the sync, which renews a lease. */
export async function signReceive(plane: Plane, queue: number): Promise<SignedRequest | undefined> {
  return plane.notificationQueues?.signReceive(queue).catch((error: unknown) => {
    plane.log.warn("A request could not be signed, so a runner polls", errorFields(error));
    return undefined;
  });
}

export function notifyRunners(tx: Transaction, environment: string): void {
  const { plane } = tx;
  tx.afterCommit.run(async () => {
    plane.notifyRunners(environment);
    if (!plane.notificationQueues) return;
    const index = notificationQueueOf(plane, (await loadCurrent(tx)).config, environment);
    if (index === undefined) return;
    const copies = copiesFor(await loadRunnerRows(tx, environment));
    if (copies > 0) await plane.notificationQueues.send(index, copies);
  });
}
