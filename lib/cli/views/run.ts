import { formatDuration } from "../../model/duration.js";
import { lookUp } from "../../model/fields.js";
import { type DeferralReason, isFinal, type RunView } from "../../model/run.js";
import { type Column, details, table } from "../layout.js";
import { shortId } from "../references.js";
import { bold, dim, joined, red, type Text, yellow } from "../text.js";
import { age, ago, coloured, compact, dollars, fromNow, homely, scopeName } from "./words.js";

/** What a deferred run waits for, to follow the words "waits for". */
export function awaited(run: RunView): string {
  if (!run.deferral) return "admission";
  const { reason, waitingFor } = run.deferral;
  const name = waitingFor.slice(waitingFor.indexOf(":") + 1);
  const phrases: Record<DeferralReason, string> = {
    paused: `${scopeName(waitingFor.replace(/^pause:/, ""))} to be resumed`,
    issue_tree_hold_active: "a hold to be released",
    "budget.blocked": `the budget of ${scopeName(waitingFor.replace(/^budget:/, ""))}`,
    issue_dependencies_blocked: "a blocker to close",
    provider_capacity: `account ${name} to reopen`,
    retry_backoff: "the time to retry",
    runner_offline: `a runner for ${name}`,
    issue_busy: "the issue's live run to end",
    workspace_busy: `the folder ${homely(run.cwd ?? name)}`,
    agent_at_capacity: `a free slot of agent ${name}`,
    environment_at_capacity: `a free slot of environment ${name}`,
  };
  return lookUp(phrases, reason) ?? `${waitingFor} (${reason})`;
}

/** How long it has run, or ran. */
export function runTime({ startedAt, finishedAt }: RunView, now = Date.now()): string | null {
  const end = finishedAt ? Date.parse(finishedAt) : now;
  return startedAt && formatDuration(end - Date.parse(startedAt));
}

export function runWarning(run: RunView): Text {
  if (isFinal(run.status)) return null;
  return run.stopRequested ? yellow("stopping") : run.stale && yellow("silent");
}

export const runColumns: readonly Column<RunView>[] = [
  { header: "RUN", cell: (run) => bold(shortId(run.id)) },
  { header: "ISSUE", cell: (run) => run.issueIdentifier ?? dim("-") },
  { header: "AGENT", cell: (run) => run.agent, shrinkTo: 10 },
  { header: "STATUS", cell: (run) => coloured(run.status) },
  { header: "AGE", cell: (run) => dim(age(run.createdAt)), alignRight: true },
  { header: "TOOK", cell: (run) => runTime(run), alignRight: true },
  {
    header: "COST",
    cell: ({ usage }) => usage.costUsd > 0 && dollars(usage.costUsd),
    alignRight: true,
  },
  {
    header: "DETAIL",
    cell: (run) => runWarning(run) || run.deferral?.reason || run.error?.code || dim(run.summary),
    shrinkTo: 12,
  },
];

export function describeRun(run: RunView): Text {
  const { deferral, error, usage } = run;
  const facts = details([
    ["Status", joined([coloured(run.status), runWarning(run)], ", ")],
    ["Waits for", deferral && awaited(run)],
    ["Holder", deferral?.holderRunId && `run ${shortId(deferral.holderRunId)}`],
    ["Next check", deferral && fromNow(deferral.nextCheckAt)],
    ["Error", error && [red(joined([error.code, error.reason], ", ")), "\n", error.message]],
    ["Issue", run.issueIdentifier],
    ["Agent", [run.agent, run.environment && dim(` on ${run.environment}`)]],
    ["Account", run.account],
    ["Woken by", [run.wakeReason, run.wakeCount > 1 && dim(` and ${run.wakeCount - 1} more`)]],
    ["Follows", run.retryOfRunId && `run ${shortId(run.retryOfRunId)}`],
    ["Followed by", run.nextRunId && `run ${shortId(run.nextRunId)}`],
    ["Folder", run.cwd && homely(run.cwd)],
    ["Created", ago(run.createdAt)],
    [run.finishedAt ? "Took" : "Running for", runTime(run)],
    ["Cost", usage.costUsd > 0 && dollars(usage.costUsd)],
    ["Tokens", usage.tokens > 0 && compact(usage.tokens)],
    ["Summary", run.summary],
  ]);
  const sinceCreated = (at: string): string =>
    `+${formatDuration(Date.parse(at) - Date.parse(run.createdAt))}`;
  const events = table(
    run.events,
    [
      { cell: ({ at }) => dim(sinceCreated(at)), alignRight: true },
      { cell: ({ status }) => coloured(status) },
      { cell: ({ reason }) => reason },
    ],
    { indent: "  " },
  );
  return [bold(`Run ${run.id}`), "\n\n", facts, "\n\n", bold("Events"), "\n", events];
}
