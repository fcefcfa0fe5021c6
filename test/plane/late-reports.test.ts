/** What the control plane keeps of a run whose runner crashed, came late or ran short. */
import { expect, test } from "vitest";
import { limits } from "../../lib/model/limits.js";
import { agent, baseConfig, createWorld, type World } from "../support/world.js";

const sessionOf = (id: string) => ({ id, adapter: "claude", cwd: "/app", totals: {} });
const usage = { costUsd: 4.5, tokens: 900 };
const spend = async ({ client }: World) => (await client.getStatus()).spend[0];

async function loseLease(world: World) {
  await world.runnerApi.releaseLease(world.runner.leaseId);
  world.silence();
  return world.connect();
}

test("a report after the lease was revoked keeps its cost, once, and its session", async () => {
  const world = await createWorld();
  await world.issue();
  const run = await world.start();
  const successor = await loseLease(world);
  for (const _ of [1, 2]) expect(await run.finish({ usage, session: sessionOf("s1") })).toBe(false);
  expect(await world.client.getRun(run.id)).toMatchObject({ status: "lost", usage });
  expect(await spend(world)).toMatchObject(usage);
  expect((await successor.start()).session?.id).toBe("s1");
});

test("a late report does not replace the session of a later run", async () => {
  const world = await createWorld();
  const issue = await world.issue();
  const run = await world.start();
  const successor = await loseLease(world);
  await (await successor.start()).finish({ session: sessionOf("newer") });
  await run.finish({ session: sessionOf("older") });
  await world.comment(issue);
  expect((await successor.start()).session?.id).toBe("newer");
});

test("progress outlasts a crash, and is not charged again with the result", async () => {
  const world = await createWorld();
  await world.issue();
  const report = ({ id, claimId }: { id: string; claimId: string }, leaseId: string) =>
    world.runnerApi.reportProgress(id, { leaseId, claimId, usage, session: sessionOf("s1") });
  await report(await world.start(), world.runner.leaseId);
  const successor = await loseLease(world);
  const retry = await successor.start();
  expect([retry.session?.id, await spend(world)]).toMatchObject(["s1", usage]);
  await report(retry, successor.leaseId);
  await retry.finish({ usage: { costUsd: 5, tokens: 1_000 } });
  expect(await spend(world)).toMatchObject({ costUsd: 9.5, tokens: 1_900 });
});

test.each(["drained", "slept", "crashed"] as const)(
  "runs that are %s are no agent's loop",
  async (cause) => {
    const world = await createWorld({ settings: { unattendedRunsPerIssue: 1 } });
    const issue = await world.issue();
    await (await world.start()).finish({ ending: { outcome: "lost", cause } });
    await (await world.start()).finish();
    expect((await world.client.getIssue(issue.id)).status).toBe("in_review");
  },
);

const shortage = (agentStarted: boolean) =>
  ({ ending: { outcome: "shortage", message: "The disk is full.", agentStarted } }) as const;

test("a shortage before the agent starts hands the same run back", async () => {
  const world = await createWorld();
  const issue = await world.issue();
  const run = await world.start();
  await world.runner.sync({ shortage: "The disk is full." });
  await run.finish(shortage(false));
  expect(await world.run(issue)).toMatchObject({
    id: run.id,
    deferral: { reason: "runner_offline" },
  });
  expect((await spend(world))?.runs).toBe(0);
  await world.runner.sync();
  expect((await world.start()).id).toBe(run.id);
});

test("a shortage during the work uses no attempt, until it has come ten times in a row", async () => {
  const world = await createWorld({ settings: { unattendedRunsPerIssue: 1 } });
  const issue = await world.issue();
  for (let count = 0; count < 10; count++) {
    expect((await world.run(issue)).attempt).toBe(0);
    await (await world.start()).finish(shortage(true));
    await world.advance("1m");
  }
  expect((await world.client.getIssue(issue.id)).notice?.message).toContain("10 of its runs");
});

const unknown = (signature: string) =>
  ({ ending: { outcome: "failed", code: "process_failed", message: "Odd.", signature } }) as const;

async function endRuns(world: World, results: readonly object[]) {
  const statuses = [];
  for (const result of results) {
    const issue = await world.issue();
    await (await world.start()).finish(result);
    statuses.push((await world.run(issue)).status);
  }
  return [...statuses, (await world.client.getAccount("team")).state];
}

test.each([
  [
    "one error three times",
    [unknown("a"), unknown("a"), unknown("a")],
    ["failed", "failed", "parked", "closed"],
  ],
  [
    "another error between",
    [unknown("a"), unknown("b"), unknown("a")],
    ["failed", "failed", "failed", "open"],
  ],
  [
    "a success between",
    [unknown("a"), unknown("a"), {}, unknown("a")],
    ["failed", "failed", "succeeded", "failed", "open"],
  ],
])("an account whose runs meet %s", async (_, results, expected) => {
  expect(await endRuns(await createWorld(), results)).toEqual(expected);
});

test("an unknown error that only the probe meets does not keep its account closed for good", async () => {
  const world = await createWorld();
  await endRuns(world, [unknown("a"), unknown("a"), unknown("a")]);
  const statuses = [];
  for (let count = 0; count < 4; count++) {
    await world.client.reopenAccount("team");
    const probe = await world.start();
    await probe.finish(unknown("a"));
    statuses.push((await world.client.getRun(probe.id)).status);
  }
  expect(statuses).toEqual(["parked", "parked", "parked", "failed"]);
  await world.client.reopenAccount("team");
  expect(await endRuns(world, [{}])).toEqual(["succeeded", "open"]);
});

test("a log past its limit keeps its start and its newest lines, in bounded space", async () => {
  const world = await createWorld();
  await world.issue();
  const { id } = await world.start();
  const size = limits.logChunkBytes;
  for (let count = 0; count < 128; count++) {
    const text = `${count}\n`.padStart(size, ".");
    await world.runnerApi.appendLog(id, {
      leaseId: world.runner.leaseId,
      offset: count * size,
      text,
    });
  }
  async function readInPages(maxBytes?: number) {
    let log = "";
    for (let offset = 0; offset < 128 * size; ) {
      const page = await world.client.readLog(id, offset, { maxBytes });
      [log, offset] = [log + page.text, page.nextOffset];
    }
    return log;
  }
  const log = await readInPages();
  expect((await readInPages(300_000)) === log).toBe(true);
  expect(log.replaceAll(".", "")).toMatch(
    /^0\n1\n[\d\n]+\[wakelock\] \d+ bytes were left out\n[\d\n]+127\n$/,
  );
  expect(log.length).toBeLessThan(limits.logBytes + 2 * size);
});

test("a retired host's teardowns hide no live one, and expire", async () => {
  const roomy = { maxConcurrentRuns: 1_000 };
  const world = await createWorld({
    settings: { worktreeRetention: "1s" },
    environments: { local: { kind: "local", ...roomy } },
    agents: { ...baseConfig.agents, coder: agent(roomy), reviewer: agent() },
  });
  async function leaveWorktree(runner: World["runner"]) {
    const issue = await world.issue();
    await (await runner.start()).finish({ worktreeMade: true });
    return () => world.client.updateIssue(issue.id, { status: "done" });
  }
  const closers = [];
  for (let count = 0; count < 205; count++) closers.push(await leaveWorktree(world.runner));
  await world.runnerApi.releaseLease(world.runner.leaseId);
  world.silence();
  const live = await world.connect("local", "new");
  closers.push(await leaveWorktree(live), await leaveWorktree(live));
  for (const close of closers) await close();
  world.skip("2s");
  await world.settle();
  expect((await live.sync()).errands).toHaveLength(2);
  for (let count = 0; count < 30; count++) await live.sync();
  expect(await world.table.query({ pk: "offer#local", limit: 300 })).toHaveLength(2);
  expect((await world.client.listWorkspaces()).items[2]?.problem).toContain(
    "No runner has the volume box",
  );
});

test("a run that was fenced while the store was down gets its attempt back", async () => {
  const world = await createWorld();
  const issue = await world.issue();
  const run = await world.start();
  await loseLease(world);
  expect((await world.run(issue)).attempt).toBe(1);
  await run.finish({ ending: { outcome: "lost", cause: "store_unavailable" } });
  expect((await world.run(issue)).attempt).toBe(0);
});
