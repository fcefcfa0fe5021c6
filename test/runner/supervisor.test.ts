import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { hashToken, parseToken } from "../../lib/model/token.js";
import {
  createFakePlane,
  type Interceptor,
  refusal,
  specOf,
  unavailable,
} from "./rig/fake-plane.js";
import { superviseVirtually } from "./rig/virtual.js";

const succeeded = { outcome: "succeeded" } as const;
const down: Interceptor = () => Promise.reject(unavailable());
const replyLost: Interceptor = (perform) => perform().then(() => Promise.reject(unavailable()));

/** The next call takes effect at once, but its reply comes only when the test lets it. */
function holdReply(intercept: { sync?: Interceptor }) {
  let deliver = (): void => undefined;
  const held = new Promise<void>((resolve) => {
    deliver = resolve;
  });
  intercept.sync = async (perform) => {
    intercept.sync = undefined;
    const reply = await perform();
    await held;
    return reply;
  };
  return deliver;
}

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

describe("starting and stopping", () => {
  test("a start whose reply is lost is repeated with the same token, and runs once", async () => {
    const { clock, plane, startOne, runs } = await superviseVirtually();
    plane.intercept.startRun = replyLost;
    const { offered } = await startOne();
    await clock.advance(6_000);
    plane.intercept.startRun = undefined;
    await clock.advance(10_000);
    expect(runs).toHaveLength(1);
    expect(offered.starts.length).toBeGreaterThan(2);
    const hashes = new Set(offered.starts.map(({ tokenHash }) => tokenHash));
    expect(hashes).toEqual(new Set([hashToken(runs[0]!.token)]));
    expect(parseToken(runs[0]!.token)).toEqual({ kind: "wlr", id: offered.spec.runId });
  });

  test("an assigned run that the runner does not know is started", async () => {
    const { clock, plane, offer, runs } = await superviseVirtually();
    const { leaseId } = plane.syncs[0]!;
    const { spec, starts } = offer();
    starts.push({ leaseId, claimId: spec.claimId, tokenHash: "" });
    await clock.advance(5_000);
    expect(runs.map(({ claimId }) => claimId)).toEqual([spec.claimId]);
  });

  test("a reply from before a run finished does not start it again", async () => {
    const { clock, plane, startOne, runs } = await superviseVirtually();
    const { run } = await startOne();
    const deliver = holdReply(plane.intercept);
    await clock.advance(5_000);
    run.end(succeeded);
    await clock.advance(1);
    deliver();
    await clock.advance(20_000);
    expect(runs).toHaveLength(1);
  });

  test("an overtaken reply counts for nothing", async () => {
    const { clock, plane, startOne, runs } = await superviseVirtually();
    const { run } = await startOne();
    const deliver = holdReply(plane.intercept);
    await clock.advance(5_000);
    run.end(succeeded);
    await clock.advance(30_000);
    deliver();
    await clock.advance(20_000);
    expect(runs).toHaveLength(1);
  });

  test("a stop that is delayed until the successor has started does nothing", async () => {
    const { clock, plane, startOne, runs } = await superviseVirtually();
    const { offered, run } = await startOne();
    plane.stop(offered);
    const deliver = holdReply(plane.intercept);
    await clock.advance(5_000);
    run.end({ outcome: "workspace_busy" });
    plane.offer({ ...offered.spec, claimId: randomUUID() });
    await clock.advance(15_000);
    deliver();
    await clock.advance(15_000);
    expect(runs[1]).toMatchObject({ isLive: true, stops: [] });
  });

  test("a run that a reply leaves out is left alone", async () => {
    const { clock, plane, startOne } = await superviseVirtually();
    const { run } = await startOne();
    plane.intercept.sync = async (perform) => ({ ...((await perform()) as object), assigned: [] });
    await clock.advance(300_000);
    expect(run).toMatchObject({ isLive: true, stops: [] });
  });

  test("a run that is stopped while its start is under way gets no process", async () => {
    const { clock, plane, startOne, runs } = await superviseVirtually();
    plane.intercept.startRun = replyLost;
    const { offered } = await startOne();
    plane.stop(offered);
    await clock.advance(6_000);
    plane.intercept.startRun = undefined;
    await clock.advance(10_000);
    expect([runs, offered.result?.ending]).toEqual([[], { outcome: "stopped" }]);
  });

  test("an assigned run whose spec cannot be read fails, rather than keep its locks", async () => {
    const { clock, plane, startOne } = await superviseVirtually();
    const unreadable = refusal(200, "invalid_reply", "Unknown adapter");
    plane.intercept.startRun = (perform) => perform().then(() => Promise.reject(unreadable));
    const { offered } = await startOne();
    await clock.advance(5_000);
    expect(offered.result?.ending).toMatchObject({ message: expect.stringContaining("adapter") });
  });

  test("a hundred offers all start at once, in order", async () => {
    const { clock, offer, runs } = await superviseVirtually();
    const offered = Array.from({ length: 100 }, offer);
    await clock.advance(5_000);
    expect(runs.map(({ claimId }) => claimId)).toEqual(offered.map(({ spec }) => spec.claimId));
  });
});

describe("reporting", () => {
  test("a result stays saved until it is acknowledged", async () => {
    const { clock, plane, startOne, saved } = await superviseVirtually();
    const { offered, run } = await startOne();
    plane.intercept.finishRun = down;
    run.end(succeeded);
    await clock.advance(60_000);
    expect([...saved.values()]).toMatchObject([{ ending: succeeded }]);
    plane.intercept.finishRun = undefined;
    await clock.advance(10_000);
    expect([saved.size, offered.result?.ending]).toEqual([0, succeeded]);
  });

  test("a fault in starting a run's processes fails that run", async () => {
    const run = () => {
      throw new Error("Out of descriptors");
    };
    const { offered } = await (await superviseVirtually({ run })).startOne();
    expect(offered.result?.ending).toMatchObject({ code: "runner_error" });
  });

  test("a result that is refused still ends the run", async () => {
    const { clock, startOne } = await superviseVirtually();
    const { offered, run } = await startOne();
    run.end({ outcome: "transient", message: "x".repeat(10_000) });
    await clock.advance(0);
    expect(offered.result?.ending).toMatchObject({ outcome: "failed", code: "runner_error" });
  });

  test("a predecessor's results go first, and only a lease known to be empty is released", async () => {
    const plane = createFakePlane();
    const { runId, claimId } = plane.offer(specOf({}, {})).spec;
    const [empty, elsewhere] = [randomUUID(), randomUUID()];
    const abandoned = [
      {
        leaseId: empty,
        isEmpty: true,
        reports: [{ runId, claimId, leaseId: empty, ending: succeeded }],
      },
      { leaseId: elsewhere, isEmpty: false, reports: [] },
    ];
    const { forgotten } = await superviseVirtually({ plane, abandoned });
    const order = ["finishRun", "releaseLease", "getRunnerSetup", "sync"];
    expect(plane.calls.map(({ name }) => name)).toEqual(order);
    expect([[...plane.revoked], forgotten]).toEqual([[empty], [empty]]);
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
