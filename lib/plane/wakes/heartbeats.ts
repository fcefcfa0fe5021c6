/** Agents' timers. A timer's wake is unscoped, so with an empty inbox nothing starts. */
import type { Config } from "../../model/config.js";
import { toMs } from "../../model/duration.js";
import { lookUp } from "../../model/fields.js";
import { addWake } from "../outbox/outbox.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";

function periodOf(config: Config, agent: string): number | undefined {
  const heartbeat = lookUp(config.agents, agent)?.heartbeat;
  return heartbeat === undefined ? undefined : toMs(heartbeat);
}

/** Starts an agent's timer, unless it is running at the configured period. */
export async function setHeartbeat(tx: Transaction, config: Config, agent: string): Promise<void> {
  const everyMs = periodOf(config, agent);
  if (everyMs === undefined) return;
  // An unchanged timer is rewritten, to conflict with a deletion under the previous config.
  const timer = await tx.get(kinds.heartbeat, agent);
  if (timer?.everyMs === everyMs) tx.put(kinds.heartbeat, timer);
  else tx.schedule(kinds.heartbeat, { id: agent, everyMs, dueAt: tx.now + everyMs });
}

export async function heartbeatDue(
  tx: Transaction,
  { id: agent }: { readonly id: string },
): Promise<void> {
  const everyMs = periodOf((await loadCurrent(tx)).config, agent);
  if (everyMs === undefined) return tx.delete(kinds.heartbeat, agent);
  addWake(tx, { agent, issueId: null, wakeReason: "heartbeat_timer" });
  tx.schedule(kinds.heartbeat, { id: agent, everyMs, dueAt: tx.now + everyMs });
}
