/** What keeps a merge from being made for the wrong commit, at the wrong time or in the wrong place. */
import { describe, expect, test } from "vitest";
import {
  commit,
  configWith,
  createDeliveryWorld,
  inspection,
  type Started,
  verify,
} from "../../support/delivery.js";

const automatic = { verify, merge: { when: "verified" } } as const;
const targetCommit = commit("main");

async function merging(project: Parameters<typeof createDeliveryWorld>[0] = automatic) {
  const world = await createDeliveryWorld(project);
  const issue = await world.changed("a");
  await world.client.mergeIssue(issue.id, { auto: true });
  return { world, issue, run: await world.start() };
}

describe("the commit that is merged", () => {
  test("is the pinned one, and no other can be recorded", async () => {
    const { world, run } = await merging();
    const other = { ...run, merge: { ...run.merge!, head: commit("later") } };
    expect(await world.record(other)).toBe("refused");
  });

  test("is not taken from an earlier run's inspection", async () => {
    const { world, issue, run } = await merging();
    await world.conflict(run);
    await (await world.start()).finish({ verification: { passed: true, head: null, output: "" } });
    expect(await world.startAll()).toEqual([]);
    expect((await world.get(issue)).change?.outdated).toBe(true);
  });

  test("does not close an issue whose branch has gone further", async () => {
    const { world, issue, run } = await merging();
    await world.record(run);
    const merge = { outcome: "merged", ...world.candidateOf(run) } as const;
    await run.finish({ merge, change: inspection("later") });
    expect(await world.get(issue)).toMatchObject({
      status: "in_review",
      notice: { code: "head_moved" },
    });
  });

  test("gives way to a later one if it conflicts", async () => {
    const { world, run } = await merging();
    await run.finish({
      merge: { outcome: "head_moved", targetCommit },
      change: inspection("later"),
    });
    expect((await world.start()).merge?.head).toBe(commit("later"));
  });

  test("is merged once, though its review is approved while it waits", async () => {
    const { world, issue, run } = await merging();
    await world.client.createReview(issue.id, { verdict: "approve" });
    expect(await world.runs({ issue: issue.id })).toHaveLength(2);
    await world.merge(run);
    expect(await world.startAll()).toEqual([]);
  });
});

describe("a merge that is no longer wanted", () => {
  test("records no candidate once changes are requested", async () => {
    const { world, issue, run } = await merging();
    await world.client.createReview(issue.id, { verdict: "request_changes", body: "Not yet." });
    expect(await world.record(run)).toBe("refused");
  });

  test.each(["blocked", "backlog", "cancelled"] as const)(
    "does not start once its issue is %s",
    async (status) => {
      const { world, run } = await merging();
      const waiting = await world.changed("b");
      await world.client.updateIssue(waiting.id, { status });
      await world.merge(run);
      expect(await world.startAll()).toEqual([]);
    },
  );

  test("wakes nobody for a conflict that it found after a cancel", async () => {
    const { world, run } = await merging();
    await world.client.cancelRun(run.id);
    await world.conflict(run);
    expect(await world.startAll()).toEqual([]);
  });

  test("takes `auto` with it when it is cancelled", async () => {
    const { world, issue, run } = await merging({ verify });
    await world.client.cancelRun(run.id);
    await run.finish({ ending: { outcome: "stopped" } });
    await world.comment(issue);
    await world.work(await world.start(), "b");
    expect(await world.startAll()).toEqual([]);
  });

  test("leaves a look at the target, which records nothing for a newer request", async () => {
    const { world, issue, run } = await merging();
    await world.record(run);
    await world.client.cancelRun(run.id);
    await run.finish({ ending: { outcome: "stopped" } });
    const look = await world.start();
    await world.client.mergeIssue(issue.id, {});
    expect(await world.record({ ...look, merge: run.merge })).toBe("refused");
  });
});

describe("a merge's target", () => {
  test.each([
    [true, 1],
    [false, 2],
  ])("with push: %s, lets %i of two clones of one remote merge at once", async (push, count) => {
    const world = await createDeliveryWorld({ merge: { push } });
    const issues = [];
    for (const repositoryId of ["one", "two"]) {
      issues.push(await world.issue());
      await world.work(await world.start(), repositoryId, { repositoryId });
    }
    for (const { id } of issues) await world.client.mergeIssue(id, {});
    expect(await world.startAll()).toHaveLength(count);
  });

  test("is moved only by a runner on the volume that has the commits", async () => {
    const world = await createDeliveryWorld({ merge: {} });
    const issue = await world.changed();
    world.silence();
    const other = await world.connect("local", "elsewhere");
    await world.advance("5m");
    await world.client.mergeIssue(issue.id, {});
    expect(await other.startAll()).toEqual([]);
    expect(JSON.stringify(await world.client.explainIssue(issue.id))).toContain(
      "has the issue's work",
    );
  });

  test("must be the remote's in a project without a checkout", async () => {
    const world = await createDeliveryWorld({
      workspace: { repoUrl: "https://example.com/a.git" },
    });
    const request = world.client.mergeIssue((await world.changed()).id, {});
    await expect(request).rejects.toMatchObject({ code: "merge_unavailable" });
  });
});

test("an untrusted project merges only the commit that a person asks for", async () => {
  const project = {
    verify,
    workspace: { repoUrl: "https://example.com/a.git" },
    merge: { push: true },
  };
  const { world, issue, run } = await merging(project);
  await world.conflict(run);
  const mending = await world.start();
  const environments = { local: { kind: "sandbox" } } as const;
  await world.apply(configWith({ ...project, trust: "untrusted" }, { environments }), true);
  await world.work(mending, "b");
  expect(await world.startAll()).toEqual([]);

  const standing = world.client.mergeIssue(issue.id, { auto: true });
  await expect(standing).rejects.toMatchObject({ code: "untrusted_project" });
  await world.client.mergeIssue(issue.id, {});
  expect((await world.start()).merge?.head).toBe(commit("b"));
});

test("uncommitted files alone are not merged as an empty change", async () => {
  const world = await createDeliveryWorld({});
  const issue = await world.issue();
  await world.work(await world.start(), "main", { ahead: 0, uncommitted: 2 });
  await expect(world.client.mergeIssue(issue.id, {})).rejects.toMatchObject({ code: "no_change" });
});

test("a request to merge no commits closes the issue, and reports no merge", async () => {
  const world = await createDeliveryWorld({});
  const issue = await world.issue();
  await world.work(await world.start(), "main", { ahead: 0 });
  await world.client.mergeIssue(issue.id, {});
  const merge = { outcome: "merged", head: targetCommit, commit: targetCommit } as const;
  await (await world.start()).finish({ merge });
  expect((await world.get(issue)).status).toBe("done");
  expect(world.events()).not.toContain("merged");
});

describe("an issue that conflicts", () => {
  /** The first is being mended. The last was filed before the second, and queued after it. */
  async function threeConflicts() {
    const world = await createDeliveryWorld({ merge: {} });
    const [first, last, second] = [
      await world.changed("a"),
      await world.changed("b"),
      await world.changed("c"),
    ];
    let mending: Started | undefined;
    for (const { id } of [first, second, last]) {
      await world.client.mergeIssue(id, { auto: true });
      await world.conflict(await world.start());
      mending ??= await world.start();
    }
    return { world, first, second, last, mending: mending! };
  }

  test("is mended in the order of the requests", async () => {
    const { world, second, mending } = await threeConflicts();
    await world.work(mending, "mended");
    await world.merge(await world.start());
    expect((await world.start()).issue?.id).toBe(second.id);
  });

  test("keeps its rank in the merge queue", async () => {
    const { world, first, mending } = await threeConflicts();
    const [holder, newer] = [await world.changed("d"), await world.changed("e")];
    await world.client.mergeIssue(holder.id, {});
    const held = await world.start();
    await world.client.mergeIssue(newer.id, {});
    await world.work(mending, "mended");
    await world.merge(held);
    expect((await world.start()).issue?.id).toBe(first.id);
  });

  test("does not wait for its turn to answer a person", async () => {
    const { world, last } = await threeConflicts();
    await world.comment(last);
    expect((await world.start()).issue?.id).toBe(last.id);
  });
});

describe("a parent", () => {
  async function family(project: Parameters<typeof createDeliveryWorld>[0], isolated = true) {
    const world = await createDeliveryWorld(project);
    const parent = await world.issue();
    const first = await world.start();
    const child = await first.client.createIssue({
      title: "Part",
      assignee: "reviewer",
      parent: parent.id,
      executionWorkspacePreference: isolated ? "isolated_workspace" : undefined,
    });
    await world.work(first, "p");
    return { world, parent, child, childRun: await world.start() };
  }

  test("is not queued by itself while a child is at work, though its agent says in_review", async () => {
    const { world, parent } = await family({});
    await world.comment(parent);
    await world.client.mergeIssue(parent.id, { auto: true });
    const run = await world.start();
    await run.client.updateIssue(parent.id, { status: "in_review" });
    await world.work(run, "p2");
    expect(await world.get(parent)).toMatchObject({ status: "in_review", stage: null });
  });

  test("waits with its merge for a child that is at work", async () => {
    const { world, parent } = await family({ merge: {} });
    await world.client.mergeIssue(parent.id, {});
    expect((await world.run(parent)).deferral?.reason).toBe("merge_awaits_issue");
  });

  test("waits for an unmerged child, and then needs a request for its new head", async () => {
    const { world, parent, child, childRun } = await family({ merge: {} });
    await world.work(childRun, "c", { target: "work" });
    await world.work(await world.start(), "p");
    await world.client.mergeIssue(parent.id, {});
    expect((await world.run(parent)).deferral?.reason).toBe("merge_awaits_issue");

    await world.client.mergeIssue(child.id, {});
    await world.merge(await world.start());
    expect(await world.get(parent)).toMatchObject({ stage: null, change: { outdated: true } });
  });

  test("is not merged by a request for a child in its worktree", async () => {
    const { world, child, childRun } = await family({ merge: {} }, false);
    await world.work(childRun, "c");
    expect(await world.client.mergeIssue(child.id, {})).toMatchObject({
      status: "done",
      stage: null,
    });
  });
});

test("a candidate whose move was refused is not given to the next merge", async () => {
  const { world, issue, run } = await merging();
  await world.record(run);
  await run.finish({ merge: { outcome: "refused", message: "In the way." } });
  await world.client.mergeIssue(issue.id, {});
  expect((await world.start()).merge?.candidates).toEqual([]);
});

test("a merge outwaits an outage of an hour, and wakes no agent", async () => {
  const { world, issue, run } = await merging();
  let last = run;
  for (const wait of ["1s", "30s", "2m", "10m", "30m", "1h"]) {
    await last.finish({ ending: { outcome: "transient", message: "Could not reach origin" } });
    await world.advance(wait);
    last = await world.start();
    expect(last.role).toBe("merge");
  }
  await world.merge(last);
  expect((await world.get(issue)).status).toBe("done");
});

test("a merge that waits for a blocker is checked as soon as that closes", async () => {
  const world = await createDeliveryWorld({});
  const issue = await world.changed("a");
  const blocker = await world.issue({ assignee: null });
  await world.client.updateIssue(issue.id, { blockedBy: [blocker.id] });
  await world.client.mergeIssue(issue.id, {});
  await world.settle();
  const waits = async () => (await world.runs({ issue: issue.id })).map((r) => r.deferral?.reason);
  expect(await waits()).toContain("issue_dependencies_blocked");
  await world.client.updateIssue(blocker.id, { status: "done" });
  await world.settle();
  expect(await waits()).not.toContain("issue_dependencies_blocked");
});
