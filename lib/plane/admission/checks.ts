/** Admission, as a table. The first check that objects decides. */
import type { Check, RunCandidate } from "./check.js";
import { accountIsOpen } from "./checks/account.js";
import { blockersAreClosed } from "./checks/blockers.js";
import { budgetIsLeft } from "./checks/budget.js";
import { eligibility } from "./checks/eligibility.js";
import { folderIsFree } from "./checks/folder.js";
import { notOnHold } from "./checks/hold.js";
import { issueIsFree } from "./checks/issue.js";
import { notPaused } from "./checks/pause.js";
import { retryIsDue } from "./checks/retry-delay.js";
import { runnerIsOnline } from "./checks/runner.js";
import { agentHasRoom, environmentHasRoom } from "./checks/slots.js";

/** These need no run and no runner, so wakes and the inbox apply them too. */
export const prechecks: readonly Check[] = [
  ...eligibility,
  notPaused,
  notOnHold,
  budgetIsLeft,
  blockersAreClosed,
];

/** These are loaded only for a run that has passed the prechecks. */
export const resourceChecks: readonly Check<RunCandidate>[] = [
  accountIsOpen,
  retryIsDue,
  runnerIsOnline,
  issueIsFree,
  folderIsFree,
  agentHasRoom,
  environmentHasRoom,
];
