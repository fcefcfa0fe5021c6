import { isClosed, type Notice } from "../../model/issue.js";
import type { Issue } from "../../model/stored/issue.js";
import { unattendedNotice } from "../../rules/notices.js";
import type { Transaction } from "../store/transaction.js";
import { system } from "./authors.js";
import { addNotice } from "./comments.js";
import { loadLatestRun } from "./find.js";
import { saveIssue } from "./save.js";

/**
 * Gives an issue the notice of an agent's failure. Only the assignee's failure blocks it. The
 * caller saves the issue.
 */
export async function addFailureNotice(
  tx: Transaction,
  issue: Issue,
  agent: string,
  notice: Notice,
): Promise<Issue> {
  const blocks = issue.assignee === agent && !isClosed(issue.status);
  return addNotice(tx, blocks ? { ...issue, status: "blocked" } : issue, notice);
}

/** Blocks an issue at its unattended limit. The notice names `runId`, or else the latest run. */
export async function blockUnattended(
  tx: Transaction,
  issue: Issue,
  runId?: string,
): Promise<void> {
  const notice = unattendedNotice(issue, runId ?? (await loadLatestRun(tx, issue))?.id ?? null);
  if (issue.status === "blocked" && issue.notice?.code === notice.code) return;
  await saveIssue(tx, issue, await addNotice(tx, { ...issue, status: "blocked" }, notice), system);
}
