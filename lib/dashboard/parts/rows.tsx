/** An issue or a run as one row of a list. */
import type { VNode } from "preact";
import type { IssueSummary } from "../../model/issue.js";
import type { AttentionView } from "../../model/operations.js";
import { age, awaited, runTime } from "../../model/phrases.js";
import type { RunView } from "../../model/run.js";
import { oneLine } from "../../model/sanitise.js";
import { actorOf } from "../change-text.js";
import { href } from "../route.js";
import { Ago, Badge, Prose, spaced } from "./words.js";

export function IssueRow({
  issue,
  need,
}: {
  readonly issue: IssueSummary;
  /** Why the issue needs a person. Its kind is shown instead of the status. */
  readonly need?: AttentionView;
}): VNode {
  const isWaiting = issue.liveRunId === null && issue.pendingRunIds.length > 0;
  return (
    <li>
      <a class="row" href={href.issue(issue.identifier)}>
        <span class="id">{issue.identifier}</span>
        <span class="what">{oneLine(issue.title)}</span>
        <span class="marks">
          {issue.priority !== "medium" && <Badge word={issue.priority} />}
          {issue.hold && <Badge word="on_hold" />}
          {issue.parkedRunIds.length > 0 ? (
            <Badge word="parked" />
          ) : (
            isWaiting && <Badge word="queued" />
          )}
          <Badge word={need?.kind ?? issue.status} />
        </span>
        <span class="who">{issue.assignee ?? "unassigned"}</span>
        <span class="when">
          <Ago time={issue.updatedAt} />
        </span>
      </a>
      {need && <Prose text={need.text} />}
    </li>
  );
}

function describe(run: RunView): string {
  if (run.deferral) return `Waits for ${awaited(run, folderName)}`;
  if (run.stopRequested && !run.finishedAt) return `Stopping: ${spaced(run.stopRequested)}`;
  if (run.checkOnly) return "Checks whether an interrupted merge landed";
  if (run.kind === "merge" && !run.finishedAt) return "Merges the change into its target";
  return (
    run.error?.message ??
    run.summary ??
    (run.cwd ? `In ${folderName(run.cwd)}` : spaced(run.wakeReason))
  );
}

/** The end of a path, which is the part that tells folders apart. */
export function folderName(path: string): string {
  return path.split("/").slice(-2).join("/");
}

interface RunRowProps {
  readonly run: RunView;
  /** Shown instead of the issue's identifier. */
  readonly name?: string;
  /** Shown instead of the description of the run's state. */
  readonly title?: string;
}

export function RunRow({ run, name, title }: RunRowProps): VNode {
  return (
    <li>
      <a class="row" href={href.run(run.id)}>
        <span class="id">{name ?? run.issueIdentifier ?? "no issue"}</span>
        <span class="what">{oneLine(title ?? describe(run))}</span>
        <span class="marks">
          <Badge word={run.stale ? "stale" : run.status} />
        </span>
        <span class="who">{actorOf(run)}</span>
        <span class="when">{runTime(run) ?? (run.finishedAt ? "" : age(run.createdAt))}</span>
      </a>
    </li>
  );
}
