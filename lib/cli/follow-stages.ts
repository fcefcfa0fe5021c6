/** Follows an issue's work through feedback, review and merge, until the issue rests. */
import type { IssueView } from "../model/issue.js";
import { isFinal, type RunView } from "../model/run.js";
import { type FollowOptions, follow } from "./follow.js";
import type { Watcher } from "./watcher.js";

const feedbackReasons = ["verification_failed", "changes_requested", "merge_conflict"];

export interface Rest {
  readonly run: RunView;
  /** Undefined for a run without an issue. */
  readonly issue?: IssueView;
}

export async function followStages(following: FollowOptions, firstRunId: string): Promise<Rest> {
  const { watcher } = following;
  const followed = new Set<string>();
  const onRun = (run: RunView): void => {
    followed.add(run.id);
    following.onRun?.(run);
  };
  for (let runId = firstRunId; ; ) {
    const run = await follow({ ...following, onRun }, runId);
    if (run.issueId === null) return { run };
    const issue = await watcher.getIssue(run.issueId);
    const next = await findNextStage(watcher, issue, run, followed);
    if (!next) return { run, issue };
    runId = next.id;
  }
}

function isStage({ kind, wakeReason }: RunView): boolean {
  return kind === "review" || kind === "merge" || feedbackReasons.includes(wakeReason);
}

/**
 * A stage's run is queued in the commit that ends the run before it. So it is on the issue, unless
 * it has ended already. Then it is in the run list, and if that lags, a failure is in the notice.
 */
async function findNextStage(
  watcher: Watcher,
  issue: IssueView,
  ended: RunView,
  followed: ReadonlySet<string>,
): Promise<RunView | undefined> {
  const { id, liveRunId, pendingRunIds, parkedRunIds, notice, stage, assignee } = issue;
  const readNew = (ids: (string | null | undefined)[]): Promise<RunView[]> =>
    Promise.all(ids.flatMap((each) => (each && !followed.has(each) ? watcher.getRun(each) : [])));
  const [{ items }, current, noticed] = await Promise.all([
    watcher.listRuns({ issue: id }),
    readNew([liveRunId, ...pendingRunIds, ...parkedRunIds]),
    readNew([notice?.runId]),
  ]);
  const missed = [...noticed, ...items].findLast(
    (run) =>
      !followed.has(run.id) &&
      isFinal(run.status) &&
      isStage(run) &&
      run.createdAt >= (ended.finishedAt ?? ended.createdAt),
  );
  // Feedback may have joined a run that a comment had queued.
  const takesFeedback = ({ agent }: RunView): boolean =>
    agent === assignee && (stage !== null || ended.kind === "review" || ended.kind === "merge");
  // Without the stage, a merge run only checks for a push that lands late, minutes from now.
  const continues = (run: RunView): boolean =>
    run.kind === "merge" ? stage === "merge" : isStage(run) || takesFeedback(run);
  return missed ?? current.find(continues);
}
