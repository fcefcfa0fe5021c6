import type { VNode } from "preact";
import { dayMs, minuteMs, secondMs, toMs } from "../../../model/duration.js";
import { limits } from "../../../model/limits.js";
import { readHistoryState, useHistoryState } from "../../history.js";
import { type Grouping, lanesOf, ticksOf } from "../../lanes.js";
import { useLive } from "../../live.js";
import { Select } from "../../parts/fields.js";
import { Empty, LeftOut, Loaded, Page } from "../../parts/layout.js";
import { More, Omitted, Rows } from "../../parts/lists.js";
import { clock, day, dayAndClock } from "../../parts/words.js";
import { LaneRow, percent, type Range, ScheduleRow } from "./lane-rows.js";
import { loadRecent, type Recent } from "./recent.js";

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
  ["hold warn", "refused by its account"],
  ["hold bad", "failed or lost"],
  ["hold plain", "cancelled"],
  ["wait", "waiting"],
  ["wait parked", "parked"],
  ["hand-off", "hand-off"],
] as const;

function rangeOf({ runs, status }: Recent, choice: string): Range {
  const now = Date.parse(status.now);
  if (choice) return { from: now - toMs(choice), to: now };
  const from = Math.min(now, ...runs.map((run) => Date.parse(run.createdAt)));
  const ends = runs.map(({ finishedAt, awaitsRecovery, events }) =>
    finishedAt && !awaitsRecovery ? Date.parse(events.at(-1)?.at ?? finishedAt) : now,
  );
  return { from, to: Math.max(from + 5 * secondMs, ...ends) };
}

export function TimelinePage(): VNode {
  const [depth, setDepth] = useHistoryState<number>("depth", limits.pageSize);
  const [choice, setChoice] = useHistoryState<string>("range", "");
  const [grouping, setGrouping] = useHistoryState<string>("grouping", "folder");
  const live = useLive(
    "timeline",
    (client) => loadRecent(client, readHistoryState("depth", depth)),
    ({ runs }) => 3_000 * Math.max(1, runs.length / limits.pageSize),
  );
  const showOlder = (): void => {
    setDepth(depth * 2);
    void live.refresh();
  };
  const actions = (
    <div class="view-choices">
      <Select
        label="Lanes"
        options={[
          ["folder", "Folders"],
          ["account", "Accounts"],
        ]}
        value={grouping}
        onChange={setGrouping}
      />
      <Select label="Range" options={ranges} value={choice} onChange={setChoice} />
    </div>
  );
  return (
    <Page title="Timeline" actions={actions}>
      <Loaded live={live}>
        {(recent) => (
          <Chart
            {...{ recent, showOlder }}
            range={rangeOf(recent, choice)}
            grouping={grouping === "account" ? "account" : "folder"}
          />
        )}
      </Loaded>
    </Page>
  );
}

interface ChartProps {
  readonly recent: Recent;
  readonly range: Range;
  readonly grouping: Grouping;
  showOlder(): void;
}

function Chart({
  recent: { runs, status, horizon },
  range,
  grouping,
  showOlder,
}: ChartProps): VNode {
  const lanes = lanesOf(runs, range.from, Date.parse(status.now), grouping);
  const { stepMs, times } = ticksOf(range.from, range.to);
  const ticks = times
    .filter((time) => percent(time, range) < 92)
    .map((time) => ({ time, style: { left: `${percent(time, range)}%` } }));
  const grid = ticks.map(({ time, style }) => <i key={time} class="tick" style={style} />);
  const isMerges = ({ kind }: { kind: string }): boolean => kind === "merges";
  const rows = (name: string, items: typeof lanes, first: number): VNode => (
    <Rows {...{ name, items, first }}>
      {(lane) => <LaneRow key={lane.id} {...{ lane, range, grid }} accounts={status.accounts} />}
    </Rows>
  );
  return (
    <section class="card timeline" aria-label="Runs over time">
      <LeftOut unreadable={status.unreadable} />
      {horizon !== undefined && (
        <>
          <Omitted>
            Of the runs that have ended, these are the ones created since {dayAndClock(horizon)}.
          </Omitted>
          <More onClick={showOlder}>Show older runs</More>
        </>
      )}
      {status.truncated && <Omitted>Only the first runs of each wait queue are drawn.</Omitted>}
      <div class="lane axis">
        <small>{day(range.from)}</small>
        <div class="track">
          {ticks.map(({ time, style }) => (
            <small key={time} class="tick" style={style}>
              {stepMs >= dayMs ? day(time) : clock(time, stepMs < minuteMs)}
            </small>
          ))}
        </div>
      </div>
      {lanes.length === 0 && <Empty>No run has run or waited in this time.</Empty>}
      {rows(
        "lanes",
        lanes.filter((lane) => !isMerges(lane)),
        14,
      )}
      {rows("merges", lanes.filter(isMerges), 4)}
      <Rows name="schedules" items={status.schedules} first={4}>
        {(schedule) => <ScheduleRow key={schedule.id} {...{ schedule, range, grid }} />}
      </Rows>
      <small class="legend details">
        {legend.map(([mark, meaning]) => (
          <span key={mark}>
            <i class={mark} /> {meaning}
          </span>
        ))}
        <span>↪ failed over</span>
      </small>
    </section>
  );
}
