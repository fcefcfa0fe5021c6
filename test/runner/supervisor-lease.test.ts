import { describe, expect, test } from "vitest";
import { createFakePlane, refusal } from "./rig/fake-plane.js";
import { down, holdReply } from "./rig/interceptors.js";
import { superviseVirtually } from "./rig/virtual.js";

const succeeded = { outcome: "succeeded" } as const;

describe("syncing", () => {
  test.each([
    [120_000, 12],
    [4_000, 60],
  ])("a lease of %i ms is renewed %i times a minute", async (leaseMs, times) => {
    const { plane, clock } = await superviseVirtually({ plane: createFakePlane({ leaseMs }) });
    await clock.advance(60_000);
    expect(plane.count("sync")).toBe(1 + times);
  });

  test("the long poll starts a run with no time passing", async () => {
    const plane = createFakePlane({ hasLongPoll: true });
    const { clock, offer, runs } = await superviseVirtually({ plane });
    for (const count of [1, 2]) {
      offer();
      await clock.advance(0);
      expect(runs).toHaveLength(count);
    }
  });

  test("with no long poll, a successor starts within a second, and then the pace drops", async () => {
    const { clock, plane, startOne, offer, runs } = await superviseVirtually();
    (await startOne()).run.end(succeeded);
    await clock.advance(400);
    offer();
    await clock.advance(500);
    expect(runs).toHaveLength(2);
    await clock.advance(5_000);
    const before = plane.count("sync");
    await clock.advance(20_000);
    expect(plane.count("sync") - before).toBe(4);
  });

  test.each([
    [true, 1],
    [false, 6],
  ])(
    "with hasLongPoll %s, a short run and the 4 s after it take %i syncs",
    async (hasLongPoll, syncs) => {
      const { clock, plane, startOne } = await superviseVirtually({
        plane: createFakePlane({ hasLongPoll }),
      });
      const before = plane.count("sync");
      (await startOne()).run.end(succeeded);
      await clock.advance(4_000);
      expect(plane.count("sync") - before).toBe(syncs);
    },
  );

  test("a sync reports silence, and the real paths of a new revision", async () => {
    const { clock, plane, startOne } = await superviseVirtually();
    const { run } = await startOne();
    Object.assign(plane.state, { revision: "2", paths: ["/app"] });
    await clock.advance(5_000);
    expect(plane.syncs.at(-1)).toMatchObject({
      running: [{ claimId: run.claimId, silentForMs: 7 }],
      realPaths: { "/app": "/real/app" },
    });
  });

  test("a sync that hangs does not cost the lease", async () => {
    const plane = createFakePlane({ leaseMs: 3_000 });
    const { clock, startOne } = await superviseVirtually({ plane });
    const { run } = await startOne();
    holdReply(plane.intercept);
    await clock.advance(60_000);
    expect(run.isLive).toBe(true);
  });

  test("an outage of minutes backs off, and its log lines fold", async () => {
    const { clock, plane, log } = await superviseVirtually();
    for (const name of ["sync", "releaseLease"] as const) plane.intercept[name] = down;
    await clock.advance(10 * 60_000);
    expect(plane.calls.length).toBeLessThan(100);
    plane.intercept.sync = plane.intercept.releaseLease = undefined;
    await clock.advance(20_000);
    expect(log.lines.filter((line) => line.includes("Still trying"))).toHaveLength(2);
    expect(log.lines.at(-1)).toContain("answers again");
  });

  test("a refused token ends the runner and its runs, and keeps their results", async () => {
    const { runner, clock, plane, startOne, saved } = await superviseVirtually();
    const { run } = await startOne();
    const refuse = () => Promise.reject(refusal(401, "invalid_token", "Unknown token"));
    plane.intercept.sync = plane.intercept.finishRun = refuse;
    await clock.advance(5_000);
    await expect(runner.done).rejects.toThrow("Unknown token");
    expect([run.isLive, saved.size]).toEqual([false, 1]);
  });

  test("a first sync that is refused is why the runner is never ready", async () => {
    const plane = createFakePlane();
    plane.intercept.sync = () => Promise.reject(refusal(400, "protocol_mismatch", "Upgrade it"));
    const { runner } = await superviseVirtually({ plane });
    await expect(runner.ready).rejects.toThrow("Upgrade it");
  });
});

describe("losing the lease", () => {
  test("runs are killed at 0.8 of the lease from when the last good sync was sent", async () => {
    const { clock, plane, startOne, deadlines } = await superviseVirtually();
    const { offered, run } = await startOne();
    const deliver = holdReply(plane.intercept);
    await clock.advance(5_000);
    const sentAt = clock.now();
    await clock.advance(4_000);
    plane.intercept.sync = down;
    deliver();
    await clock.advance(96_000 - 4_000 - 1);
    expect(run.isLive).toBe(true);
    await clock.advance(1);
    expect(offered.result?.ending).toEqual({ outcome: "lost", cause: "fenced" });
    const { monotonicMs, wallMs } = sentAt;
    expect(deadlines.at(-1)).toEqual({
      monotonicMs: monotonicMs + 96_000,
      wallMs: wallMs + 96_000,
    });
  });

  test.each([
    ["revoked", 0, "fenced"],
    ["slept through", 3_600_000, "slept"],
  ])("the runs of a lease that was %s are reported under it first", async (_, sleptMs, cause) => {
    const { clock, plane, startOne } = await superviseVirtually();
    const { offered } = await startOne();
    const { leaseId } = plane.syncs[0]!;
    if (sleptMs === 0) plane.revoked.add(leaseId);
    clock.time.wallMs += sleptMs;
    await clock.advance(5_000);
    expect(offered.result).toMatchObject({ leaseId, ending: { outcome: "lost", cause } });
    const order = ["finishRun", "releaseLease", "getRunnerSetup", "sync"];
    expect(plane.calls.slice(-4).map(({ name }) => name)).toEqual(order);
    expect((await startOne()).offered.starts[0]?.leaseId).not.toBe(leaseId);
  });
});

describe("leaving", () => {
  test("a drain takes no work, keeps syncing, and releases the lease after the last run", async () => {
    const { runner, clock, plane, startOne, offer } = await superviseVirtually();
    const { offered, run } = await startOne();
    void runner.drain();
    const late = offer();
    await clock.advance(300_000);
    expect([run.isLive, late.starts, plane.syncs.at(-1)?.draining]).toEqual([true, [], true]);
    run.end(succeeded);
    await runner.done;
    expect([offered.result?.ending, plane.revoked.size]).toEqual([succeeded, 1]);
    expect(clock.timers.size).toBe(0);
  });

  test("at the drain's deadline its runs are stopped as drained", async () => {
    const { runner, clock, startOne } = await superviseVirtually({ drainMs: 30_000 });
    const { run } = await startOne();
    void runner.drain();
    await clock.advance(29_999);
    expect(run.stops).toEqual([]);
    await clock.advance(1);
    expect(run.stops).toEqual([{ outcome: "lost", cause: "drained" }]);
  });

  test("a stop during an outage ends soon, and leaves the result for the next start", async () => {
    const { runner, clock, plane, startOne, saved, forgotten } = await superviseVirtually();
    const { run } = await startOne();
    plane.intercept.finishRun = down;
    void runner.stop();
    run.end(succeeded);
    await clock.advance(5_000);
    await runner.done;
    expect([saved.size, plane.revoked.size, forgotten]).toEqual([1, 0, []]);
  });

  test("a runner that never reached the control plane can be stopped", async () => {
    const plane = createFakePlane();
    plane.intercept.getRunnerSetup = down;
    const { runner } = await superviseVirtually({ plane });
    await runner.stop();
    await expect(runner.done).resolves.toBeUndefined();
  });
});

test("a run's candidate is recorded through an outage, but not once its lease is lost", async () => {
  const { plane, clock, startOne } = await superviseVirtually();
  const { offered, run } = await startOne();
  const [head, oldTarget, commit] = ["1", "2", "3"].map((digit) => digit.repeat(40));
  const candidate = { head, oldTarget, commit, verified: true, folder: null };
  const record = () => run.calls.recordCandidate(candidate, new AbortController().signal);
  plane.intercept.recordCandidate = down;
  const recorded = record();
  await clock.advance(1_000);
  plane.intercept.recordCandidate = undefined;
  await clock.advance(10_000);
  expect(await recorded).toBe("recorded");
  const { leaseId, claimId } = offered.starts[0];
  expect(offered.candidates).toEqual([{ ...candidate, leaseId, claimId }]);

  plane.intercept.recordCandidate = down;
  const late = record().catch(() => "gave up");
  plane.revoked.add(leaseId);
  await clock.advance(10_000);
  expect(await late).toBe("gave up");
});
