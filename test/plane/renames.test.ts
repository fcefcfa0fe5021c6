import { expect, test } from "vitest";
import { baseConfig, createWorld } from "../support/world.js";

const { iso } = baseConfig.projects;

async function withWorktree() {
  const world = await createWorld();
  const parent = await world.issue({ title: "First title" });
  const run = await world.start();
  await run.finish({ worktreeMade: true });
  const child = await world.issue({ parent: parent.id, status: "backlog" });
  return { world, parent, child, made: run.workspace };
}

test("issues keep their worktree when their project is renamed, in any order", async () => {
  const { world, parent, child, made } = await withWorktree();
  await world.apply({ projects: { web: iso } });
  for (const { id } of [child, parent]) {
    await world.client.updateIssue(id, { project: "web", title: "Renamed", status: "todo" });
    const run = await world.start();
    expect(run.workspace).toEqual({ ...made, id: "worktree:web:ISO-1" });
    await run.finish({ worktreeMade: true });
  }
  expect((await world.client.listWorkspaces()).items).toMatchObject([
    { id: "worktree:web:ISO-1", path: made.path, state: "ready" },
  ]);
});

test.each([
  ["done", "/data/worktrees/iso/ISO-1"],
  ["backlog", "/data/worktrees/web/ISO-1"],
] as const)(
  "between two projects of one folder, with a child that is %s, it is %s",
  async (status, path) => {
    const { world, parent, child } = await withWorktree();
    await world.apply({ projects: { iso, web: iso } });
    await world.client.updateIssue(parent.id, { status: "backlog" });
    await world.client.updateIssue(child.id, { status });
    await world.client.updateIssue(parent.id, { project: "web", status: "todo" });
    expect((await world.start()).workspace.path).toBe(path);
  },
);

test("an issue that moves between two repositories starts afresh", async () => {
  const { world, parent } = await withWorktree();
  await world.apply({ projects: { iso, web: { workspace: { cwd: "/src/web" } } } });
  await world.client.updateIssue(parent.id, { project: "web", status: "todo" });
  expect((await world.start()).workspace.path).toBe("/data/worktrees/web/ISO-1");
});

test("a worktree is placed, and recorded, where its runner says that its folder has moved", async () => {
  const { world, parent } = await withWorktree();
  const realPaths = { "/data/worktrees/iso": "/new/worktrees/iso" };
  await world.runner.sync({ root: "/new", realPaths });
  await world.client.updateIssue(parent.id, { status: "todo" });
  const path = "/new/worktrees/iso/ISO-1";
  expect((await world.start()).workspace.path).toBe(path);
  expect((await world.client.listWorkspaces()).items).toMatchObject([{ path }]);
});
