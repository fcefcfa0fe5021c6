/** Follows a run and its successors (retries and resumptions) until the work ends. */
import { isClosed } from "../model/issue.js";
import { awaited, dollars, runTime, shortId } from "../model/phrases.js";
import { isFinal, type RunView } from "../model/run.js";
import { wrap } from "./layout.js";
import { createLogReader, type LogFormat } from "./log-reader.js";
import { note } from "./output.js";
import { dim, green, joined, red, render, suggest, type Text, yellow } from "./text.js";
import { withTilde } from "./views/words.js";
import type { Watcher } from "./watcher.js";

/** How long a wake is given to become a run that shows in a list, whose index may lag. */
export const wakeLatencyMs = 3_000;

export interface FollowOptions {
  readonly watcher: Watcher;
  readonly format: LogFormat;
  readonly logOutput: NodeJS.WritableStream;
  /** Called with each state seen, so that a caller that times out still has the latest. */
  readonly onRun?: (run: RunView) => void;
}

/** Shows the run's progress and log, then those of each successor. Returns the last run. */
export async function follow(following: FollowOptions, runId: string): Promise<RunView> {
  let run = await followOne(following, runId);
  for (let next = await findSuccessor(following.watcher, run); next; ) {
    run = await followOne(following, next);
    next = await findSuccessor(following.watcher, run);
  }
  return run;
}

async function followOne(following: FollowOptions, runId: string): Promise<RunView> {
  const { watcher, format, logOutput, onRun } = following;
  const log = createLogReader(watcher, runId, format, logOutput);
  let shown = "";
  const announce = (line: Text): boolean => {
    const isNews = render(line) !== "" && render(line) !== shown;
    if (isNews) note(line);
    if (isNews) shown = render(line);
    return isNews;
  };
  for (;;) {
    const run = await watcher.getRun(runId);
    onRun?.(run);
    const changed = announce(progressOf(run));
    const hasLog = run.claimedAt !== null || isFinal(run.status);
    const { hadNews } = hasLog ? await log.catchUp() : { hadNews: false };
    if (isFinal(run.status)) {
      log.end();
      note(endingOf(run));
      return run;
    }
    await watcher.pause(changed || hadNews);
  }
}

function progressOf(run: RunView): Text {
  const name = `Run ${shortId(run.id)}`;
  if (run.status === "deferred")
    return wrap(`${name} waits for ${awaited(run, withTilde)}`, yellow("… "));
  const place = run.cwd && ` in ${withTilde(run.cwd)}`;
  const what =
    run.kind === "merge"
      ? "the merge"
      : run.kind === "review"
        ? `${run.agent}'s review`
        : (run.takeover?.person ?? run.agent);
  return run.startedAt && wrap(dim(`${name}: ${what} started`, place), dim("▸ "));
}

function endingOf(run: RunView): Text {
  const { status, error, usage } = run;
  const spent = [runTime(run), usage.costUsd > 0 && dollars(usage.costUsd)].filter(Boolean);
  const goesOn = status === "parked" || run.nextRunId !== null;
  const mark = status === "succeeded" ? green("✓ ") : goesOn ? yellow("… ") : red("✗ ");
  const verb = ["cancelled", "lost", "parked"].includes(status)
    ? `was ${status}`
    : status.replace("_", " ");
  const after = spent.length > 0 && dim(" (", joined(spent, ", "), ")");
  return wrap([`Run ${shortId(run.id)} ${verb}`, after, error && `: ${error.message}`], mark);
}

async function findSuccessor(watcher: Watcher, ended: RunView): Promise<string | undefined> {
  if (ended.status === "parked") return waitForResumption(watcher, ended);
  if (ended.nextRunId) return ended.nextRunId;
  const { issueId, agent, stopRequested, status } = ended;
  if (stopRequested !== "interrupted" || status === "succeeded" || !issueId) return undefined;
  // The comment that interrupted the run also woke its agent.
  return waitForFirstRun(watcher, issueId, { agent, after: ended.createdAt });
}

/** Returns undefined once nothing can resume the parked run on its own issue. */
async function waitForResumption(watcher: Watcher, parked: RunView): Promise<string | undefined> {
  const { id, issueId, account, agent } = parked;
  const show = suggest(`wakelock account show ${account}`);
  const next = parked.failsOver
    ? dim(`Account ${account} refused it. It goes on with the first account that is available.`)
    : [dim("It resumes when this gate opens: "), show];
  note(wrap(next, "  "));
  for (;;) {
    const { nextRunId, awaitsRecovery } = await watcher.getRun(id);
    if (!awaitsRecovery) return nextRunId ?? undefined;
    const issue = issueId && (await watcher.getIssue(issueId));
    const wasMentioned = parked.wakeReason === "issue_comment_mentioned";
    const isTaken = issue && issue.assignee !== agent && !wasMentioned;
    if (issue && (isClosed(issue.status) || isTaken)) return undefined;
    await watcher.pause(false);
  }
}

/**
 * Waits for the agent's first run on an issue, of those that were created `after` a time or were
 * still to be claimed `since` a time. Undefined if the issue has moved on without one.
 */
export async function waitForFirstRun(
  watcher: Watcher,
  issueId: string,
  { agent, after = "", since = "" }: { agent: string; after?: string; since?: string },
): Promise<string | undefined> {
  for (;;) {
    const issue = await watcher.getIssue(issueId);
    const { items } = await watcher.listRuns({ issue: issueId, agent });
    const first = items.findLast(
      ({ createdAt, claimedAt, finishedAt }) =>
        createdAt > after && (claimedAt ?? finishedAt ?? since) >= since,
    );
    if (first) return first.id;
    // The run list may lag behind the issue, so wait `wakeLatencyMs` before giving up.
    const hasRun = issue.liveRunId !== null || issue.pendingRunIds.length > 0;
    const isDropped = issue.assignee !== agent || ["backlog", "cancelled"].includes(issue.status);
    const isSettled = issue.status === "done" || issue.notice !== null;
    if (!hasRun && (isDropped || isSettled)) {
      if (issue.notice?.runId && !after && !since) return issue.notice.runId;
      if (Date.now() - Date.parse(issue.updatedAt) > wakeLatencyMs) return undefined;
    }
    await watcher.pause(false);
  }
}
