/** Arranges runs into a lane for each folder or account. Times are epoch milliseconds. */

import { dayMs, minuteMs, secondMs } from "../model/duration.js";
import type { RunView } from "../model/run.js";

export type Grouping = "folder" | "account";

export interface RunInterval {
  readonly run: RunView;
  readonly from: number;
  readonly to: number;
}

export interface Hold extends RunInterval {
  /** Whether the run had been waiting, and took the folder when the last holder released it. */
  readonly isHandOff: boolean;
  /** The account that refused the run which this one carries on. */
  readonly failedOverFrom: string | undefined;
}

/** A time in which a run waited for one reason. */
export interface Wait extends RunInterval {
  /** A deferral's reason, `parked`, or `deferred` if the reason is no longer known. */
  readonly reason: string;
  readonly isOver: boolean;
}

export interface Lane {
  readonly id: string;
  readonly kind: Grouping | "merges";
  /** A path, an account or a target. Null for runs that have not had one. */
  readonly name: string | null;
  /** Rows of intervals that do not overlap. A second row means concurrent runs. */
  readonly holds: Hold[][];
  /** The first rows end with the runs that still wait, in the order in which they will start. */
  readonly waits: Wait[][];
  readonly waiting: number;
}

/** The longest gap between a release and a claim that counts as a hand-off. */
const handOffMs = 3_000;

/** Puts each group of intervals in the first row where none of them overlaps another. */
function rowsOf<T extends RunInterval>(groups: readonly T[][]): T[][] {
  const rows: T[][] = [];
  const overlap = (a: T, b: T): boolean => a.from < b.to && b.from < a.to;
  for (const group of groups) {
    const row = rows.find((each) => !each.some((a) => group.some((b) => overlap(a, b))));
    if (row) row.push(...group);
    else rows.push([...group]);
  }
  return rows.map((row) => row.sort((a, b) => a.from - b.from));
}

function waitsOf(run: RunView, next: RunView | undefined, now: number): Wait[] {
  const { events, status, finishedAt, awaitsRecovery } = run;
  const interval = (reason: string, from: string, to: string | undefined): Wait => ({
    ...{ run, reason, isOver: to !== undefined },
    ...{ from: Date.parse(from), to: to === undefined ? now : Date.parse(to) },
  });
  const waits = events.flatMap(({ at, status, reason }, index) =>
    status === "deferred" ? interval(reason ?? status, at, events[index + 1]?.at) : [],
  );
  // Only a run's latest events are kept.
  if (events[0] && events[0].status !== "queued")
    waits.unshift(interval("deferred", run.createdAt, events[0].at));
  if (status === "parked" && finishedAt && !run.failsOver) {
    // A cancel adds an event to the parked run.
    const end = awaitsRecovery ? undefined : (next?.createdAt ?? events.at(-1)?.at ?? finishedAt);
    if (end === undefined || end > finishedAt) waits.push(interval(status, finishedAt, end));
  }
  return waits;
}

/** A folder that no run has held gets no lane, or each waiting issue's worktree would have one. */
function placeOf(
  run: RunView,
  grouping: Grouping,
  heldFolders: ReadonlySet<string | null>,
): Pick<Lane, "id" | "kind" | "name"> {
  if (run.kind === "merge") {
    const name = [run.project, run.mergeTarget].filter(Boolean).join(" → ");
    return { id: `merges ${name}`, kind: "merges", name };
  }
  if (grouping === "account") return { id: `${run.account}`, kind: grouping, name: run.account };
  if (!heldFolders.has(run.cwd)) return { id: "", kind: grouping, name: null };
  return { id: `${run.volume}:${run.cwd}`, kind: grouping, name: run.cwd };
}

/**
 * The lanes in use since `from`: those held now, then those with waiters, the busiest and the
 * latest. Among `runs`, those that wait must be in the order in which they will start.
 */
export function lanesOf(
  runs: readonly RunView[],
  from: number,
  now: number,
  grouping: Grouping = "folder",
): Lane[] {
  const byId = new Map(runs.map((run) => [run.id, run]));
  const heldFolders = new Set(runs.flatMap((run) => (run.claimedAt ? [run.cwd] : [])));
  const refusedBy = new Map(
    runs.map((run) => [run.nextRunId, run.status === "parked" && run.account]),
  );
  const timeOf = (time: string | null): number => (time === null ? now : Date.parse(time));
  const isShown = (span: RunInterval): boolean => span.to >= from;

  function laneOf(first: RunView, members: RunView[]): Lane {
    const place = placeOf(first, grouping, heldFolders);
    const held = members
      .filter((run) => run.claimedAt)
      .map((run) => ({ run, from: timeOf(run.claimedAt), to: timeOf(run.finishedAt) }))
      .sort((a, b) => a.from - b.from);
    const holds = held.filter(isShown).map((span): Hold[] => {
      const { id, events, account } = span.run;
      const isHandOff =
        place.kind !== "account" &&
        events.some(({ status }) => status === "deferred") &&
        held.some(
          (other) => other !== span && other.to <= span.from && span.from - other.to < handOffMs,
        );
      const refused = refusedBy.get(id);
      return [
        {
          ...span,
          isHandOff,
          failedOverFrom: refused && refused !== account ? refused : undefined,
        },
      ];
    });
    const waits = members
      .map((run) => waitsOf(run, byId.get(run.nextRunId ?? ""), now).filter(isShown))
      .filter((spans) => spans.length > 0);
    const present = waits.filter((spans) => spans.some(({ isOver }) => !isOver));
    const past = waits
      .filter((spans) => spans.every(({ isOver }) => isOver))
      .sort(([a], [b]) => (a?.from ?? 0) - (b?.from ?? 0));
    return {
      ...place,
      holds: rowsOf(holds),
      waits: rowsOf([...present, ...past]),
      waiting: present.length,
    };
  }

  const groups = new Map<string, [RunView, ...RunView[]]>();
  for (const run of runs) {
    const { id } = placeOf(run, grouping, heldFolders);
    const members = groups.get(id);
    if (members) members.push(run);
    else groups.set(id, [run]);
  }
  const lastHeld = (lane: Lane): number => Math.max(0, ...lane.holds.flat().map((hold) => hold.to));
  const isHeld = (lane: Lane): number => Number(lastHeld(lane) >= now);
  const size = (lane: Lane): number => lane.holds.flat().length;
  return [...groups.values()]
    .map((members) => laneOf(members[0], members))
    .filter((lane) => lane.holds.length + lane.waits.length > 0)
    .sort(
      (a, b) =>
        isHeld(b) - isHeld(a) ||
        Number(b.waiting > 0) - Number(a.waiting > 0) ||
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
