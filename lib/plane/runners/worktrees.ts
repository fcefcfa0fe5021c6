/** Decides when a worktree is removed. A runner task does the removal. */

import { hourMs } from "../../model/duration.js";
import type { Worktree } from "../../model/stored/resources.js";
import { folderIdOf } from "../../rules/placement.js";
import { addRunnerTask } from "../outbox/outbox.js";
import type { Plane } from "../ports/plane.js";
import { RequestError } from "../replies/request-error.js";
import { kinds } from "../store/kinds.js";
import { readRows, rows } from "../store/rows.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";

/** The delay before a failed removal is tried again. */
export const removalRetryMs = hourMs;

export async function loadOpenUser(
  tx: Transaction,
  worktree: Worktree,
): Promise<string | undefined> {
  const [user] = await readRows(tx.plane.table, rows.worktreeUser, worktree.id, { limit: 1 });
  return user?.issueId;
}

export async function loadIsHeld(tx: Transaction, worktree: Worktree): Promise<boolean> {
  return (await tx.get(kinds.folder, folderIdOf(worktree))) !== undefined;
}

/**
 * Adds a teardown task, unless an open issue uses the worktree. Closing that restarts the timer.
 */
export async function worktreeDue(tx: Transaction, worktree: Worktree): Promise<Worktree> {
  const { id: target, environment, volume, state } = worktree;
  if (state !== "removed" && !(await loadOpenUser(tx, worktree))) {
    await addRunnerTask(tx, { kind: "teardown", target, environment, volume, dueAt: null });
  }
  return tx.put(kinds.worktree, { ...worktree, dueAt: null });
}

export function pruneWorktree(plane: Plane, id: string): Promise<Worktree> {
  const inUse = (message: string): Error =>
    new RequestError("conflict", "workspace_in_use", message);
  return step(plane, async (tx) => {
    const worktree = await tx.get(kinds.worktree, id);
    if (!worktree) {
      const message = `There is no worktree "${id}". \`wakelock workspace list\` shows them.`;
      throw new RequestError("not_found", "workspace_not_found", message);
    }
    const userId = await loadOpenUser(tx, worktree);
    if (userId !== undefined) {
      const name = (await tx.peek(kinds.issue, userId))?.identifier ?? userId;
      throw inUse(`${name} is open and uses ${worktree.path}. Close it first.`);
    }
    if (await loadIsHeld(tx, worktree))
      throw inUse(`A run holds ${worktree.path}. Wait for it to end.`);
    return worktreeDue(tx, { ...worktree, problem: null });
  });
}
