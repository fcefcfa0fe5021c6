import { pick } from "../../model/fields.js";
import { isMerge, type PodView, RunView } from "../../model/run.js";
import type { Run } from "../../model/stored/run.js";
import { branchOfTarget } from "../../rules/delivery.js";
import { isForReview } from "../../rules/merged-wakes.js";
import { nameInQueue } from "../../rules/wait-queues.js";
import { waitCheckOf } from "../admission/admit.js";
import { iso, isoOrNull } from "../replies/views.js";

export function podOf({ claim, holdOff, deferral }: Run): PodView | undefined {
  return deferral?.reason === "pod_unavailable" ? holdOff?.pod : claim?.pod;
}

function kindOf(run: Run): RunView["kind"] {
  if (run.takeover) return "takeover";
  return isMerge(run) ? "merge" : isForReview(run.demand) ? "review" : "agent";
}

export function runView(run: Run): RunView {
  const { deferral, place, takeover } = run;
  const executionWorkspaceId = place?.workspaceId ?? null;
  return pick(RunView, {
    ...run,
    kind: kindOf(run),
    takeover: takeover && { person: takeover.person, host: takeover.host, agent: takeover.agent },
    checkOnly: run.claim?.merge?.checkOnly,
    mergeTarget: branchOfTarget(place?.targetId),
    account: run.account || null,
    model: run.model ?? null,
    failsOver: run.failsOver ?? false,
    wakeReason: run.demand.reasons[0],
    wakeCount: run.demand.count,
    deferral: deferral && {
      reason: deferral.reason,
      waitingFor: deferral.waitingFor,
      summary: waitCheckOf(run)?.waitsFor(nameInQueue(deferral.waitingFor), run),
      holderRunId: deferral.holderRunId,
      executionWorkspaceId,
      since: iso(deferral.since),
      nextCheckAt: iso(deferral.nextCheckAt),
    },
    executionWorkspaceId,
    volume: place?.volume ?? null,
    cwd: place && !isMerge(run) ? place.path : null,
    pod: podOf(run),
    stopRequested: run.stop,
    events: run.events.map(([at, status, reason]) => ({ at: iso(at), status, reason })),
    createdAt: iso(run.createdAt),
    claimedAt: isoOrNull(run.claim?.at),
    startedAt: isoOrNull(run.start?.at),
    finishedAt: isoOrNull(run.finishedAt),
  });
}
