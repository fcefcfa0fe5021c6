import { expect, test } from "vitest";
import { lanesOf, ticksOf } from "../../lib/dashboard/lanes.js";
import type { RunView } from "../../lib/model/run.js";

const iso = (seconds?: number) =>
  seconds === undefined ? null : new Date(seconds * 1_000).toISOString();

function run(id: string, cwd: string, created: number, claimed?: number, finished?: number) {
  const events = [
    { at: iso(created), status: "queued" },
    ...(created === claimed
      ? []
      : [{ at: iso(created), status: "deferred", reason: "workspace_busy" }]),
    ...(claimed === undefined ? [] : [{ at: iso(claimed), status: "claimed" }]),
  ];
  const times = { createdAt: iso(created), claimedAt: iso(claimed), finishedAt: iso(finished) };
  return {
    id,
    cwd,
    volume: "box",
    events,
    deferral: claimed === undefined ? {} : null,
    ...times,
  } as RunView;
}

const ids = (rows: { run: RunView }[][]) => rows.map((row) => row.map((span) => span.run.id));

test("runs that take turns share a row, and one that had waited is a hand-off", () => {
  const runs = [
    run("b", "/x", 1, 10, 20),
    run("a", "/x", 0, 0, 10),
    run("c", "/x", 2),
    run("d", "/x", 21, 21),
  ];
  const [lane] = lanesOf(runs, 0, 30_000);
  expect(lane!.holds.map((row) => row.map((hold) => [hold.run.id, hold.isHandOff]))).toEqual([
    [
      ["a", false],
      ["b", true],
      ["d", false],
    ],
  ]);
  expect(ids(lane!.waits)).toEqual([["c"], ["b"]]);
  expect(lane!.waiting).toBe(1);
});

test("runs alongside get a row each, held folders come first, and idle ones are left out", () => {
  const runs = [
    run("old", "/old", 0, 0, 1),
    run("a", "/x", 5, 5, 9),
    run("b", "/x", 6, 6, 8),
    run("live", "/y", 7, 7),
  ];
  expect(lanesOf(runs, 4_000, 30_000).map((lane) => [lane.name, ids(lane.holds)])).toEqual([
    ["/y", [["live"]]],
    ["/x", [["a"], ["b"]]],
  ]);
});

test("a wait is drawn in parts, each with its own reason, and parked time follows the hold", () => {
  const events = [
    { at: iso(0), status: "queued" },
    { at: iso(0), status: "deferred", reason: "paused" },
    { at: iso(4), status: "deferred", reason: "workspace_busy" },
    { at: iso(6), status: "claimed" },
    { at: iso(9), status: "parked" },
  ];
  const parked = { ...run("a", "/x", 0, 6, 9), events, status: "parked", nextRunId: "b" };
  const [lane] = lanesOf([parked, run("b", "/x", 20, 20)], 0, 30_000);
  expect(lane!.waits.flat().map(({ reason, from, to }) => [reason, from, to])).toEqual([
    ["paused", 0, 4_000],
    ["workspace_busy", 4_000, 6_000],
    ["parked", 9_000, 20_000],
  ]);
});

test("the next in line has the first row, however many waited before it", () => {
  const earlier = [1, 2, 3, 4, 5, 6].map((n) => run(`done${n}`, "/x", 0, 10 + n, 11 + n));
  const [lane] = lanesOf([run("urgent", "/x", 9), run("old", "/x", 1), ...earlier], 0, 30_000);
  expect(ids(lane!.waits).slice(0, 2)).toEqual([["urgent"], ["old"]]);
});

test("ticks fall on round times", () => {
  expect(ticksOf(1_500, 29_000)).toEqual({
    stepMs: 5_000,
    times: [5_000, 10_000, 15_000, 20_000, 25_000],
  });
});
