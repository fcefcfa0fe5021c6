/** Several hosts in one environment. `box` is the world's own runner, and `tower` is a second. */
import { describe, expect, test } from "vitest";
import { createDeliveryWorld, type Started, verify } from "../support/delivery.js";
import { agent, type World } from "../support/world.js";

type Runner = World["runner"];

async function twoHosts(...options: Partial<Parameters<typeof createDeliveryWorld>>) {
  const world = await createDeliveryWorld(options[0] ?? {}, options[1]);
  const [box, tower] = [world.runner, await world.connect("local", "tower")];
  const counts = async () => [(await box.startAll()).length, (await tower.startAll()).length];
  const why = async (issue: { id: string }) =>
    (await world.client.explainIssue(issue.id)).steps[0]!.message;
  async function stop(runner: Runner) {
    world.silence(runner);
    await world.runnerApi.releaseLease(runner.leaseId);
  }
  /** Leaves an issue's work on `tower`, and both hosts idle, so that new work would go to `box`. */
  async function workedOnTower(project = "iso") {
    await world.issue();
    const other = await box.start();
    const issue = await world.issue({ project });
    const run = await tower.start();
    await other.finish();
    await (project === "iso" ? world.work(run, "a") : run.finish());
    return issue;
  }
  return Object.assign(world, { box, tower, counts, why, stop, workedOnTower });
}

describe("new work", () => {
  test.each(["iso", null])("in project %s is shared evenly", async (project) => {
    const world = await twoHosts();
    for (let count = 0; count < 6; count++) await world.issue({ project });
    expect(await world.counts()).toEqual([3, 3]);
  });

  test("goes to the host with the fewest live runs", async () => {
    const world = await twoHosts();
    for (let count = 0; count < 6; count++) await world.issue();
    await world.box.startAll();
    for (const run of await world.tower.startAll()) await run.finish();
    for (let count = 0; count < 3; count++) await world.issue();
    expect(await world.counts()).toEqual([0, 3]);
  });

  test("is shared by machines, where two have one volume", async () => {
    const world = await twoHosts();
    await world.runnerApi.sync({
      ...{ protocol: 1, environment: "local", leaseId: crypto.randomUUID(), draining: false },
      ...{ host: "twin", volume: "tower", root: "/data", realPaths: {}, running: [] },
    });
    for (let count = 0; count < 6; count++) await world.issue();
    expect(await world.counts()).toEqual([2, 4]);
  });

  test.each([
    ["drains", (world) => world.box.sync({ draining: true })],
    ["runs short", (world) => world.box.sync({ shortage: "The disk is full." })],
    ["leaves", (world) => world.stop(world.box)],
  ])("moves at once if its host %s before starting it", async (_, act) => {
    const world = await twoHosts();
    await world.issue();
    await world.issue({ project: "app" });
    await world.issue({ project: null });
    await act(world);
    const runs = await world.tower.startAll();
    expect(runs.map(({ workspace }) => workspace.movedFrom)).toEqual([null, null, null]);
    expect((await world.client.listWorkspaces()).items).toMatchObject([{ volume: "tower" }]);
  });

  test("without an issue stays in the agent's one folder", async () => {
    const world = await twoHosts();
    await world.issue();
    await world.wake({ agent: "reviewer" });
    expect(await world.counts()).toEqual([2, 0]);
  });
});

describe("an exclusive folder", () => {
  test.each([0, 1])("is two folders, and a waiter takes whichever comes free (%i)", async (at) => {
    const world = await twoHosts();
    const issues = [];
    for (let count = 0; count < 4; count++) issues.push(await world.issue({ project: "app" }));
    const hosts = [world.box, world.tower];
    const holders = [await world.box.start(), await world.tower.start()];
    expect(await world.why(issues[2]!)).toContain("/src/app is in use on every host");

    await holders[at]!.finish();
    expect((await hosts[at]!.start()).issue?.id).toBe(issues[2]!.id);
    await holders[1 - at]!.finish();
    expect((await hosts[1 - at]!.start()).issue?.id).toBe(issues[3]!.id);
  });

  test("is taken where it is free, though that host has more runs", async () => {
    const world = await twoHosts();
    await world.issue({ project: "app" });
    await world.issue();
    await world.issue({ project: "app" });
    expect(await world.counts()).toEqual([1, 2]);
  });

  test("on a host that joins later is used by the runs that were waiting", async () => {
    const world = await createDeliveryWorld({});
    for (let count = 0; count < 3; count++) await world.issue({ project: "app" });
    await world.start();
    const tower = await world.connect("local", "tower");
    await (await tower.start()).finish();
    expect((await tower.start()).issue?.identifier).toBe("APP-3");
  });

  test("on twenty hosts is found by a waiter within a wait queue's timer", async () => {
    const world = await createDeliveryWorld(
      {},
      {
        environments: { local: { kind: "local", maxConcurrentRuns: 30 } },
        agents: { coder: agent({ maxConcurrentRuns: 30 }) },
      },
    );
    const hosts = [world.runner];
    while (hosts.length < 20) hosts.push(await world.connect("local", `host-${hosts.length}`));
    const holders: Started[] = [];
    for (const _ of hosts) await world.issue({ project: "app" });
    for (const host of hosts) holders.push(await host.start());

    const waiter = await world.issue({ project: "app" });
    await world.advance("3h");
    await world.client.updateIssue(waiter.id, { priority: "high" });
    await holders[7]!.finish();
    await world.advance("100s");
    expect((await hosts[7]!.start()).issue?.id).toBe(waiter.id);
  });

  test("of a live parent is the one that its child waits for", async () => {
    const world = await twoHosts();
    const parent = await world.issue({ project: "app" });
    const run = await world.box.start();
    const child = await world.issue({ project: "app", parent: parent.id });
    expect((await world.run(child)).deferral?.reason).toBe("workspace_busy");
    await run.finish();
    expect((await world.box.start()).issue?.id).toBe(child.id);
  });
});

describe.each(["iso", "app"])("an issue of project %s that has been worked on", (project) => {
  test("goes back to its host", async () => {
    const world = await twoHosts();
    await world.comment(await world.workedOnTower(project));
    expect(await world.counts()).toEqual([0, 1]);
  });

  test("waits through its host's long drain and restart", async () => {
    const world = await twoHosts();
    const issue = await world.workedOnTower(project);
    await world.tower.sync({ draining: true });
    await world.comment(issue);
    await world.advance("30m");
    expect(await world.why(issue)).toContain(
      "volume tower, which has the issue's work, is draining",
    );

    await world.stop(world.tower);
    await world.advance("9m");
    expect(await world.why(issue)).toMatch(/In (59s|1m.*) the run goes to another host/);
    expect(await world.box.startAll()).toEqual([]);
    const run = await (await world.connect("local", "tower")).start();
    expect(run.workspace.movedFrom).toBeNull();
    expect((await world.run(issue)).attempt).toBe(0);
  });

  test("goes to another host when its own has been away for ten minutes", async () => {
    const world = await twoHosts();
    const issue = await world.workedOnTower(project);
    await world.stop(world.tower);
    await world.comment(issue);
    await world.advance("601s");
    const { workspace } = await world.box.start();
    expect(workspace.movedFrom).toBe(project === "iso" ? "tower" : null);
  });

  test("gives its host time, when another is the first back after both were off", async () => {
    const world = await twoHosts();
    const issue = await world.workedOnTower(project);
    await Promise.all([world.stop(world.box), world.stop(world.tower)]);
    await world.comment(issue);
    await world.advance("1h");
    expect(await (await world.connect("local", "box")).startAll()).toEqual([]);
    await (await world.connect("local", "tower")).start();
  });

  test("does not wait for a host of the environment that it has left", async () => {
    const world = await twoHosts(
      {},
      {
        environments: { local: { kind: "local" }, far: { kind: "local" } },
        agents: { coder: agent({ maxConcurrentRuns: 5 }), remote: agent({ environment: "far" }) },
      },
    );
    const issue = await world.workedOnTower(project);
    await world.client.updateIssue(issue.id, { assignee: "remote", status: "todo" });
    await (await world.connect("far", "cloud")).start();
  });
});

test.each(["reuse_existing", "isolated_workspace"] as const)(
  "a child under %s goes where its parent's branch is, also during the parent's first run",
  async (executionWorkspacePreference) => {
    const world = await twoHosts();
    const parent = await world.issue();
    const run = await world.box.start();
    await world.issue({ parent: parent.id, executionWorkspacePreference });
    await run.finish({ worktreeMade: true });
    expect(await world.counts()).toEqual([1, 0]);
  },
);

test("a review and a merge wait for the volume that has the commits, however long", async () => {
  const world = await twoHosts({ verify, review: { agent: "reviewer" } });
  await world.issue();
  await world.box.start();
  const issue = await world.issue();
  const work = await world.tower.start();
  await world.tower.sync({ draining: true });
  await world.work(work, "a");

  async function comeBackAfterAnHour(runner: Runner) {
    await world.stop(runner);
    await world.advance("1h");
    expect(await world.box.startAll()).toEqual([]);
    expect(await world.why(issue)).toContain("no runner on the volume tower");
    return world.connect("local", "tower");
  }
  const second = await comeBackAfterAnHour(world.tower);
  const review = await second.start();
  expect(review.role).toBe("reviewer");
  await review.client.createReview(issue.id, { verdict: "approve" });
  await review.finish();
  await world.client.mergeIssue(issue.id, {});
  expect((await (await comeBackAfterAnHour(second)).start()).role).toBe("merge");
});
