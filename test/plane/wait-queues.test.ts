import { expect, test } from "vitest";
import { maxReceiveCount } from "../../lib/plane/ports/queue.js";
import { createWorld, exclusiveProject, type World } from "../support/world.js";

async function titlesInOrder(world: World, count: number) {
  const titles = [];
  while (titles.length < count) {
    const run = await world.start();
    titles.push(run.issue?.title);
    await run.finish();
  }
  return titles;
}

async function busyFolder() {
  const world = await createWorld();
  const held = await world.issue({ project: "app", title: "held" });
  return { world, held, holder: await world.start() };
}

test("five runs that want one folder take it by priority, then age, and none is cancelled", async () => {
  const { world, holder } = await busyFolder();
  for (const priority of ["low", "medium", "critical", "medium", "high"] as const) {
    await world.issue({
      project: "app",
      priority,
      title: `${priority} ${(await world.runs()).length}`,
    });
  }
  await holder.finish();
  expect(await titlesInOrder(world, 5)).toEqual([
    "critical 3",
    "high 5",
    "medium 2",
    "medium 4",
    "low 1",
  ]);
  expect(new Set((await world.runs()).map(({ status }) => status))).toEqual(new Set(["succeeded"]));
});

test("a change of priority moves a run's place", async () => {
  const { world, holder } = await busyFolder();
  await world.issue({ project: "app", title: "old" });
  const young = await world.issue({ project: "app", title: "young" });
  await world.client.updateIssue(young.id, { priority: "high" });
  world.messages.length = 0;
  await holder.finish();
  expect(await titlesInOrder(world, 2)).toEqual(["young", "old"]);
});

test("a follow-up on the live issue keeps its rank against those that wait for the folder", async () => {
  const { world, held, holder } = await busyFolder();
  await world.issue({ project: "app", title: "before" });
  await world.comment(held);
  await world.issue({ project: "app", title: "after" });
  await holder.finish();
  expect(await titlesInOrder(world, 3)).toEqual(["before", "held", "after"]);
});

test("a newcomer does not pass a waiter whose nudge was lost, and the line's timer brings both on", async () => {
  const { world, holder } = await busyFolder();
  await world.issue({ project: "app", title: "waiter" });
  await world.advance("2h");

  await world.runnerApi.finishRun(holder.id, {
    leaseId: world.runner.leaseId,
    claimId: holder.claimId,
    ending: { outcome: "succeeded" },
  });
  world.messages.length = 0;
  const newcomer = await world.issue({ project: "app", title: "newcomer" });
  expect((await world.run(newcomer)).deferral?.reason).toBe("workspace_busy");
  await world.advance("100s");
  expect(await titlesInOrder(world, 2)).toEqual(["waiter", "newcomer"]);
});

test("one message carries a waiting run, backs off to an hour, and never nears the dead-letter count", async () => {
  const { world } = await busyFolder();
  const issue = await world.issue({ project: "app" });
  const carriers = () => world.messages.filter(({ queue }) => queue === "claim");
  expect(carriers()[0]!.at - world.now()).toBeGreaterThan(4_000);
  expect(carriers()[0]!.at - world.now()).toBeLessThanOrEqual(5_000);

  const delays = [];
  for (let count = 0; count < 12; count++) {
    await world.comment(issue);
    await world.advance("15m");
    expect(carriers()).toHaveLength(1);
    expect(carriers()[0]!.count).toBeLessThan(maxReceiveCount - 2);
    delays.push(carriers()[0]!.at - world.now());
  }
  expect(Math.max(...delays)).toBeGreaterThan(30 * 60_000);
  expect(Math.max(...delays)).toBeLessThanOrEqual(60 * 60_000);
  expect(await world.runs({ issue: issue.id })).toMatchObject([
    { status: "deferred", wakeCount: 13 },
  ]);
  expect(world.dead).toEqual([]);
});

test("two names for one folder share a line once the runner has reported the real path", async () => {
  const link = { ...exclusiveProject, workspace: { cwd: "/home/me/link" } };
  const world = await createWorld({ projects: { app: exclusiveProject, link } });
  await world.runner.sync({ realPaths: { "/home/me/link": "/src/app" } });
  await world.issue({ project: "app" });
  const second = await world.issue({ project: "link" });
  expect(await world.run(second)).toMatchObject({
    cwd: "/src/app",
    deferral: { reason: "workspace_busy" },
  });
});

test("`why` follows the waits to their cause, with the place in line", async () => {
  const { world, holder } = await busyFolder();
  await world.issue({ project: "app" });
  const blocker = await world.issue({ project: "app" });
  const issue = await world.issue({ blockedBy: [blocker.id] });
  expect((await world.client.explainIssue(issue.identifier)).steps).toMatchObject([
    { reason: "issue_dependencies_blocked", message: "ISO-1 waits: it is blocked by APP-3." },
    { reason: "workspace_busy", placeInLine: 2, nextCheckAt: expect.any(String) },
    { reason: "running", runId: holder.id, command: "wakelock logs APP-1 -f" },
  ]);

  await world.client.pause({ agent: "reviewer" });
  const paused = await world.issue({ assignee: "reviewer" });
  expect((await world.client.explainIssue(paused.id)).steps).toMatchObject([
    { command: "wakelock resume --agent reviewer" },
  ]);
  const idle = await world.issue({ assignee: null });
  expect((await world.client.explainIssue(idle.id)).steps).toMatchObject([
    { reason: "unassigned" },
  ]);

  const status = await world.client.getStatus();
  expect(status.live.map(({ id }) => id)).toEqual([holder.id]);
  expect(status.waiting.map((run) => run.issueIdentifier)).toEqual([
    "APP-2",
    "APP-3",
    "ISO-1",
    "ISO-2",
  ]);
});

test.each(["wake", "claim"] as const)(
  "hints for work that is stuck in the %s queue slow down",
  async (queue) => {
    const world = await createWorld();
    const send = world.plane.queue.send;
    let backlog = 0;
    world.plane.queue.send = async (name, messages) => {
      if (name === queue) backlog += messages.length;
      else await send(name, messages);
    };
    await world.issue();
    await world.advance("30m");
    // At first, then after 1.5, 3, 6, 12 and 24 minutes.
    expect(backlog).toBe(6);
  },
);
