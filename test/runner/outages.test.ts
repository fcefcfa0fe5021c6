/** The supervisor behind a proxy that answers in Wakelock's place, and on a machine in trouble. */
import { describe, expect, test } from "vitest";
import { ApiError } from "../../lib/client/transport.js";
import type { MergeResult } from "../../lib/model/change.js";
import { runnerEndpoints } from "../../lib/model/runner-endpoints.js";
import { createFakePlane, type FakePlane, type Interceptor, refusal } from "./rig/fake-plane.js";
import { superviseVirtually } from "./rig/virtual.js";

const succeeded = { outcome: "succeeded" } as const;
const targetCommit = "a".repeat(40);
const session = { id: "s1", adapter: "claude", cwd: "/app", totals: {} };

const page =
  (status: number, retryAfterMs?: number): Interceptor =>
  () =>
    Promise.reject(new ApiError(status, "http_error", "<html>", { retryAfterMs }));

function interceptAll(plane: FakePlane, interceptor: Interceptor | undefined) {
  for (const name of Object.keys(runnerEndpoints))
    Object.assign(plane.intercept, { [name]: interceptor });
}

describe("a proxy's own answer", () => {
  const statuses = [200, 302, 400, 401, 403, 404, 408, 413];

  test.each(statuses)("of %i costs neither a live run nor a result", async (status) => {
    const { clock, plane, startOne } = await superviseVirtually();
    const [ending, living] = [await startOne(), await startOne()];
    interceptAll(plane, page(status));
    ending.run.end({ outcome: "transient", message: "Overloaded" });
    await clock.advance(60_000);
    interceptAll(plane, undefined);
    await clock.advance(10_000);
    expect(ending.offered.result?.ending).toEqual({ outcome: "transient", message: "Overloaded" });
    expect(living.run).toMatchObject({ isLive: true, stops: [] });
  });

  test.each(statuses)(
    "of %i from the start, or past the fence, does not end the runner",
    async (status) => {
      const plane = createFakePlane();
      interceptAll(plane, page(status));
      const { clock, startOne } = await superviseVirtually({ plane });
      for (const _ of ["at the start", "with a run"]) {
        interceptAll(plane, page(status));
        await clock.advance(600_000);
        interceptAll(plane, undefined);
        expect((await startOne()).run.isLive).toBe(true);
      }
    },
  );

  test("is waited out for its Retry-After, but never into the fence", async () => {
    const { clock, plane, startOne } = await superviseVirtually();
    const { run } = await startOne();
    plane.intercept.sync = page(429, 20_000);
    const before = plane.count("sync");
    await clock.advance(24_000);
    expect(plane.count("sync") - before).toBe(1);
    plane.intercept.sync = page(429, 3_600_000);
    await clock.advance(40_000);
    plane.intercept.sync = undefined;
    await clock.advance(300_000);
    expect(run.isLive).toBe(true);
  });

  test("that refuses one result for its text gets that result without the text", async () => {
    const { clock, plane, startOne } = await superviseVirtually();
    const { offered, run } = await startOne();
    plane.intercept.finishRun = (perform, body) =>
      JSON.stringify(body).includes("<script>") ? page(403)(perform, body) : perform();
    run.end({ outcome: "failed", code: "process_failed", message: "<script>" });
    await clock.advance(30_000);
    expect(offered.result).toBeUndefined();
    await clock.advance(120_000);
    expect(offered.result?.ending).toMatchObject({
      code: "process_failed",
      message: expect.stringContaining("proxy"),
    });
  });

  test.each([
    { outcome: "conflict", targetCommit, files: ["<script>"] },
    { outcome: "verification_failed", targetCommit, output: "<script>" },
    { outcome: "refused", message: "<script>" },
  ] as MergeResult[])("that refuses a merge's text still gets its $outcome", async (merge) => {
    const { clock, plane, startOne } = await superviseVirtually();
    const { offered, run } = await startOne();
    plane.intercept.finishRun = (perform, body) =>
      JSON.stringify(body).includes("<script>") ? page(403)(perform, body) : perform();
    run.end(succeeded, { merge });
    await clock.advance(150_000);
    expect(offered.result?.merge?.outcome).toBe(merge.outcome);
  });

  test("that passes for an acknowledgement is found out by the next sync", async () => {
    const { clock, plane, startOne, runs } = await superviseVirtually();
    const { offered, run } = await startOne();
    plane.intercept.finishRun = async () => {
      plane.intercept.finishRun = undefined;
      return { accepted: true };
    };
    run.end(succeeded);
    await clock.advance(10_000);
    expect([offered.result?.ending, runs.length]).toEqual([succeeded, 1]);
  });
});

test("an unknown environment ends a runner at its start, and not later", async () => {
  const unknown = () => Promise.reject(refusal(404, "environment_not_found", "No such"));
  const plane = createFakePlane();
  plane.intercept.getRunnerSetup = unknown;
  await expect((await superviseVirtually({ plane })).runner.ready).rejects.toThrow("No such");

  const later = await superviseVirtually();
  later.plane.intercept.getRunnerSetup = unknown;
  later.plane.revoked.add(later.plane.syncs[0]!.leaseId);
  await later.clock.advance(60_000);
  later.plane.intercept.getRunnerSetup = undefined;
  expect((await later.startOne()).run.isLive).toBe(true);
});

describe("a shortage", () => {
  const shortage = "The disk is full.";

  test("that a run meets is told in each sync, and no offer is taken until it passes", async () => {
    const { clock, plane, machine, startOne, offer } = await superviseVirtually();
    const { run } = await startOne();
    machine.shortage = shortage;
    run.end({ outcome: "shortage", message: shortage, agentStarted: false });
    const waiting = offer();
    await clock.advance(60_000);
    expect([plane.syncs.at(-1)?.shortage, waiting.starts]).toEqual([shortage, []]);
    machine.shortage = undefined;
    await clock.advance(1_000);
    expect([plane.syncs.at(-1)?.shortage, waiting.starts.length]).toEqual([undefined, 1]);
  });

  test("that prevents a lease's set-up is told too, and the runner comes back", async () => {
    const { clock, plane, machine, offer } = await superviseVirtually({ shortage });
    const waiting = offer();
    await clock.advance(600_000);
    expect([plane.syncs.at(-1)?.shortage, waiting.starts]).toEqual([shortage, []]);
    machine.shortage = undefined;
    await clock.advance(2_000);
    expect(waiting.starts).toHaveLength(1);
  });
});

test("a session is reported within a second, usage less often, and both are saved at once", async () => {
  const { clock, plane, startOne, saved } = await superviseVirtually();
  const { offered, run } = await startOne();
  run.progress({ session });
  await clock.advance(1_000);
  expect(offered.progress).toMatchObject({ session });
  for (let tokens = 1; tokens <= 30; tokens++) {
    run.progress({ usage: { costUsd: 0, tokens } });
    await clock.advance(1_000);
  }
  const known = { session, usage: { tokens: 30 } };
  expect([plane.count("reportProgress"), offered.progress]).toMatchObject([3, known]);
  expect([...saved.values()]).toMatchObject([{ ...known, ending: { cause: "crashed" } }]);
});

test("a fence for want of the control plane's store is reported as that", async () => {
  const { clock, plane, startOne } = await superviseVirtually();
  const { offered } = await startOne();
  plane.intercept.sync = () => Promise.reject(refusal(503, "store_unavailable", "Disk full"));
  await clock.advance(120_000);
  expect(offered.result?.ending).toEqual({ outcome: "lost", cause: "store_unavailable" });
});
