/** Who has a thing now. A deferral names only who had it at the run's last check. */
import { limits } from "../../model/limits.js";
import type { Run } from "../../model/stored/run.js";
import { folderIdOf } from "../../rules/placement.js";
import { waitQueues } from "../../rules/wait-queues.js";
import type { Table } from "../ports/table.js";
import { kinds } from "../store/kinds.js";
import { read, readPartition, type Unreadable } from "../store/read.js";

export async function readLiveRunIds(
  table: Table,
  environment: string,
  unreadable: Unreadable,
): Promise<string[]> {
  const slots = await readPartition(
    table,
    kinds.slot,
    waitQueues.environment(environment),
    {
      limit: limits.concurrentRuns,
    },
    unreadable,
  );
  return slots.map((slot) => slot.runId);
}

/** The run that holds what a deferred run waits for, if one does. */
export async function holderOf(
  table: Table,
  { deferral, issueId, place, account }: Run,
): Promise<string | undefined> {
  switch (deferral?.reason) {
    case "issue_busy":
      return (await read(table, kinds.issue, issueId ?? ""))?.live?.runId;
    case "workspace_busy": {
      const holders =
        (place && (await read(table, kinds.folder, folderIdOf(place))))?.holders ?? [];
      return (holders.find((holder) => !holder.stale) ?? holders[0])?.runId;
    }
    case "agent_at_capacity":
    case "environment_at_capacity":
      return (await readPartition(table, kinds.slot, deferral.waitingFor, { limit: 1 }))[0]?.runId;
    case "provider_capacity":
      return (await read(table, kinds.gate, account ?? ""))?.probeRunId ?? undefined;
    default:
      return undefined;
  }
}
