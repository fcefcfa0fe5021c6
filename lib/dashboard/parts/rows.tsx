/** An issue or a run as one row of a list. */
import type { ComponentChildren, VNode } from "preact";
import type { IssueSummary } from "../../model/issue.js";
import { age, runTime } from "../../model/phrases.js";
import type { RunView } from "../../model/run.js";
import { oneLine } from "../../model/sanitise.js";
import { href } from "../route.js";
import { actorOf, describeRun, stateOf } from "../run-text.js";
import { plainText } from "../terminal-text.js";
import { Ago, Badge } from "./words.js";

export function IssueRow({
  issue,
  state,
  children,
}: {
  readonly issue: IssueSummary;
  /** Shown instead of the status. */
  readonly state?: string;
  /** Shown below the row. */
  readonly children?: ComponentChildren;
}): VNode {
  const status = issue.stage === "merge" ? "in_merge_queue" : issue.status;
  const isWaiting = issue.liveRunId === null && issue.pendingRunIds.length > 0 && !issue.stage;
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
            isWaiting && <Badge word="deferred" />
          )}
          <Badge word={state ?? status} />
        </span>
        <span class="who">{issue.assignee ?? "unassigned"}</span>
        <span class="when">
          <Ago time={issue.updatedAt} />
        </span>
      </a>
      {children && <div class="below">{children}</div>}
    </li>
  );
}

interface RunRowProps {
  readonly run: RunView;
  /** Shown instead of the issue's identifier. */
  readonly name?: string;
  /** Shown below the row. */
  readonly note?: string;
  /** Whether to show its place in its wait queue instead of its status. */
  readonly hasPlace?: boolean;
}

/** It shows the issue's title if the run has that, and else what the run is doing. */
export function RunRow({ run, name, note, hasPlace }: RunRowProps): VNode {
  const place = hasPlace && run.deferral?.placeInLine;
  const isOver = run.finishedAt !== null && !run.awaitsRecovery;
  return (
    <li>
      <a class="row" href={href.run(run.id)}>
        <span class="id">{name ?? run.issueIdentifier ?? "no issue"}</span>
        <span class="what">{oneLine(plainText(run.issueTitle ?? describeRun(run)))}</span>
        <span class="marks">
          {!isOver && run.priority !== "medium" && <Badge word={run.priority} />}
          {place ? (
            <span class="badge warn">{place === 1 ? "next in line" : `number ${place}`}</span>
          ) : (
            <Badge word={stateOf(run)} />
          )}
        </span>
        <span class="who">{actorOf(run)}</span>
        <span class="when">{timeOf(run)}</span>
      </a>
      {note && <div class="below">{oneLine(note)}</div>}
    </li>
  );
}

/** How long a run has waited or run so far, or how long ago it ended. */
function timeOf(run: RunView): ComponentChildren {
  if (run.finishedAt === null) return runTime(run) ?? age(run.createdAt);
  return run.awaitsRecovery ? age(run.finishedAt) : <Ago time={run.finishedAt} />;
}
