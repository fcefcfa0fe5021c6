import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { formatDuration } from "../../../model/duration.js";
import type { AccountView, ScheduleView } from "../../../model/operations.js";
import { count } from "../../../model/phrases.js";
import { oneLine } from "../../../model/sanitise.js";
import { labelOf } from "../../labels.js";
import type { Hold, Lane, RunInterval, Wait } from "../../lanes.js";
import { dayAndClock, toneOf } from "../../parts/words.js";
import { href } from "../../route.js";
import { actorOf, describePod, folderName, stateOf } from "../../run-text.js";

const firstWaitRows = 5;

export interface Range {
  readonly from: number;
  readonly to: number;
}

export function percent(time: number, { from, to }: Range): number {
  return Math.min(100, Math.max(0, (100 * (time - from)) / (to - from)));
}

function placeOf({ from, to }: Range, range: Range): { left: string; width: string } {
  const left = percent(from, range);
  return { left: `${left}%`, width: `${percent(to, range) - left}%` };
}

function nameOf({ run }: RunInterval): string {
  return run.issueIdentifier ?? run.agent;
}

function titleOf(span: RunInterval, what: string): string {
  return `${nameOf(span)} (${actorOf(span.run)}): ${what}, ${formatDuration(span.to - span.from)}`;
}

interface RowProps {
  readonly range: Range;
  readonly grid: VNode[];
}

export function LaneRow(
  props: RowProps & { readonly lane: Lane; readonly accounts: AccountView[] },
): VNode {
  const { lane, range, grid, accounts } = props;
  const [shown, setShown] = useState(firstWaitRows);
  const name = lane.name && oneLine(lane.name);
  const hidden = new Set(lane.waits.slice(shown).flatMap((row) => row.map(({ run }) => run.id)));
  const account = lane.kind === "account" ? accounts.find(({ id }) => id === name) : undefined;
  const notes = [
    lane.kind === "merges" && "merges",
    account?.reopensAt && `closed until ${dayAndClock(account.reopensAt)}`,
    lane.waiting > 0 && `${lane.waiting} waiting`,
  ];
  return (
    <li class="lane">
      <div class="name" title={name ?? undefined}>
        <strong>
          {name === null ? `No ${lane.kind} yet` : lane.kind === "folder" ? folderName(name) : name}
        </strong>
        <small>{notes.filter(Boolean).join(" · ")}</small>
      </div>
      <div class="track">
        {grid}
        {lane.holds.map((row, index) => (
          <div key={index} class="holds">
            {row.map((hold) => (
              <HoldBar key={hold.run.id} hold={hold} range={range} />
            ))}
          </div>
        ))}
        {lane.waits.slice(0, shown).map((row, index) => (
          <div key={index} class="waits">
            {row.map((wait) => (
              <WaitBar
                key={`${wait.run.id} ${wait.from} ${wait.reason}`}
                wait={wait}
                range={range}
              />
            ))}
          </div>
        ))}
        {hidden.size > 0 && (
          <button type="button" class="quiet" onClick={() => setShown(shown * 4)}>
            Show more ({count(hidden.size, "wait")} hidden)
          </button>
        )}
      </div>
    </li>
  );
}

function HoldBar({ hold, range }: { readonly hold: Hold; readonly range: Range }): VNode {
  const { run, isHandOff, failedOverFrom } = hold;
  const title = [
    titleOf(hold, labelOf(stateOf(run))),
    run.account &&
      `On account ${run.account}${failedOverFrom ? `, failed over from ${failedOverFrom}` : ""}`,
    describePod(run),
  ];
  const started = run.startedAt ? Date.parse(run.startedAt) : hold.to;
  const visible = { from: Math.max(hold.from, range.from), to: hold.to };
  return (
    <a
      class={`hold ${toneOf(run.status)}`}
      style={placeOf(hold, range)}
      href={href.run(run.id)}
      title={oneLine(title.filter(Boolean).join(". "))}
    >
      {isHandOff && <i class="hand-off" />}
      {run.pod && <i class="pod-start" style={{ width: `${percent(started, visible)}%` }} />}
      <span>
        {failedOverFrom && "↪ "}
        {nameOf(hold)}
        {run.pod && (run.startedAt ? " · pod" : " · pod starting")}
      </span>
    </a>
  );
}

function WaitBar({ wait, range }: { readonly wait: Wait; readonly range: Range }): VNode {
  return (
    <a
      class={wait.reason === "parked" ? "wait parked" : "wait"}
      style={placeOf(wait, range)}
      href={href.run(wait.run.id)}
      title={titleOf(wait, labelOf(wait.reason))}
    >
      <span>
        {nameOf(wait)} · {labelOf(wait.reason)}
      </span>
    </a>
  );
}

export function ScheduleRow({
  schedule,
  range,
  grid,
}: RowProps & { readonly schedule: ScheduleView }): VNode {
  const { id, nextAt, lastAt, lastIssueIdentifier: last, willSkip } = schedule;
  const at = lastAt === null ? -1 : Date.parse(lastAt);
  // The issue is created a moment before its first run, with which the range may begin.
  const left = percent(at, range);
  const isInRange = at >= range.from - 1_000;
  return (
    <li class="lane">
      <div class="name" title={id}>
        <strong>{id}</strong>
        <small>
          schedule{nextAt && ` · ${willSkip ? "skips" : "next"} ${dayAndClock(nextAt)}`}
        </small>
      </div>
      <div class="track">
        {grid}
        {last && lastAt && (
          <div class="holds">
            <a
              class={`firing ${isInRange ? (left > 50 ? "ends-here" : "starts-here") : ""}`}
              style={left > 50 ? { right: `${100 - left}%` } : { left: `${left}%` }}
              href={href.issue(last)}
            >
              last made {last}, {dayAndClock(lastAt)}
            </a>
          </div>
        )}
      </div>
    </li>
  );
}
