import { describe, expect, test } from "vitest";
import { agent, baseConfig, createWorld, type World } from "../support/world.js";

async function closedWorktree() {
  const world = await createWorld();
  const issue = await world.issue({ title: "Fix: the café's $(door)" });
  const run = await world.start();
  await run.finish({ worktreeMade: true });
  await world.client.updateIssue(issue.id, { status: "done" });
  return { world, issue, run };
}

async function later(world: World, duration: string) {
  world.skip(duration);
  await world.runner.sync();
  await world.advance("1s");
  return (await world.runner.sync()).errands;
}

describe("the mode", () => {
  const workspace = { cwd: "/src/p" };
  const policy = (defaultMode?: "isolated_workspace" | "shared_workspace") => ({
    executionWorkspacePolicy: { defaultMode },
  });
  test.each([
    [
      "the issue's",
      { workspace, ...policy("shared_workspace") },
      {},
      "isolated_workspace",
      "worktree",
    ],
    ["the project's", { workspace, ...policy("isolated_workspace") }, {}, undefined, "worktree"],
    ["isolated, by default", { workspace }, {}, undefined, "worktree"],
    ["shared under a policy without one", { workspace, ...policy() }, {}, undefined, "shared"],
    [
      "shared without isolation by default",
      { workspace },
      { enableIsolatedWorkspacesByDefault: false },
      undefined,
      "shared",
    ],
    ["a managed directory without a workspace", {}, {}, undefined, "managed"],
  ] as const)("is %s", async (_, p, settings, mode, kind) => {
    const world = await createWorld({ settings, projects: { p } });
    await world.issue({ project: "p", executionWorkspaceSettings: { mode } });
    expect((await world.start()).workspace.kind).toBe(kind);
  });

  test("cannot be isolated where there is no checkout", async () => {
    const world = await createWorld();
    const request = world.issue({
      project: null,
      executionWorkspaceSettings: { mode: "isolated_workspace" },
    });
    await expect(request).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining("has no project"),
    });
  });
});

test("a worktree's path and branch are fixed when it is made", async () => {
  const { world, issue, run } = await closedWorktree();
  expect(run.workspace).toMatchObject({
    path: "/data/worktrees/iso/ISO-1",
    branch: "ISO-1-fix-the-cafe-s-door",
    exclusive: true,
  });
  await world.runner.sync({ root: "/elsewhere" });
  await world.client.updateIssue(issue.id, { title: "Another title", status: "todo" });
  expect((await world.start()).workspace).toEqual(run.workspace);
});

test("a runner on another volume is told where the worktree was", async () => {
  const { world, issue } = await closedWorktree();
  await world.runnerApi.releaseLease(world.runner.leaseId);
  const other = await world.connect("local", "laptop");
  await world.client.updateIssue(issue.id, { status: "todo" });
  await world.advance("601s");
  expect((await other.start()).workspace.movedFrom).toBe("box");
});

test("a child reuses its parent's workspace, even before the parent has run, and keeps it", async () => {
  const world = await createWorld();
  const parent = await world.issue({ title: "Parent", assignee: null });
  const child = await world.issue({ parent: parent.id });
  const run = await world.start();
  expect(run.workspace).toMatchObject({ branch: "ISO-1-parent" });
  await run.finish();
  await world.client.updateIssue(child.id, { parent: null, status: "todo" });
  expect((await world.start()).workspace).toEqual(run.workspace);
});

test("moving an issue to another project resets its workspace settings", async () => {
  const { world, issue } = await closedWorktree();
  await world.client.updateIssue(issue.id, {
    executionWorkspaceSettings: { sharedWorkspaceConcurrency: "allow" },
  });
  expect(
    await world.client.updateIssue(issue.id, { project: "app", status: "todo" }),
  ).toMatchObject({
    identifier: "ISO-1",
    executionWorkspaceId: null,
    executionWorkspaceSettings: null,
  });
  expect((await world.start()).workspace).toMatchObject({ path: "/src/app", exclusive: true });
});

test("a worktree goes 7 days after the last of its issues closes, and a run waits meanwhile", async () => {
  const { world, issue } = await closedWorktree();
  const child = await world.issue({ parent: issue.id });
  await (await world.start()).finish();
  expect(await later(world, "8d")).toEqual([]);
  await expect(world.client.pruneWorkspace("worktree:iso:ISO-1")).rejects.toMatchObject({
    status: 409,
  });

  await world.client.updateIssue(child.id, { status: "cancelled" });
  expect(await later(world, "6d")).toEqual([]);
  const [id] = await later(world, "1d");
  const attemptId = crypto.randomUUID();
  const { spec } = await world.runnerApi.takeErrand(id!, {
    leaseId: world.runner.leaseId,
    attemptId,
  });
  expect(spec).toMatchObject({
    kind: "teardown",
    workspace: { path: "/data/worktrees/iso/ISO-1" },
  });

  await world.client.updateIssue(issue.id, { status: "todo" });
  expect((await world.run(issue)).deferral?.reason).toBe("workspace_busy");
  await world.runnerApi.finishErrand(id!, { attemptId, ok: true, savedRef: "refs/saved" });
  expect((await world.client.listWorkspaces()).items).toMatchObject([
    { state: "removed", savedRef: "refs/saved" },
  ]);
  expect((await world.start()).issue?.id).toBe(issue.id);
});

test("a worktree that is made again, by a run that closes its issue, is torn down again", async () => {
  const { world, issue } = await closedWorktree();
  const [id] = await later(world, "7d");
  const attemptId = crypto.randomUUID();
  await world.runnerApi.takeErrand(id!, { leaseId: world.runner.leaseId, attemptId });
  await world.runnerApi.finishErrand(id!, { attemptId, ok: true });

  await world.client.updateIssue(issue.id, { status: "todo" });
  const run = await world.start();
  await run.client.updateIssue(issue.id, { status: "done" });
  await run.finish({ worktreeMade: true });
  expect(await later(world, "7d")).toEqual([id]);
});

test("a worktree whose issue reopens after its teardown was offered is left alone", async () => {
  const { world, issue } = await closedWorktree();
  const [id] = await later(world, "7d");
  await world.client.updateIssue(issue.id, { status: "backlog" });
  const taking = { leaseId: world.runner.leaseId, attemptId: crypto.randomUUID() };
  expect((await world.runnerApi.takeErrand(id!, taking)).spec).toBeNull();
  expect((await world.client.listWorkspaces()).items).toMatchObject([{ state: "ready" }]);
});

test("an untrusted project runs only in a worktree on a confined environment", async () => {
  const world = await createWorld({
    environments: { local: { kind: "local" }, box: { kind: "sandbox" } },
    agents: { coder: agent(), boxed: agent({ environment: "box" }) },
    projects: { iso: { ...baseConfig.projects.iso, trust: "untrusted" } },
  });
  await world.connect("box");
  const shared = { executionWorkspaceSettings: { mode: "shared_workspace" } } as const;
  for (const fields of [{}, { assignee: "boxed", ...shared }]) {
    const issue = await world.issue(fields);
    expect(await world.client.getIssue(issue.id)).toMatchObject({
      status: "blocked",
      notice: { code: "untrusted_project" },
    });
  }
  expect((await world.run(await world.issue({ assignee: "boxed" }))).status).toBe("claimed");
});
