import { describe, expect, test } from "vitest";
import { agent, baseConfig, createWorld, type World } from "../support/world.js";

/** Issues in the inbox: assigned and open, with their first runs cancelled. */
async function idleIssues(world: World, fields: Parameters<World["issue"]>[0][]) {
  const issues = [];
  for (const each of fields) {
    const issue = await world.issue({ status: "backlog", ...each });
    issues.push(await world.client.updateIssue(issue.id, { status: "todo" }));
    await world.client.cancelRun((await world.run(issue)).id);
  }
  await world.settle();
  return issues;
}

test("a wake is kept for 30 days, and for a year if it has a note", async () => {
  const world = await createWorld();
  const daysKept = async (note?: string) => {
    const { id } = await world.wake({ agent: "coder", note });
    const item = await world.table.get({ pk: `wake#${id}`, sk: "-" });
    return Math.round((item!.expiresAtSeconds! - world.now() / 1_000) / 86_400);
  };
  expect([await daysKept(), await daysKept("Read this")]).toEqual([30, 365]);
});

test("wakes merge into the pending run of their agent and issue, and never into a live one", async () => {
  const world = await createWorld();
  const [issue, other] = [await world.issue(), await world.issue({ status: "backlog" })];
  const live = await world.start();
  const wake = (id: string) => world.wake({ agent: "coder", issue: id });
  const wakes = [
    await wake(issue.id),
    await wake(issue.identifier.toLowerCase()),
    await wake(other.id),
  ];
  expect(wakes.map(({ outcome }) => outcome)).toEqual(["queued", "coalesced", "queued"]);
  expect(wakes[1]).toMatchObject({ runId: wakes[0]!.runId, issueId: issue.id });
  expect(new Set([live.id, wakes[0]!.runId, wakes[2]!.runId]).size).toBe(3);
});

test("an idempotency key is per agent, returns the first wake, and lasts 30 days", async () => {
  const world = await createWorld();
  const wake = (agent: string) => world.wake({ agent, idempotencyKey: "nightly" });
  const first = await wake("coder");
  expect(await wake("coder")).toEqual(first);
  expect((await wake("reviewer")).id).not.toBe(first.id);
  world.skip("30d");
  expect((await wake("coder")).runId).not.toBe(first.runId);
});

test("a producer's message that is delivered twice makes one run", async () => {
  const world = await createWorld();
  const record = {
    messageId: "m1",
    receiptHandle: "r",
    body: '{"agent":"coder"}',
    attributes: { ApproximateReceiveCount: "1" },
  };
  await world.handlers.wake({ Records: [record] });
  await world.settle();
  await world.handlers.wake({ Records: [record] });
  expect(await world.start()).toMatchObject({ role: "taskless", wakeReason: "on_demand" });
});

test("a bad message goes to the dead-letter queue with a reason, and its batch goes on", async () => {
  const world = await createWorld();
  const bodies = ["{", '{"agent":"coder","isue":"APP-1"}', "null", '{"agent":"coder"}'];
  const Records = bodies.map((body, id) => ({
    messageId: `m${id}`,
    receiptHandle: "r",
    body,
    attributes: { ApproximateReceiveCount: "1" },
  }));
  expect(await world.handlers.wake({ Records })).toEqual({ batchItemFailures: [] });
  expect((await world.client.listDeadLetters()).items.map(({ reason }) => reason)).toEqual([
    expect.stringContaining("not JSON"),
    expect.stringContaining('"isue"'),
    expect.stringContaining("expected object"),
  ]);
  expect(await world.startAll()).toHaveLength(1);
});

test("a producer's wake is not acknowledged while the store is down, and can be redriven", async () => {
  const world = await createWorld({}, { online: false });
  world.expectsErrors = true;
  const commit = world.table.commit;
  world.table.commit = () => Promise.reject(new Error("The store is down"));
  await world.plane.queue.send("wake", [{ body: '{"agent":"coder"}', delayMs: 0 }]);
  await world.advance("1h");
  expect(world.dead).toMatchObject([{ reason: "Failed 8 times: The store is down" }]);

  world.table.commit = commit;
  expect(await world.client.redriveDeadLetters()).toEqual({ moved: 1 });
  await world.settle();
  expect(await world.runs()).toHaveLength(1);
});

test("a wake whose every hint is lost still runs", async () => {
  const world = await createWorld();
  await world.client.createIssue({ title: "Work", assignee: "coder" });
  world.messages.length = 0;
  await world.advance("100s");
  expect(await world.startAll()).toHaveLength(1);
});

describe("an unscoped wake", () => {
  test("takes in_progress before todo, then priority, then age", async () => {
    const world = await createWorld({}, { online: false });
    const issues = await idleIssues(world, [{}, { priority: "low" }, { priority: "high" }, {}]);
    await world.client.updateIssue(issues[1]!.id, { status: "in_progress" });
    const taken = [];
    for (const _ of issues) taken.push((await world.wake({ agent: "coder" })).issueId);
    expect(taken).toEqual([1, 2, 0, 3].map((index) => issues[index]!.id));
  });

  test("passes over issues that a gate would stop, or that wait for children", async () => {
    const world = await createWorld({}, { online: false });
    const blocker = await world.issue({ assignee: null });
    const [held, , , parent, free] = await idleIssues(world, [
      {},
      { project: "app" },
      { blockedBy: [blocker.id] },
      {},
      {},
    ]);
    await world.client.holdIssue(held!.id);
    await world.client.pause({ project: "app" });
    await world.issue({ assignee: null, parent: parent!.id });
    expect((await world.wake({ agent: "coder" })).issueId).toBe(free!.id);
    expect((await world.wake({ agent: "coder" })).issueId).toBeNull();
  });

  test("lands on an issue of its own when 20 are handled at once", async () => {
    const world = await createWorld({}, { online: false });
    const issues = await idleIssues(world, Array(20).fill({}));
    const wakes = await Promise.all(issues.map(() => world.client.createWake({ agent: "coder" })));
    const attributes = { ApproximateReceiveCount: "1" };
    const deliveries = world.messages
      .filter(({ queue }) => queue === "wake")
      .map(({ id, body }) => ({ messageId: id, receiptHandle: id, body, attributes }));
    await Promise.all(deliveries.map((record) => world.handlers.wake({ Records: [record] })));
    await world.advance("5s");
    const landed = await Promise.all(
      wakes.map(async ({ id }) => (await world.client.getWake(id)).issueId),
    );
    expect(landed.sort()).toEqual(issues.map(({ id }) => id).sort());
  });

  test("makes a task-less run that cannot reach for an issue whose own run is queued", async () => {
    const world = await createWorld();
    await world.wake({ agent: "coder" });
    const run = await world.start();
    await world.client.pause();
    const issue = await world.issue({ project: null });
    await expect(run.client.updateIssue(issue.id, { status: "in_progress" })).rejects.toMatchObject(
      { status: 403 },
    );
    expect((await world.client.getRun(run.id)).issueId).toBeNull();
  });
});

test("a timer starts nothing while there is no work, and takes work when there is", async () => {
  const world = await createWorld({
    agents: { ...baseConfig.agents, coder: agent({ heartbeat: "10m" }) },
  });
  await world.advance("35m");
  expect(await world.runs()).toEqual([]);

  const [issue] = await idleIssues(world, [{}]);
  await world.advance("6m");
  expect(await world.start()).toMatchObject({
    wakeReason: "heartbeat_timer",
    issue: { id: issue!.id },
  });
});

describe("no wake is lost:", () => {
  test("a child that finishes while its parent's run is live gives the parent a follow-up", async () => {
    const world = await createWorld();
    const parent = await world.issue();
    const run = await world.start();
    const child = await run.client.createIssue({
      title: "Part",
      parent: parent.id,
      assignee: "reviewer",
      executionWorkspaceSettings: { mode: "isolated_workspace" },
    });
    expect(child.advice).toContain("end your run");
    const childRun = await world.start();
    expect(childRun.workspace.parentBranch).toBe(run.workspace.branch);
    await childRun.finish();
    await run.finish();
    expect(await world.start()).toMatchObject({
      wakeReason: "issue_children_completed",
      issue: { id: parent.id },
    });
  });

  test("a parent stays in progress until its last child settles", async () => {
    const world = await createWorld();
    const parent = await world.issue();
    const run = await world.start();
    const create = () => run.client.createIssue({ title: "Part", parent: parent.id });
    const children = [await create(), await create()];
    await run.finish();
    expect((await world.client.getIssue(parent.id)).status).toBe("in_progress");
    await world.client.updateIssue(children[0]!.id, { status: "blocked" });
    expect(await world.startAll()).toEqual([]);
    await world.client.updateIssue(children[1]!.id, { status: "done" });
    expect((await world.start()).wakeReason).toBe("issue_children_completed");
  });

  test("when A holds an issue and mentions B, B runs when A ends, and leaves the status alone", async () => {
    const world = await createWorld();
    const issue = await world.issue();
    const run = await world.start();
    await run.client.createComment(issue.id, { body: "@Reviewer, please check." });
    expect((await world.run(issue)).deferral).toMatchObject({
      reason: "issue_busy",
      holderRunId: run.id,
    });
    await run.finish();
    const mentioned = await world.start();
    expect(mentioned).toMatchObject({
      agentId: "reviewer",
      wakeReason: "issue_comment_mentioned",
      issue: { status: "in_review" },
    });
    await mentioned.finish({
      ending: { outcome: "failed", code: "process_failed", message: "Exit 1" },
    });
    expect(await world.client.getIssue(issue.id)).toMatchObject({
      status: "in_review",
      notice: { runId: mentioned.id },
    });
  });

  test("fan-out to more agents and dependants than a commit holds reaches them all", async () => {
    const names = Array.from({ length: 45 }, (_, index) => `a${index}`);
    const world = await createWorld(
      { agents: Object.fromEntries(names.map((name) => [name, agent()])) },
      { online: false },
    );
    const issue = await world.issue({ assignee: null });
    await world.comment(issue, names.map((name) => `@${name}`).join(" "));
    expect((await world.runs()).map((run) => run.agent).sort()).toEqual(names.toSorted());

    await world.client.updateIssue(issue.id, { priority: "low" });
    for (const assignee of names) await world.issue({ assignee, blockedBy: [issue.id] });
    await world.client.updateIssue(issue.id, { status: "done" });
    await world.settle();
    const waiting = await world.runs({ status: "deferred" });
    expect(waiting.map((run) => [run.deferral?.reason, run.wakeCount])).toEqual(
      Array(45).fill(["runner_offline", 2]),
    );
  });
});

describe("loops end:", () => {
  test("what a run writes on its own issue never wakes its own agent", async () => {
    const world = await createWorld();
    const issue = await world.issue();
    const run = await world.start();
    await run.client.createComment(issue.id, { body: "Note to @coder" });
    await run.client.updateIssue(issue.id, { status: "todo" });
    await run.finish({ summary: "@coder is done" });
    expect(await world.runs()).toHaveLength(1);
  });

  test("two agents that mention each other stop at 10 runs, until a person speaks", async () => {
    const world = await createWorld();
    const issue = await world.issue();
    for (let runs = await world.startAll(); runs[0]; runs = await world.startAll()) {
      await runs[0].client.createComment(issue.id, { body: "@coder @reviewer your turn" });
      await runs[0].finish();
    }
    expect(await world.runs({ status: "succeeded" })).toHaveLength(10);
    expect(await world.client.getIssue(issue.id)).toMatchObject({
      status: "blocked",
      notice: { code: "unattended_limit", runId: (await world.run(issue)).id },
    });
    await world.comment(issue, "Carry on");
    expect(await world.startAll()).toHaveLength(1);
  });

  test("agents that make issue after issue stop at the family's limit", async () => {
    const world = await createWorld({ settings: { unattendedRunsPerFamily: 12 } });
    await world.issue();
    for (let runs = await world.startAll(); runs.length > 0; runs = await world.startAll()) {
      for (const run of runs) {
        await run.client.createIssue({ title: "More", assignee: "coder" });
        await run.client.createIssue({ title: "More", assignee: "coder" });
        await run.finish();
      }
    }
    expect(await world.runs({ status: "succeeded" })).toHaveLength(12);
    const blocked = (await world.client.listIssues({ status: "blocked" })).items;
    expect(blocked.map(({ notice }) => notice?.code)).toEqual(Array(13).fill("unattended_limit"));
  });
});
