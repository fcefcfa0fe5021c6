/** Admission, as a table. The first check that objects decides. */
import { isMerge, isTakeover } from "../../model/run.js";
import type { Candidate, Check, RunCandidate } from "./check.js";
import { accountIsOpen } from "./checks/account.js";
import { blockersAreClosed } from "./checks/blockers.js";
import { budgetIsLeft } from "./checks/budget.js";
import { runnerIsCapable } from "./checks/capabilities.js";
import { conflictHasItsTurn } from "./checks/conflict.js";
import { eligibility } from "./checks/eligibility.js";
import { folderIsFree } from "./checks/folder.js";
import { notOnHold } from "./checks/hold.js";
import { issueIsFree } from "./checks/issue.js";
import { issueIsFinished, mergeIsWanted, targetIsFree } from "./checks/merge.js";
import { notPaused } from "./checks/pause.js";
import { nextPodIsDue } from "./checks/pod.js";
import { retryIsDue } from "./checks/retry-delay.js";
import { runnerIsOnline } from "./checks/runner.js";
import { agentHasRoom, environmentHasRoom } from "./checks/slots.js";
import { issueIsFreeToTake } from "./checks/takeover.js";

export interface CheckTable {
  /** These need no run and no runner. Wakes and the inbox apply an agent's too. */
  readonly prechecks: readonly Check[];
  /** These are loaded only for a run that has passed the prechecks. */
  readonly resourceChecks: readonly Check<RunCandidate>[];
}

export const agentChecks: CheckTable = {
  prechecks: [...eligibility, notPaused, notOnHold, budgetIsLeft, blockersAreClosed],
  resourceChecks: [
    conflictHasItsTurn,
    accountIsOpen,
    nextPodIsDue,
    retryIsDue,
    runnerIsCapable,
    runnerIsOnline,
    issueIsFree,
    folderIsFree,
    agentHasRoom,
    environmentHasRoom,
  ],
};

/** A merge uses no account, budget or agent. */
export const mergeChecks: CheckTable = {
  prechecks: [mergeIsWanted, notPaused, notOnHold, blockersAreClosed, issueIsFinished],
  resourceChecks: [
    nextPodIsDue,
    retryIsDue,
    runnerIsCapable,
    runnerIsOnline,
    issueIsFree,
    targetIsFree,
    environmentHasRoom,
  ],
};

/** A run that only looks at the target changes nothing, so no pause, hold or blocker stops it. */
const lookChecks: CheckTable = { ...mergeChecks, prechecks: [mergeIsWanted] };

/** A person needs no runner, account or slot, and no pause, hold or status keeps them out. */
export const takeoverChecks: CheckTable = {
  prechecks: [],
  resourceChecks: [retryIsDue, issueIsFreeToTake, folderIsFree],
};

export function checksFor(candidate: Candidate): CheckTable {
  if (isTakeover(candidate)) return takeoverChecks;
  if (!isMerge(candidate)) return agentChecks;
  return candidate.issue?.delivery?.request ? mergeChecks : lookChecks;
}
