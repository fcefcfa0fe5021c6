import { decideFolder, type FolderFacts, mainHolderOf } from "../../../rules/folder-sharing.js";
import { folderIdOf, policyOf } from "../../../rules/placement.js";
import { waitQueues } from "../../../rules/wait-queues.js";
import { kinds } from "../../store/kinds.js";
import type { RunCandidate, WaitCheck } from "../check.js";
import { loadPlacement, runsConfined } from "../placement.js";

export const folderIsFree: WaitCheck<RunCandidate, FolderFacts | undefined> = {
  reason: "workspace_busy",
  async load(tx, candidate) {
    const placement = await loadPlacement(tx, candidate);
    if (!placement) return undefined;
    const usesWorktree = placement.kind === "worktree" && placement.targetId === undefined;
    const [folder, head, worktree] = await Promise.all([
      tx.peek(kinds.folder, folderIdOf(placement)),
      tx.head(waitQueues.folder(folderIdOf(placement))),
      usesWorktree ? tx.peek(kinds.worktree, placement.workspaceId) : undefined,
    ]);
    return {
      placement,
      policy: placement.exclusive ? "exclusive" : policyOf(candidate.config, candidate.issue),
      confined: runsConfined(candidate),
      holders: folder?.holders ?? [],
      head,
      reservedBy: folder?.reservedBy,
      beingRemoved: worktree?.state === "removing",
    };
  },
  decide: ({ run }, facts) => facts && decideFolder(run, facts),
  holder: (_, facts) => ({ runId: mainHolderOf(facts?.holders ?? [])?.runId ?? facts?.reservedBy }),
  waitsFor: (folderId, run) => `the folder ${run.place?.path ?? folderId}`,
  explain: (_, { run }) => ({ message: `${run.place?.path} is in use.` }),
};
