import { expect, test } from "vitest";
import { lanesOf, ticksOf } from "../../lib/dashboard/lanes.js";
import type { RunView } from "../../lib/model/run.js";

const iso = (seconds?: number) =>
  seconds === undefined ? null : new Date(seconds * 1_000).toISOString();

function run(id: string, cwd: string, created: number, claimed?: number, finished?: number) {
  const events = created === claimed ? [] : [{ status: "deferred" }];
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
  expect(ids(lane!.waits)).toEqual([["b"], ["c"]]);
  expect(lane!.waiting).toBe(1);
});

test("runs alongside get a row each, held folders come first, and idle ones are left out", () => {
  const runs = [
    run("old", "/old", 0, 0, 1),
    run("a", "/x", 5, 5, 9),
    run("b", "/x", 6, 6, 8),
    run("live", "/y", 7, 7),
  ];
  expect(lanesOf(runs, 4_000, 30_000).map((lane) => [lane.path, ids(lane.holds)])).toEqual([
    ["/y", [["live"]]],
    ["/x", [["a"], ["b"]]],
  ]);
});

test("ticks fall on round times", () => {
  expect(ticksOf(1_500, 29_000)).toEqual({
    stepMs: 5_000,
    times: [5_000, 10_000, 15_000, 20_000, 25_000],
  });
});
