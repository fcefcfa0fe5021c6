import { decideFolder, type FolderFacts, mainHolderOf } from "../../../rules/folder-sharing.js";
import type { RunCandidate, WaitCheck } from "../check.js";
import { loadFolderFacts } from "../folders.js";
import { loadPlacement } from "../placement.js";

export const folderIsFree: WaitCheck<RunCandidate, FolderFacts | undefined> = {
  reason: "workspace_busy",
  async load(tx, candidate) {
    const placement = await loadPlacement(tx, candidate);
    return placement && loadFolderFacts(tx, candidate, placement);
  },
  decide: ({ run }, facts) => facts && decideFolder(run, facts),
  holder: (_, facts) => ({ runId: mainHolderOf(facts?.holders ?? [])?.runId ?? facts?.reservedBy }),
  waitsFor: (folderId, run) => `the folder ${run.place?.path ?? folderId}`,
  explain: (_, { run }) => ({
    message: `${run.place?.path} is in use${run.place?.otherFolders ? " on every host" : ""}.`,
  }),
};
