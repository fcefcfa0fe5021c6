import type { ComponentChildren, VNode } from "preact";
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
/** In percent of the track. A narrower bar has its label before it, if there is this much room. */
const labelWidth = 18;
/** The same for a label as short as an identifier, on a wide screen. */
const shortLabel = { characters: 10, width: 8 };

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
            {row.map((hold, at) => (
              <HoldBar key={hold.run.id} {...{ hold, range }} previous={row[at - 1]} />
            ))}
          </div>
        ))}
        {lane.waits.slice(0, shown).map((row, index) => (
          <div key={index} class="waits">
            {row.map((wait, at) => (
              <WaitBar
                key={`${wait.run.id} ${wait.from} ${wait.reason}`}
                {...{ wait, range }}
                previous={row[at - 1]}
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

interface BarPlace {
  readonly range: Range;
  /** The bar before it in its row. */
  readonly previous: Range | undefined;
}

interface BarProps extends BarPlace {
  readonly span: RunInterval;
  readonly look: string;
  readonly label: string;
  readonly title: string;
  readonly children?: ComponentChildren;
}

function Bar({ span, range, previous, look, label, title, children }: BarProps): VNode {
  const room = { from: previous?.to ?? range.from, to: span.from };
  const widthOf = ({ from, to }: Range): number => percent(to, range) - percent(from, range);
  const fitsIfWide = label.length <= shortLabel.characters && widthOf(span) >= shortLabel.width;
  return (
    <>
      {widthOf(span) < labelWidth && widthOf(room) >= labelWidth && (
        <span
          class={`label-before ${fitsIfWide ? "narrow-only" : ""}`}
          style={placeOf(room, range)}
          aria-hidden="true"
        >
          {label}
        </span>
      )}
      <a class={look} style={placeOf(span, range)} href={href.run(span.run.id)} title={title}>
        {children}
        <span>{label}</span>
      </a>
    </>
  );
}

function HoldBar({ hold, range, previous }: BarPlace & { readonly hold: Hold }): VNode {
  const { run, isHandOff, failedOverFrom } = hold;
  const title = [
    titleOf(hold, labelOf(stateOf(run))),
    run.account &&
      `On account ${run.account}${failedOverFrom ? `, failed over from ${failedOverFrom}` : ""}`,
    describePod(run),
  ];
  const started = run.startedAt ? Date.parse(run.startedAt) : hold.to;
  const visible = { from: Math.max(hold.from, range.from), to: hold.to };
  const pod = run.pod ? (run.startedAt ? " · pod" : " · pod starting") : "";
  return (
    <Bar
      {...{ range, previous }}
      span={hold}
      look={`hold ${toneOf(run.status)}`}
      label={`${failedOverFrom ? "↪ " : ""}${nameOf(hold)}${pod}`}
      title={oneLine(title.filter(Boolean).join(". "))}
    >
      {isHandOff && <i class="hand-off" />}
      {run.pod && <i class="pod-start" style={{ width: `${percent(started, visible)}%` }} />}
    </Bar>
  );
}

function WaitBar({ wait, ...place }: BarPlace & { readonly wait: Wait }): VNode {
  const reason = labelOf(wait.reason);
  return (
    <Bar
      {...place}
      span={wait}
      look={wait.reason === "parked" ? "wait parked" : "wait"}
      label={`${nameOf(wait)} · ${reason}`}
      title={titleOf(wait, reason)}
    />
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
