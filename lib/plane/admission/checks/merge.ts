/** The checks that only a merge passes through. */

import { isClosed } from "../../../model/issue.js";
import type { Issue } from "../../../model/stored/issue.js";
import { waitIn } from "../../../rules/decisions.js";
import { branchOfTarget, hasUnmergedCommits, whatMergeAwaits } from "../../../rules/delivery.js";
import type { FolderFacts } from "../../../rules/folder-sharing.js";
import { isSettled } from "../../../rules/issue-events.js";
import { waitQueues } from "../../../rules/wait-queues.js";
import { loadEachChild } from "../../issues/find.js";
import type { Candidate, DropCheck, RunCandidate, WaitCheck } from "../check.js";
import { folderIsFree } from "./folder.js";

export const mergeIsWanted: DropCheck = {
  reason: "merge_not_wanted",
  drops: ({ issue }) => !issue?.delivery?.request && !issue?.delivery?.checksLeft,
  message: "The branch has another head, or the issue was closed or sent back.",
  advise: ({ identifier }) => `no merge of ${identifier} is wanted.`,
};

/** It loads a child that the merge waits for, if it waits for one. */
export const issueIsFinished: WaitCheck<Candidate, Issue | undefined> = {
  reason: "merge_awaits_issue",
  async load(tx, { issue }) {
    if (!issue || whatMergeAwaits(issue) !== "children") return undefined;
    for await (const child of loadEachChild(tx, issue.id)) {
      if (!isSettled(child) || (!isClosed(child.status) && hasUnmergedCommits(child))) return child;
    }
    return undefined;
  },
  decide: ({ issue }) =>
    issue && whatMergeAwaits(issue) ? waitIn(waitQueues.beforeMerge(issue.id)) : undefined,
  holder: (_, child) => ({ issue: child }),
  waitsFor: () => "its assignee or its children to finish",
  explain: (_id, _candidate, child) => ({
    message: child
      ? `its merge comes after that of its child ${child.identifier}.`
      : "its merge comes after its assignee's next run.",
  }),
};

export const targetIsFree: WaitCheck<RunCandidate, FolderFacts | undefined> = {
  ...folderIsFree,
  reason: "merge_busy",
  waitsFor: (folderId) => `its turn to merge into ${branchOfTarget(folderId) ?? "its target"}`,
  explain: (_, { issue }) => ({
    message: `another merge has ${issue?.change?.target ?? "its target"}.`,
  }),
};
