/** Finds the volumes that have the files of a run's issue. */
import { isMerge } from "../../model/run.js";
import type { Home, Issue } from "../../model/stored/issue.js";
import type { Worktree } from "../../model/stored/resources.js";
import { isForReview } from "../../rules/merged-wakes.js";
import { folderIdOf } from "../../rules/placement.js";
import { formatWorkspaceId, type WorkspaceRef } from "../../rules/workspace-binding.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import type { RunCandidate } from "./check.js";

interface Workspace {
  readonly workspace: WorkspaceRef;
  /** The run's issue and then its ancestors. */
  readonly lineage: readonly Issue[];
  readonly worktree: Worktree | undefined;
  readonly parentWorktree: Worktree | undefined;
}

/**
 * A merge or a review needs the volume that has the commits. A reviewer in another environment may
 * never have that volume, and then gets the pushed branch.
 */
export function requiredVolumeOf({ run, issue, environment }: RunCandidate): string | undefined {
  const isReviewHere = isForReview(run.demand) && issue?.change?.environment === environment;
  return isMerge(run) || isReviewHere ? issue?.change?.volume : undefined;
}

/** Returns the best home first. There is none for new work. */
export async function loadHomes(
  tx: Transaction,
  { issue, demand }: RunCandidate,
  { workspace, lineage, worktree, parentWorktree }: Workspace,
): Promise<Home[]> {
  if (workspace.type !== "worktree") {
    // A child that reuses its parent's folder means the one that has the parent's edits.
    const reuses = ({ workspaceId }: Issue): boolean =>
      issue?.preference === "reuse_existing" && workspaceId === formatWorkspaceId(workspace);
    return lineage
      .filter((each) => each === issue || reuses(each))
      .flatMap(({ live, home }) => live?.home ?? home ?? []);
  }
  const change = issue?.change ? [issue.change] : [];
  if (worktree && (await loadIsMade(tx, worktree)))
    return isForReview(demand) ? [...change, worktree] : [worktree, ...change];
  // A new worktree starts from its parent's branch, which may be on one volume only.
  const hasBase = parentWorktree?.project === workspace.project;
  return hasBase && (await loadIsMade(tx, parentWorktree)) ? [parentWorktree] : [];
}

/** A planned worktree is being made only while a run holds its folder. */
async function loadIsMade(tx: Transaction, worktree: Worktree): Promise<boolean> {
  const id = folderIdOf(worktree);
  if (worktree.state !== "planned" || (await tx.peek(kinds.folder, id))) return true;
  // The commit checks that it is still free, or two hosts could each make the worktree.
  await tx.get(kinds.folder, id);
  return false;
}
