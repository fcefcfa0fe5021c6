/** Stores what a run found on its issue's branch. */
import type { Inspection, Verification } from "../../model/change.js";
import { toMs } from "../../model/duration.js";
import { pick } from "../../model/fields.js";
import { Change } from "../../model/stored/change.js";
import type { Issue } from "../../model/stored/issue.js";
import { agentOf, type ClaimedRun } from "../../model/stored/run.js";
import { isTestOrBuildFile } from "../../rules/test-files.js";
import { firstThatFit } from "../replies/size.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";

/** With the other two lists at their longest, this keeps the record within an item's size. */
const fileListBytes = 200 * 1024;

async function loadExpiry(tx: Transaction): Promise<number> {
  return tx.now + toMs((await loadCurrent(tx)).config.settings.logRetention);
}

/** The caller saves the issue. */
export async function recordChange(
  tx: Transaction,
  issue: Issue,
  run: ClaimedRun,
  inspection: Inspection | undefined,
): Promise<Issue> {
  const { change: before } = issue;
  if (!inspection) {
    const mayHaveCommitted =
      before && run.start && !run.claim.merge && run.place.kind === "worktree";
    return mayHaveCommitted ? { ...issue, change: { ...before, outdated: true } } : issue;
  }
  const { volume } = run.place;
  // A guest on another volume has only a copy of the branch, which may lack its latest commits.
  if (before && run.claim.mentioned && !run.takeover && before.volume !== volume) {
    return inspection.head === before.head
      ? issue
      : { ...issue, change: { ...before, outdated: true } };
  }
  const { files, commits, uncommittedFiles } = inspection;
  if (commits.length + uncommittedFiles.length > 0) {
    const lists = { files: firstThatFit(files, fileListBytes), commits, uncommittedFiles };
    tx.overwrite(kinds.changeLists, { id: run.id, ...lists, expiresAt: await loadExpiry(tx) });
  }
  const own = { agent: run.claim.merge?.agent ?? agentOf(run), environment: run.environment };
  const { agent, environment } = run.claim.mentioned ? (before ?? own) : own;
  const testFilesChanged = files.filter(({ path }) => isTestOrBuildFile(path)).length;
  const measured = { runId: run.id, measuredAt: tx.now, outdated: false };
  return {
    ...issue,
    change: pick(Change, {
      ...inspection,
      ...measured,
      agent,
      environment,
      volume,
      testFilesChanged,
    }),
  };
}

export async function recordVerification(
  tx: Transaction,
  issue: Issue,
  run: ClaimedRun,
  verification: Verification,
): Promise<void> {
  const stamp = { id: issue.id, runId: run.id, at: tx.now, expiresAt: await loadExpiry(tx) };
  tx.overwrite(kinds.verification, { ...verification, ...stamp });
}
