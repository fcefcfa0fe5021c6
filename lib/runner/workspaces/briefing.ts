/** Reads the facts about a worktree that its agent's prompt states. */
import type { RunSpec } from "../../model/protocol.js";
import type { WorktreeBriefing } from "../adapters/adapter.js";
import { inspectBranch } from "../git/inspection.js";
import { openRemote } from "../git/remote.js";
import { historyOf, resolveTarget } from "../git/target.js";
import type { Env } from "../machine/programs.js";
import { type IssueWorktree, readPosition } from "./issue-worktree.js";

/** `env` has the variables with which git reaches the remote. */
export async function readBriefing(
  worktree: IssueWorktree,
  { workspace, role, wakeReason, wakeReasons, unmergedBlockers = [] }: RunSpec,
  env: Env,
): Promise<WorktreeBriefing> {
  const { repository, branch, base } = worktree;
  // The agent may have no network, and a conflict on a pull request is with the remote's tip.
  if ([wakeReason, ...wakeReasons].includes("merge_conflict") && workspace.mergesInto !== "local") {
    const remote = await openRemote(repository, workspace.strategy.baseRef, env);
    await remote?.fetchBranch(workspace.parentBranch ?? base);
  }
  const target = await resolveTarget(repository, workspace, base);
  const missingBlockers = [];
  for (const blocker of unmergedBlockers) {
    const isContained = await historyOf(repository).isAncestor(
      blocker.head,
      `refs/heads/${branch}`,
    );
    if (!isContained) missingBlockers.push(blocker);
  }
  const reviewed = role === "reviewer" ? await inspectBranch(repository, branch, target) : null;
  return {
    ...(await readPosition(worktree)),
    target: target.branch,
    missingBlockers,
    change: reviewed?.change,
  };
}
