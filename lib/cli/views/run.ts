import { formatDuration } from "../../model/duration.js";
import {
  age,
  ago,
  awaited,
  compact,
  dollars,
  fromNow,
  runTime,
  shortId,
} from "../../model/phrases.js";
import { isFinal, type RunView } from "../../model/run.js";
import { type Column, details, table } from "../layout.js";
import { bold, dim, joined, red, type Text, yellow } from "../text.js";
import { coloured, withTilde } from "./words.js";

export function runWarning(run: RunView): Text {
  if (isFinal(run.status)) return null;
  return run.stopRequested ? yellow("stopping") : run.stale && yellow("silent");
}

/** The run's agent. A merge has none, and a takeover has a person. */
export function workerOf({ kind, agent, checkOnly, takeover }: RunView): Text {
  if (takeover) return [takeover.person, dim(" (a person)")];
  if (kind === "merge") return dim(checkOnly ? "(merge check)" : "(merge)");
  return [agent, kind === "review" && dim(" (review)")];
}

export const runColumns: readonly Column<RunView>[] = [
  { header: "RUN", cell: (run) => bold(shortId(run.id)) },
  { header: "ISSUE", cell: (run) => run.issueIdentifier ?? dim("-") },
  { header: "AGENT", cell: workerOf, shrinkTo: 10 },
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
    ["Waits for", deferral && awaited(run, withTilde)],
    ["Holder", deferral?.holderRunId && `run ${shortId(deferral.holderRunId)}`],
    ["Next check", deferral && fromNow(deferral.nextCheckAt)],
    ["Error", error && [red(joined([error.code, error.reason], ", ")), "\n", error.message]],
    ["Issue", run.issueIdentifier],
    ["Agent", [workerOf(run), run.environment && dim(` on ${run.environment}`)]],
    ["Account", deferral?.reason !== "provider_capacity" && run.account],
    ["Model", run.model],
    ["Session", run.sessionId],
    ["Woken by", [run.wakeReason, run.wakeCount > 1 && dim(` and ${run.wakeCount - 1} more`)]],
    ["Follows", run.retryOfRunId && `run ${shortId(run.retryOfRunId)}`],
    ["Followed by", run.nextRunId && `run ${shortId(run.nextRunId)}`],
    ["Folder", run.cwd && withTilde(run.cwd)],
    ["Pod", run.pod && joined([run.pod.name, run.pod.reason], "\n")],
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
