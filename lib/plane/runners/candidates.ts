/** A merge records its candidate before it moves the target, so that no move goes unnoticed. */
import { MergeCandidate } from "../../model/change.js";
import { pick } from "../../model/fields.js";
import type { CandidateReply, CandidateRequest } from "../../model/protocol.js";
import type { StartedRun } from "../../model/stored/run.js";
import { withDelivery } from "../../rules/delivery.js";
import { folderIdOf } from "../../rules/placement.js";
import type { Plane } from "../ports/plane.js";
import { leaveFolder } from "../runs/locks.js";
import { lateMoveChecks } from "../runs/stages.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { loadOwnRun } from "./finish.js";
import type { Serves } from "./leases.js";

/** Far more than can be waiting to land at once. */
const maxCandidates = 12;

export function recordCandidate(
  plane: Plane,
  serves: Serves,
  runId: string,
  request: CandidateRequest,
): Promise<CandidateReply["outcome"]> {
  return step(plane, async (tx) => {
    const own = await loadOwnRun(tx, serves, runId, request, (_, { issueId }) =>
      tx.prefetch(kinds.issue, issueId),
    );
    const { run, isLive } = own ?? {};
    const issue = await tx.get(kinds.issue, run?.issueId);
    const { request: wanted, candidates = [] } = issue?.delivery ?? {};
    const pinned = run?.claim.merge;
    if (!run || !isLive || run.stop !== null || !issue || !wanted || pinned?.checkOnly !== false)
      return "refused";
    if ((pinned.head ?? request.head) !== request.head) return "refused";
    if (request.folder !== null && !(await reserveFolder(tx, run, request.folder))) return "busy";

    const candidate = { ...pick(MergeCandidate, request), runId };
    const others = candidates.filter(({ commit }) => commit !== candidate.commit);
    const recorded = {
      candidates: [...others, candidate].slice(-maxCandidates),
      checksLeft: lateMoveChecks,
    };
    tx.put(kinds.issue, withDelivery(issue, recorded));
    return "recorded";
  });
}

/** Keeps further runs out of the folder until the merge ends. Returns whether the others have left. */
async function reserveFolder(tx: Transaction, run: StartedRun, path: string): Promise<boolean> {
  const id = folderIdOf({ volume: run.place.volume, path });
  const { reservedFolder } = run.claim;
  const folder = (await tx.get(kinds.folder, id)) ?? { id, holders: [] };
  if (folder.reservedBy !== undefined)
    return folder.reservedBy === run.id && folder.holders.length === 0;
  if (reservedFolder)
    leaveFolder(tx, run, reservedFolder, await tx.get(kinds.folder, reservedFolder));
  tx.put(kinds.folder, { ...folder, reservedBy: run.id });
  tx.put(kinds.run, { ...run, claim: { ...run.claim, reservedFolder: id } });
  return folder.holders.length === 0;
}
