import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Client } from "../../client/client.js";
import { dayMs, formatDuration, minuteMs, secondMs, toMs } from "../../model/duration.js";
import { limits } from "../../model/limits.js";
import { count } from "../../model/phrases.js";
import type { RunView } from "../../model/run.js";
import { oneLine } from "../../model/sanitise.js";
import { actorOf } from "../change-text.js";
import { type Lane, lanesOf, type RunInterval, ticksOf } from "../lanes.js";
import { useLive } from "../live.js";
import { Select } from "../parts/fields.js";
import { Empty, Loaded, Page, Rows } from "../parts/layout.js";
import { folderName } from "../parts/rows.js";
import { clock, spaced, toneOf } from "../parts/words.js";
import { href } from "../route.js";

const ranges = [
  ["", "All recent runs"],
  ["1m", "Last minute"],
  ["15m", "Last 15 minutes"],
  ["2h", "Last 2 hours"],
  ["1d", "Last day"],
] as const;
const legend = [
  ["hold busy", "running"],
  ["hold good", "succeeded"],
  ["hold warn", "parked"],
  ["hold bad", "failed or lost"],
  ["hold plain", "cancelled"],
  ["wait", "waiting"],
  ["hand-off", "hand-off"],
] as const;

const maxWaitRows = 5;

interface Recent {
  readonly runs: RunView[];
  readonly now: number;
  readonly isPartial: boolean;
}

interface Range {
  readonly from: number;
  readonly to: number;
}

async function load(client: Client): Promise<Recent> {
  const limit = limits.pageSize;
  // Succeeded runs are listed separately, or many newer waiting runs would push them out.
  const [status, latest, succeeded] = await Promise.all([
    client.getStatus(),
    client.listRuns({ limit }),
    client.listRuns({ limit, status: "succeeded" }),
  ]);
  const all = [...status.waiting, ...status.live, ...latest.items, ...succeeded.items];
  const runs = [...new Map(all.map((run) => [run.id, run])).values()];
  return { runs, now: Date.parse(status.now), isPartial: latest.nextCursor !== null };
}

function rangeOf({ runs, now }: Recent, choice: string): Range {
  if (choice) return { from: now - toMs(choice), to: now };
  const from = Math.min(now, ...runs.map((run) => Date.parse(run.createdAt)));
  const to = Math.max(
    from + 5 * secondMs,
    ...runs.map((run) => (run.finishedAt ? Date.parse(run.finishedAt) : now)),
  );
  return { from, to };
}

export function TimelinePage(): VNode {
  const live = useLive("timeline", load, () => 3_000);
  const [choice, setChoice] = useState("");
  return (
    <Page
      title="Timeline"
      actions={<Select label="Range" options={ranges} value={choice} onChange={setChoice} />}
    >
      <Loaded live={live}>
        {(recent) => <Chart recent={recent} range={rangeOf(recent, choice)} />}
      </Loaded>
    </Page>
  );
}

function percent(time: number, { from, to }: Range): number {
  return Math.min(100, Math.max(0, (100 * (time - from)) / (to - from)));
}

function Chart({ recent, range }: { readonly recent: Recent; readonly range: Range }): VNode {
  const lanes = lanesOf(recent.runs, range.from, recent.now);
  if (lanes.length === 0)
    return (
      <div class="card">
        <Empty>No run has held or waited for a folder in this time.</Empty>
      </div>
    );

  const { stepMs, times } = ticksOf(range.from, range.to);
  const label = (time: number): string =>
    stepMs >= dayMs
      ? new Date(time).toLocaleDateString([], { month: "short", day: "numeric" })
      : clock(time, stepMs < minuteMs);
  const ticks = times
    .filter((time) => percent(time, range) < 92)
    .map((time) => ({ time, style: { left: `${percent(time, range)}%` } }));
  const grid = ticks.map(({ time, style }) => <i key={time} class="tick" style={style} />);
  return (
    <section class="card timeline" aria-label="Folders over time">
      <div class="lane axis">
        <small>{count(lanes.length, "folder")}</small>
        <div class="track">
          {ticks.map(({ time, style }) => (
            <small key={time} class="tick" style={style}>
              {label(time)}
            </small>
          ))}
        </div>
      </div>
      <Rows items={lanes} first={14}>
        {(lane) => <LaneRow key={lane.id} lane={lane} range={range} grid={grid} />}
      </Rows>
      <small class="legend details">
        {legend.map(([mark, meaning]) => (
          <span key={mark}>
            <i class={mark} /> {meaning}
          </span>
        ))}
        {recent.isPartial && <span>Older runs are left out.</span>}
      </small>
    </section>
  );
}

function LaneRow({
  lane,
  range,
  grid,
}: {
  readonly lane: Lane;
  readonly range: Range;
  readonly grid: VNode[];
}): VNode {
  const place = ({ from, to }: RunInterval): { left: string; width: string } => ({
    left: `${percent(from, range)}%`,
    width: `${percent(to, range) - percent(from, range)}%`,
  });
  const nameOf = ({ run }: RunInterval): string => run.issueIdentifier ?? run.agent;
  const title = (span: RunInterval, what: string): string =>
    `${nameOf(span)} (${actorOf(span.run)}): ${what}, ${formatDuration(span.to - span.from)}`;
  const waitOf = ({ run }: RunInterval): string =>
    run.events.findLast(({ status }) => status === "deferred")?.reason ?? "waiting";
  const path = lane.path && oneLine(lane.path);
  return (
    <li class="lane">
      <div class="name" title={path ?? undefined}>
        <strong>{path ? folderName(path) : "No folder yet"}</strong>
        {lane.waiting > 0 && <small>{lane.waiting} waiting</small>}
      </div>
      <div class="track">
        {grid}
        {lane.holds.map((row) => (
          <div key={row[0]?.run.id} class="holds">
            {row.map((hold) => (
              <a
                key={hold.run.id}
                class={`hold ${toneOf(hold.run.status)}`}
                style={place(hold)}
                href={href.run(hold.run.id)}
                title={title(hold, spaced(hold.run.status))}
              >
                {hold.isHandOff && <i class="hand-off" />}
                <span>{nameOf(hold)}</span>
              </a>
            ))}
          </div>
        ))}
        {lane.waits.slice(0, maxWaitRows).map((row) => (
          <div key={row[0]?.run.id} class="waits">
            {row.map((wait) => (
              <a
                key={wait.run.id}
                class="wait"
                style={place(wait)}
                href={href.run(wait.run.id)}
                title={title(wait, spaced(waitOf(wait)))}
              >
                <span>
                  {nameOf(wait)} · {spaced(waitOf(wait))}
                </span>
              </a>
            ))}
          </div>
        ))}
        {lane.waits.length > maxWaitRows && (
          <small>and {count(lane.waits.slice(maxWaitRows).flat().length, "more wait")}</small>
        )}
      </div>
    </li>
  );
}
