/** How the supervisor starts, stops and reports runs. */
import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { hashToken, parseToken } from "../../lib/model/token.js";
import { createFakePlane, refusal, specOf } from "./rig/fake-plane.js";
import { down, holdReply, replyLost } from "./rig/interceptors.js";
import { superviseVirtually } from "./rig/virtual.js";

const succeeded = { outcome: "succeeded" } as const;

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
