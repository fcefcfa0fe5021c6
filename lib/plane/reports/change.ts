import type { ChangeDetailView, ChangeView } from "../../model/change.js";
import { mergeAgent } from "../../model/run.js";
import type { Issue } from "../../model/stored/issue.js";
import { isTestOrBuildFile } from "../../rules/test-files.js";
import { iso } from "../replies/views.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { countAhead } from "./why.js";

export async function loadChangeDetail(
  tx: Transaction,
  issue: Issue,
  change: ChangeView,
): Promise<ChangeDetailView> {
  const [lists, stored, merge] = await Promise.all([
    tx.peek(kinds.changeLists, change.runId),
    tx.peek(kinds.verification, issue.id),
    tx.peek(kinds.run, issue.pending[mergeAgent]),
  ]);
  const ahead = merge?.deferral?.reason === "merge_busy" ? await countAhead(tx, merge) : undefined;
  const { files = [], commits = [], uncommittedFiles = [] } = lists ?? {};
  return {
    ...change,
    files: files.map((file) => ({ ...file, isTestOrBuild: isTestOrBuildFile(file.path) })),
    commits,
    uncommittedFiles,
    verification: stored
      ? {
          passed: stored.passed,
          head: stored.head,
          output: stored.output,
          runId: stored.runId,
          at: iso(stored.at),
        }
      : null,
    placeInMergeQueue: ahead === undefined ? null : ahead + 1,
  };
}
