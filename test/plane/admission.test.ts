import { describe, expect, test } from "vitest";
import { agent, baseConfig, createWorld, type World } from "../support/world.js";

async function reasonOf(world: World, issue: { id: string }) {
  const run = await world.run(issue);
  return run.deferral?.reason ?? run.error?.code ?? run.status;
}

describe("a wake is skipped", () => {
  test("for an unknown agent or issue", async () => {
    const world = await createWorld();
    expect(await world.wake({ agent: "nobody" })).toMatchObject({
      outcome: "skipped",
      reason: "agent_not_found",
    });
    expect(await world.wake({ agent: "constructor" })).toMatchObject({ reason: "agent_not_found" });
    expect(await world.wake({ agent: "coder", issue: "APP-9" })).toMatchObject({
      reason: "issue_not_found",
    });
    expect(await world.runs()).toEqual([]);
  });

  test("for a closed issue, or another agent's", async () => {
    const world = await createWorld();
    const closed = await world.issue({ status: "done" });
    const others = await world.issue({ status: "backlog", assignee: "reviewer" });
    expect((await world.wake({ agent: "coder", issue: closed.id })).reason).toBe(
      "issue_terminal_status",
    );
    expect((await world.wake({ agent: "coder", issue: others.id })).reason).toBe(
      "issue_assignee_changed",
    );
  });

  test("for an issue older than the cutoff, unless a person asked", async () => {
    const world = await createWorld();
    const issue = await world.issue({ status: "backlog" });
    await world.apply({ settings: { worktreeExecutionCutoff: "2026-04-01T00:00:00Z" } });

    const body = JSON.stringify({ agent: "coder", issue: issue.identifier });
    await world.plane.queue.send("wake", [{ body, delayMs: 0 }]);
    await world.settle();
    expect(await world.runs()).toEqual([]);
    expect(world.logs.at(-1)).toMatchObject({ reason: "heartbeat.worktree_execution_cutoff" });

    expect((await world.wake({ agent: "coder", issue: issue.id })).outcome).toBe("queued");
    expect(await reasonOf(world, issue)).toBe("claimed");
  });
});

describe("a pending run is cancelled", () => {
  test.each([
    [{ status: "cancelled" }, "issue_terminal_status"],
    [{ assignee: null }, "issue_assignee_changed"],
    [{ status: "backlog" }, "issue_in_backlog"],
  ] as const)("by the change %o", async (change, code) => {
    const world = await createWorld({}, { online: false });
    const issue = await world.issue();
    await world.client.updateIssue(issue.id, change);
    expect(await world.run(issue)).toMatchObject({ status: "cancelled", error: { code } });
    expect((await world.client.getIssue(issue.id)).pendingRunIds).toEqual([]);
  });

  test("when its agent is forced out of the config", async () => {
    const world = await createWorld({}, { online: false });
    const issue = await world.issue();
    const agents = { reviewer: agent() };
    await expect(world.apply({ agents })).rejects.toMatchObject({
      status: 409,
      message: expect.stringContaining("ISO-1 needs agent coder"),
    });
    await world.apply({ agents }, true);
    expect(await reasonOf(world, issue)).toBe("agent_not_found");
  });
});

describe("a run is deferred, and goes on by itself,", () => {
  test.each([{}, { agent: "coder" }, { project: "ISO" }])("by a pause of %o", async (scope) => {
    const world = await createWorld();
    await world.client.pause(scope);
    const issues = [await world.issue(), await world.issue()];
    expect(await reasonOf(world, issues[0]!)).toBe("paused");
    await world.client.resume(scope);
    expect(await world.startAll()).toHaveLength(2);
  });

  test("by a hold on an ancestor", async () => {
    const world = await createWorld();
    const root = await world.issue({ assignee: null });
    const parent = await world.issue({ assignee: null, parent: root.id });
    await world.client.holdIssue(root.id, { reason: "release freeze" });
    const child = await world.issue({ parent: parent.id });
    expect(await reasonOf(world, child)).toBe("issue_tree_hold_active");
    await world.client.releaseIssue(root.id);
    expect(await reasonOf(world, child)).toBe("claimed");
  });

  test("by blockers, with one run when the last of them closes", async () => {
    const world = await createWorld();
    const blockers = [await world.issue({ assignee: null }), await world.issue({ assignee: null })];
    const issue = await world.issue({ blockedBy: blockers.map(({ identifier }) => identifier) });
    await world.client.updateIssue(blockers[0]!.id, { status: "done" });
    expect(await reasonOf(world, issue)).toBe("issue_dependencies_blocked");

    await world.client.updateIssue(blockers[1]!.id, { status: "cancelled" });
    const run = await world.start();
    expect(run.wakeReasons).toEqual(["issue_assigned", "issue_blockers_resolved"]);
    await run.finish();
    expect(await world.runs()).toHaveLength(1);
  });

  test("by blockers, unless a comment or mention passes them", async () => {
    const world = await createWorld();
    const blocker = await world.issue({ assignee: null });
    const issue = await world.issue({ blockedBy: [blocker.id] });
    await world.comment(issue, "@reviewer is this really blocked?");
    await (await world.start()).finish();
    await (await world.start()).finish();
    expect((await world.runs()).map(({ status }) => status)).toEqual(["succeeded", "succeeded"]);
  });

  test("by its account's gate", async () => {
    const world = await createWorld();
    await world.issue();
    await (await world.start()).finish({
      ending: { outcome: "quota", resetAt: null, message: "No" },
    });
    const issue = await world.issue();
    expect(await reasonOf(world, issue)).toBe("provider_capacity");
    expect(await reasonOf(world, await world.issue({ assignee: "reviewer" }))).toBe("claimed");
  });

  test("while its environment has no runner", async () => {
    const world = await createWorld({}, { online: false });
    const issue = await world.issue();
    expect(await reasonOf(world, issue)).toBe("runner_offline");
    await world.connect();
    expect(await reasonOf(world, issue)).toBe("claimed");
  });

  test("by a busy folder, naming the holder and the workspace", async () => {
    const world = await createWorld();
    await world.issue({ project: "app" });
    const holder = await world.start();
    const issue = await world.issue({ project: "app" });
    const waiting = await world.run(issue);
    expect(waiting).toMatchObject({
      status: "deferred",
      attempt: 0,
      cwd: "/src/app",
      deferral: {
        reason: "workspace_busy",
        holderRunId: holder.id,
        executionWorkspaceId: holder.workspace.id,
      },
    });
    await holder.finish();
    expect((await world.start()).id).toBe(waiting.id);
  });

  test("by its agent's limit, which a silent run still counts against", async () => {
    const world = await createWorld({ agents: { coder: agent({ maxConcurrentRuns: 1 }) } });
    await world.issue();
    const first = await world.start();
    await world.runner.sync({
      running: [{ runId: first.id, claimId: first.claimId, silentForMs: 7_200_000 }],
    });
    const issue = await world.issue();
    expect(await reasonOf(world, issue)).toBe("agent_at_capacity");
    await first.finish();
    expect(await reasonOf(world, issue)).toBe("claimed");
  });

  test("by its environment's limit, until that is raised", async () => {
    const limit = (maxConcurrentRuns: number) => ({
      environments: { local: { kind: "local" as const, maxConcurrentRuns } },
    });
    const world = await createWorld(limit(1));
    await world.issue();
    const issue = await world.issue({ assignee: "reviewer" });
    expect(await reasonOf(world, issue)).toBe("environment_at_capacity");
    await world.apply(limit(2));
    expect(await reasonOf(world, issue)).toBe("claimed");
  });
});

test("the first row that applies wins, all the way down the table", async () => {
  const budget = { monthlyRuns: 0 };
  const agents = { ...baseConfig.agents, coder: agent({ maxConcurrentRuns: 1 }) };
  const world = await createWorld(
    { agents, projects: { ...baseConfig.projects, app: { ...baseConfig.projects.app, budget } } },
    { online: false },
  );
  const blocker = await world.issue({ assignee: null });
  const parent = await world.issue({ assignee: null });
  await world.client.holdIssue(parent.id);
  await world.client.pause();
  const issue = await world.issue({ project: "app", parent: parent.id, blockedBy: [blocker.id] });

  const reasons = [await reasonOf(world, issue)];
  for (const lift of [
    () => world.client.resume(),
    () => world.client.releaseIssue(parent.id),
    () => world.apply({ agents }),
    () => world.client.updateIssue(issue.id, { blockedBy: [] }),
    () => world.connect(),
  ]) {
    await lift();
    reasons.push(await reasonOf(world, issue));
  }
  expect(reasons).toEqual([
    "paused",
    "issue_tree_hold_active",
    "budget.blocked",
    "issue_dependencies_blocked",
    "runner_offline",
    "claimed",
  ]);
  expect(await world.runs()).toHaveLength(1);
});

test("a lowered limit admits nothing until the runs above it have gone", async () => {
  const limit = (maxConcurrentRuns: number) => ({
    agents: { coder: agent({ maxConcurrentRuns }) },
  });
  const world = await createWorld(limit(3));
  for (let count = 0; count < 5; count++) await world.issue();
  const running = await world.startAll();
  await world.apply(limit(1));
  await running[0]!.finish();
  await running[1]!.finish();
  expect(await world.startAll()).toEqual([]);
  await running[2]!.finish();
  expect(await world.startAll()).toHaveLength(1);
});
