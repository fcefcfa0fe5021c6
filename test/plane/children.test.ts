import { describe, expect, test } from "vitest";
import { createWorld } from "../support/world.js";

describe("a child that has not run yet", () => {
  async function family() {
    const world = await createWorld();
    const parent = await world.issue();
    const child = await world.issue({ parent: parent.id, status: "backlog" });
    const run = await world.start();
    await run.finish({ worktreeMade: true });
    return { world, parent, child, workspace: run.workspace };
  }

  test("keeps its parent's worktree from being removed, until it closes too", async () => {
    const { world, parent, child, workspace } = await family();
    async function errandsAfterRetention() {
      world.skip("8d");
      await world.runner.sync();
      await world.advance("1s");
      return (await world.runner.sync()).errands;
    }
    await world.client.updateIssue(parent.id, { status: "done" });
    await expect(world.client.pruneWorkspace(workspace.id)).rejects.toThrow("ISO-2 is open");
    expect(await errandsAfterRetention()).toEqual([]);

    await world.client.updateIssue(child.id, { status: "cancelled" });
    expect(await errandsAfterRetention()).toHaveLength(1);
  });

  test("gives its own isolated child that worktree's branch to start from", async () => {
    const { world, child, workspace } = await family();
    await world.issue({ parent: child.id, executionWorkspacePreference: "isolated_workspace" });
    expect((await world.start()).workspace.parentBranch).toBe(workspace.branch);
  });

  test("makes its isolated parent's worktree from the grandparent's branch", async () => {
    const { world, parent, workspace } = await family();
    const isolated = await world.issue({
      parent: parent.id,
      status: "backlog",
      executionWorkspacePreference: "isolated_workspace",
    });
    await world.issue({ parent: isolated.id });
    expect((await world.start()).workspace).toMatchObject({
      id: "worktree:iso:ISO-3",
      parentBranch: workspace.branch,
    });
  });

  test.each([
    ["leaves its parent", "child", { parent: null }],
    ["sees its parent move to another project", "parent", { project: "app" }],
  ] as const)("keeps the worktree if it %s", async (_, who, change) => {
    const { world, workspace, ...issues } = await family();
    await world.client.updateIssue(issues[who].id, change);
    // A parent that loses its last unsettled child is woken.
    for (const run of await world.startAll()) await run.finish();
    await world.client.updateIssue(issues.child.id, { status: "todo" });
    expect(await world.start()).toMatchObject({ issue: { id: issues.child.id }, workspace });
  });

  test("may be sent back as it was read, before its parent has a worktree", async () => {
    const world = await createWorld();
    const parent = await world.issue({ status: "backlog" });
    const child = await world.issue({ parent: parent.id, status: "backlog" });
    const binding = {
      executionWorkspacePreference: "reuse_existing",
      executionWorkspaceId: "worktree:iso:ISO-1",
    } as const;
    expect(child).toMatchObject(binding);
    expect(await world.client.updateIssue(child.id, binding)).toMatchObject(binding);
  });

  test("goes to a new parent's workspace, which it does not once it has run", async () => {
    const { world, parent, child } = await family();
    const other = await world.issue({ status: "backlog" });
    const moved = await world.client.updateIssue(child.id, { parent: other.id, status: "todo" });
    expect(moved.executionWorkspaceId).toBe("worktree:iso:ISO-3");

    for (const run of await world.startAll()) await run.finish();
    const back = await world.client.updateIssue(child.id, { parent: parent.id });
    expect(back.executionWorkspaceId).toBe("worktree:iso:ISO-3");
  });

  test("makes a former parent's worktree as that parent would have", async () => {
    const { world, parent, workspace } = await family();
    const former = await world.issue({
      title: "Epic",
      parent: parent.id,
      status: "backlog",
      executionWorkspacePreference: "isolated_workspace",
    });
    const child = await world.issue({ parent: former.id, status: "backlog" });
    await world.client.updateIssue(child.id, { parent: null, status: "todo" });
    expect((await world.start()).workspace).toMatchObject({
      branch: "ISO-3-epic",
      parentBranch: workspace.branch,
    });
  });
});

test("a child whose run unassigns it goes to review, and its parent is woken", async () => {
  const world = await createWorld();
  const parent = await world.issue();
  const first = await world.start();
  const child = await first.client.createIssue({
    title: "Part",
    parent: parent.id,
    assignee: "reviewer",
  });
  await first.finish();
  const run = await world.start();
  await run.client.updateIssue(child.id, { assignee: null });
  await run.finish();

  expect(await world.client.getIssue(child.id)).toMatchObject({ status: "in_review" });
  expect((await world.start()).wakeReason).toBe("issue_children_completed");
});

describe("why, of a parent that waits for its children", () => {
  async function stepsWith(blockedByParent: boolean, asked = "ISO-1") {
    const world = await createWorld();
    const parent = await world.issue();
    const run = await world.start();
    await world.issue({ parent: parent.id, blockedBy: blockedByParent ? [parent.id] : [] });
    await world.issue({ parent: parent.id, status: "done" });
    await run.finish();
    return (await world.client.explainIssue(asked)).steps;
  }

  test("goes on to a child that is unsettled", async () => {
    expect(await stepsWith(false)).toMatchObject([
      { issueIdentifier: "ISO-1", reason: "children" },
      { issueIdentifier: "ISO-2", reason: "claimed" },
    ]);
  });

  test("says so if that child waits for the parent", async () => {
    expect(await stepsWith(true)).toMatchObject([
      { issueIdentifier: "ISO-1", reason: "children" },
      { issueIdentifier: "ISO-2", reason: "issue_dependencies_blocked" },
      { reason: "cycle", command: "wakelock issue update ISO-1 --status done" },
    ]);
    expect((await stepsWith(true, "ISO-2")).at(-1)).toMatchObject({
      reason: "cycle",
      issueIdentifier: "ISO-1",
    });
  });
});
