import { expect, test } from "vitest";
import { refusal, reopen } from "../support/quota.js";
import { agent, createWorld, type World } from "../support/world.js";

const gate = (world: World) => world.client.getAccount("team");
const reopensIn = async (world: World) =>
  Math.round((Date.parse((await gate(world)).reopensAt!) - world.now()) / 60_000);

async function runHook(world: World, ok: boolean) {
  const [id] = (await world.runner.sync()).errands;
  const attemptId = crypto.randomUUID();
  const take = (attemptId: string) =>
    world.runnerApi.takeErrand(id!, { leaseId: world.runner.leaseId, attemptId });
  expect((await take(attemptId)).spec).toMatchObject({ command: "./rotate", timeoutMs: 30_000 });
  expect((await take(crypto.randomUUID())).spec).toBeNull();
  await world.runnerApi.finishErrand(id!, { attemptId, ok });
  await world.settle();
}

test("200 runs parked on one account each resume their own issue, with one hook call and one probe", async () => {
  const world = await createWorld({
    environments: { local: { kind: "local", maxConcurrentRuns: 200 } },
    accounts: { team: { quotaHook: "./rotate" } },
    agents: { coder: agent({ account: "team", maxConcurrentRuns: 200 }) },
  });
  const issues = [];
  for (let count = 0; count < 200; count++) issues.push((await world.issue()).id);
  for (const run of await world.startAll()) await run.finish(refusal());
  expect((await world.runner.sync()).errands).toHaveLength(1);
  await runHook(world, true);

  const probe = await world.start();
  expect(await gate(world)).toMatchObject({ state: "probing", probeRunId: probe.id });
  await probe.finish();
  const resumed = [probe, ...(await world.startAll())];
  expect(resumed.map((run) => run.issue?.id).sort()).toEqual(issues.sort());
  expect(new Set(resumed.map((run) => run.wakeReason))).toEqual(
    new Set(["provider_quota_exhausted_recovered"]),
  );
  expect(await world.runner.sync()).toMatchObject({ errands: [] });
  expect(world.metrics.filter((metric) => metric === "RecoveryScoped")).toHaveLength(200);
});

test("200 runs that one account refuses each go on with their own issue on the next", async () => {
  const world = await createWorld({
    environments: { local: { kind: "local", maxConcurrentRuns: 200 } },
    accounts: { team: {}, spare: {} },
    agents: { coder: agent({ account: ["team", "spare"], maxConcurrentRuns: 200 }) },
  });
  for (let count = 0; count < 200; count++) await world.issue();
  const refused = await world.startAll();
  for (const run of refused) {
    const session = { id: run.id, adapter: "process", cwd: run.workspace.path, totals: {} };
    await run.finish({ ...refusal(world.now() + 86_400_000), session });
  }

  const resumed = await world.startAll();
  expect(resumed).toHaveLength(200);
  expect(new Map(resumed.map((run) => [run.issue?.id, run.session?.id]))).toEqual(
    new Map(refused.map((run) => [run.issue?.id, run.id])),
  );
  expect(new Set(resumed.map((run) => run.agent.account))).toEqual(new Set(["spare"]));
  expect(await gate(world)).toMatchObject({ state: "closed" });
});

test("17 agents on an account start nothing until its reset, though wakes keep coming", async () => {
  const names = Array.from({ length: 17 }, (_, index) => `a${index}`);
  const world = await createWorld({
    agents: Object.fromEntries(names.map((name) => [name, agent({ account: "team" })])),
  });
  await world.issue({ assignee: "a0" });
  await (await world.start()).finish(refusal(world.now() + 7 * 86_400_000));
  for (const assignee of names) {
    await world.issue({ assignee });
    await world.wake({ agent: assignee });
    world.skip("9h");
    await world.runner.sync();
    expect(await world.startAll()).toEqual([]);
  }
  world.skip("15h");
  await world.runner.sync();
  await world.advance("1s");
  expect(await world.startAll()).toHaveLength(1);
});

test("a provider that still refuses after its stated reset costs one probe, and minutes", async () => {
  const world = await createWorld();
  await world.issue();
  await world.issue();
  const resetAt = world.now() + 120_000;
  for (const run of await world.startAll()) await run.finish(refusal(resetAt));
  await world.advance("121s");
  await (await world.start()).finish(refusal(resetAt));
  expect(await reopensIn(world)).toBe(5);
  expect(await world.startAll()).toEqual([]);
});

test("with no reset time the gate backs off from 5 minutes to an hour, and uses no attempt", async () => {
  const world = await createWorld();
  const issue = await world.issue();
  const waits = [];
  for (let count = 0; count < 12; count++) {
    await (await world.start()).finish(refusal());
    waits.push(await reopensIn(world));
    await reopen(world);
  }
  expect(waits.slice(0, 6)).toEqual([5, 10, 20, 40, 60, 60]);
  expect(await world.run(issue)).toMatchObject({ status: "claimed", attempt: 0 });
});

test("an expired login closes the gate, says why at once, and keeps the work", async () => {
  const world = await createWorld({ settings: { webhookUrl: "http://127.0.0.1/hook" } });
  const issue = await world.issue();
  await (await world.start()).finish({
    ending: { outcome: "auth", message: "OAuth token has expired" },
  });
  expect(await gate(world)).toMatchObject({
    state: "closed",
    reason: "provider_auth_failed",
    message: "OAuth token has expired",
  });
  expect(await world.client.getIssue(issue.id)).toMatchObject({
    status: "in_progress",
    notice: { code: "provider_auth_failed" },
  });
  expect(world.posts).toMatchObject([{ event: "login_failed", account: "team" }]);
  expect((await world.client.explainIssue(issue.id)).steps[0]!.message).toContain(
    "(OAuth token has expired)",
  );
  await reopen(world);
  expect((await world.start()).issue).toMatchObject({ id: issue.id, notice: null });
});

test("a refusal from before the last reopening does not close the gate, and is recovered at once", async () => {
  const world = await createWorld();
  await world.issue();
  await world.issue();
  const [first, second] = await world.startAll();
  await first!.finish(refusal());
  await reopen(world);
  await (await world.start()).finish();
  await second!.finish(refusal());
  expect((await gate(world)).state).toBe("open");
  expect((await world.start()).issue?.id).toBe(second!.issue?.id);
});

test("a run that was claimed before the gate closed does not start", async () => {
  const world = await createWorld();
  await world.issue();
  const run = await world.start();
  const issue = await world.issue();
  await run.finish(refusal());
  expect(await world.startAll()).toEqual([]);
  expect((await world.run(issue)).deferral?.reason).toBe("provider_capacity");
});

test("a probe that fails passes the probe on, and one that runs for a minute opens the gate", async () => {
  const world = await createWorld();
  for (let count = 0; count < 3; count++) await world.issue();
  for (const run of await world.startAll()) await run.finish(refusal());
  await reopen(world);
  await (await world.start()).finish({
    ending: { outcome: "failed", code: "process_failed", message: "1" },
  });
  await world.start();
  await world.advance("59s");
  expect(await world.startAll()).toEqual([]);
  await world.advance("2s");
  expect(await world.startAll()).toHaveLength(1);
});

test("a hook that fails leaves the gate closed, and one runs at most once a minute", async () => {
  const world = await createWorld({ accounts: { team: { quotaHook: "./rotate" } } });
  await world.issue();
  await (await world.start()).finish(refusal());
  await runHook(world, false);
  expect((await gate(world)).state).toBe("closed");

  await reopen(world);
  await (await world.start()).finish(refusal());
  await world.advance("59s");
  expect((await world.runner.sync()).errands).toEqual([]);
  await world.advance("62s");
  await runHook(world, true);
  expect(await world.startAll()).toHaveLength(1);
});
