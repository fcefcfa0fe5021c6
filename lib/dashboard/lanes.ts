/** Arranges runs into a lane for each folder. Times are epoch milliseconds. */

import { dayMs, minuteMs, secondMs } from "../model/duration.js";
import type { RunView } from "../model/run.js";

export interface RunInterval {
  readonly run: RunView;
  readonly from: number;
  readonly to: number;
}

interface Hold extends RunInterval {
  /** Whether the run had been waiting, and took the folder when the last holder released it. */
  readonly isHandOff: boolean;
}

export interface Lane {
  readonly id: string;
  /** Null for runs that are held up before they have a folder. */
  readonly path: string | null;
  /** Rows of intervals that do not overlap. A second row means concurrent runs. */
  readonly holds: Hold[][];
  readonly waits: RunInterval[][];
  readonly waiting: number;
}

/** The longest gap between a release and a claim that counts as a hand-off. */
const handOffMs = 3_000;

function rowsOf<T extends RunInterval>(spans: readonly T[]): T[][] {
  const rows: T[][] = [];
  for (const span of spans.toSorted((a, b) => a.from - b.from)) {
    const row = rows.find((each) => (each.at(-1)?.to ?? 0) <= span.from);
    if (row) row.push(span);
    else rows.push([span]);
  }
  return rows;
}

function laneOf(id: string, runs: readonly RunView[], from: number, now: number): Lane {
  const timeOf = (time: string | null): number => (time === null ? now : Date.parse(time));
  const waited = (run: RunView): boolean => run.events.some(({ status }) => status === "deferred");
  const isShown = (span: RunInterval): boolean => span.to >= from;

  const held = runs
    .filter((run) => run.claimedAt)
    .map((run) => ({ run, from: timeOf(run.claimedAt), to: timeOf(run.finishedAt) }));
  const follows = (span: RunInterval): boolean =>
    held.some(
      (other) =>
        other.run !== span.run && other.to <= span.from && span.from - other.to < handOffMs,
    );
  const holds = held
    .filter(isShown)
    .map((span) => ({ ...span, isHandOff: waited(span.run) && follows(span) }));
  const waits = runs.filter(waited).map((run) => ({
    run,
    from: timeOf(run.createdAt),
    to: timeOf(run.claimedAt ?? run.finishedAt),
  }));
  return {
    id,
    path: runs[0]?.cwd ?? null,
    holds: rowsOf(holds),
    waits: rowsOf(waits.filter(isShown)),
    waiting: runs.filter((run) => run.deferral).length,
  };
}

/** The lanes in use since `from`: those held now, then the busiest, then the latest. */
export function lanesOf(runs: readonly RunView[], from: number, now: number): Lane[] {
  const byFolder = new Map<string, RunView[]>();
  for (const run of runs) {
    const id = `${run.volume}:${run.cwd}`;
    byFolder.set(id, [...(byFolder.get(id) ?? []), run]);
  }
  const lastHeld = (lane: Lane): number => Math.max(0, ...lane.holds.flat().map((hold) => hold.to));
  const isHeld = (lane: Lane): number => Number(lastHeld(lane) >= now);
  const size = (lane: Lane): number => lane.holds.flat().length;
  return [...byFolder]
    .map(([id, each]) => laneOf(id, each, from, now))
    .filter((lane) => lane.holds.length + lane.waits.length > 0)
    .sort(
      (a, b) =>
        isHeld(b) - isHeld(a) ||
        size(b) - size(a) ||
        lastHeld(b) - lastHeld(a) ||
        a.id.localeCompare(b.id),
    );
}

const tickStepsMs = [
  1, 2, 5, 15, 30, 60, 120, 300, 900, 1_800, 3_600, 7_200, 21_600, 43_200, 86_400,
].map((seconds) => seconds * secondMs);

/** Up to six axis ticks between `from` and `to`, at round local times. */
export function ticksOf(from: number, to: number): { stepMs: number; times: number[] } {
  const leastMs = (to - from) / 6;
  const stepMs = tickStepsMs.find((each) => each >= leastMs) ?? Math.ceil(leastMs / dayMs) * dayMs;
  const offsetMs = new Date(from).getTimezoneOffset() * minuteMs;
  const first = Math.ceil((from - offsetMs) / stepMs) * stepMs + offsetMs;
  const length = Math.max(0, Math.floor((to - first) / stepMs) + 1);
  return { stepMs, times: Array.from({ length }, (_, index) => first + index * stepMs) };
}
