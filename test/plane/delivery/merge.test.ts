import { describe, expect, test } from "vitest";
import { detachCopy } from "../../../lib/plane/requests/detach-copy.js";
import { kinds } from "../../../lib/plane/store/kinds.js";
import { Transaction } from "../../../lib/plane/store/transaction.js";
import { commit, createDeliveryWorld, inspection, verify } from "../../support/delivery.js";

const automatic = { verify, merge: { when: "verified" } } as const;
const targetCommit = commit("main");

async function merging(project: Parameters<typeof createDeliveryWorld>[0] = automatic) {
  const world = await createDeliveryWorld(project);
  const issue = await world.changed("a");
  if (!project.merge?.when) await world.client.mergeIssue(issue.id, {});
  return { world, issue, run: await world.start() };
}

test("a merge closes its issue and releases dependants, and costs no budget", async () => {
  const { world, issue, run } = await merging();
  const dependant = await world.issue({ blockedBy: [issue.id] });
  expect(run).toMatchObject({
    role: "merge",
    agentId: "coder",
    verify,
    merge: { head: commit("a") },
  });
  expect(await world.get(issue)).toMatchObject({
    status: "in_review",
    stage: "merge",
    change: { unmerged: true },
  });
  expect(await world.run(issue)).toMatchObject({ kind: "merge", account: null });
  await world.merge(run);

  const mergedCommit = world.candidateOf(run).commit;
  expect(await world.get(issue)).toMatchObject({
    status: "done",
    change: { mergedCommit, verified: true, unmerged: false },
  });
  expect(world.events()).toEqual(["merged"]);
  expect(await world.start()).toMatchObject({
    issue: { id: dependant.id },
    workspace: { mergesInto: "local" },
    unmergedBlockers: [],
  });
  expect((await world.client.getStatus()).spend[0]).toMatchObject({ runs: 2 });
});

test("merges into one target go one at a time, in the order of their requests", async () => {
  const world = await createDeliveryWorld({ merge: {} });
  const issues = [await world.changed("a"), await world.changed("b"), await world.changed("c")];
  for (const issue of issues.reverse()) {
    await world.client.mergeIssue(issue.id, {});
    await world.settle();
  }
  expect((await world.run(issues[2]!)).deferral?.reason).toBe("merge_busy");
  expect((await world.client.getChange(issues[2]!.id)).placeInMergeQueue).toBe(2);
  for (const issue of issues) {
    const run = await world.start();
    expect(run.issue?.id).toBe(issue.id);
    await world.merge(run);
  }
});

test("a pending run of the assignee goes first, and its new commit needs a new request", async () => {
  const world = await createDeliveryWorld({ merge: {} });
  const issue = await world.changed("a");
  await world.client.pause({ agent: "coder" });
  await world.comment(issue);
  await world.client.mergeIssue(issue.id, {});
  expect(await world.startAll()).toEqual([]);
  await world.client.resume({ agent: "coder" });
  await world.work(await world.start(), "b");
  expect(await world.startAll()).toEqual([]);
  expect(await world.get(issue)).toMatchObject({ status: "in_review", stage: null });
  const [from, to] = ["a", "b"].map((name) => commit(name).slice(0, 8));
  const { items } = await world.client.listComments(issue.id);
  expect(items.filter(({ kind }) => kind === "notice")).toMatchObject([
    { body: expect.stringMatching(`^${from} was not merged, .* moved to ${to}`) },
  ]);
});

test("a comment that comes during a merge still gets its run", async () => {
  const { world, issue, run } = await merging();
  await world.comment(issue, "And the docs.");
  await world.merge(run);
  const next = await world.start();
  expect(next.comments.map(({ body }) => body)).toContain("And the docs.");
  await world.work(next, "b");
  expect((await world.start()).merge?.head).toBe(commit("b"));
});

test("after a merge on request in a project without `merge`, new worktrees start from it", async () => {
  const { world, run } = await merging({});
  await world.merge(run);
  await world.issue();
  expect((await world.start()).workspace.mergesInto).toBe("local");
});

describe("a merge that cannot be made", () => {
  test.each([
    [{ outcome: "conflict", targetCommit, files: ["a.ts"] }, "merge_conflict", "a.ts"],
    [
      { outcome: "verification_failed", targetCommit, output: "2 failed" },
      "verification_failed",
      "2 failed",
    ],
  ] as const)("goes back to the assignee for %o", async (merge, wakeReason, words) => {
    const { world, run } = await merging();
    await run.finish({ merge: merge as never });
    const mending = await world.start();
    expect(mending).toMatchObject({ role: "assignee", wakeReason });
    expect(mending.notes.join()).toContain(words);
    await world.work(mending, "b");
    expect((await world.start()).merge?.head).toBe(commit("b"));
  });

  test.each([
    [false, 0],
    [true, 1],
  ])("once mended, with auto: %s, is queued again %i times", async (auto, merges) => {
    const world = await createDeliveryWorld({ verify });
    const issue = await world.changed("a");
    await world.client.mergeIssue(issue.id, { auto });
    await world.conflict(await world.start());
    await world.work(await world.start(), "b");
    expect(await world.startAll()).toHaveLength(merges);
  });

  test("is not merged again by a copy of the store, whatever `auto` said in its source", async () => {
    const world = await createDeliveryWorld({ verify });
    const issue = await world.changed("a");
    await world.client.mergeIssue(issue.id, { auto: true });
    await world.conflict(await world.start());
    await detachCopy(world.plane);
    const copied = await new Transaction(world.plane).peek(kinds.issue, issue.id);
    expect(copied?.delivery).toMatchObject({ queuedAt: expect.any(Number) });
    expect(copied?.delivery?.auto).toBeUndefined();
  });

  test("blocks its issue after three conflicts in a row", async () => {
    const { world, issue, run } = await merging();
    await world.conflict(run);
    for (const head of ["b", "c"]) {
      await world.work(await world.start(), head);
      await world.conflict(await world.start());
    }
    expect(await world.get(issue)).toMatchObject({
      status: "blocked",
      notice: { code: "merge_conflict" },
    });
  });

  test("leaves a notice with the remote's words if it is refused", async () => {
    const { world, issue, run } = await merging();
    await world.record(run);
    await run.finish({ merge: { outcome: "refused", message: "main is protected" } });
    await world.advance("10m");
    expect(await world.startAll()).toEqual([]);
    expect(await world.get(issue)).toMatchObject({
      status: "in_review",
      stage: null,
      notice: { code: "merge_refused", message: expect.stringContaining("main is protected") },
    });
  });

  test("is mended in turn, so ten issues that all conflict take 19 agent runs", async () => {
    const world = await createDeliveryWorld(automatic);
    const issues = [];
    for (let count = 0; count < 10; count++) issues.push(await world.issue());
    const merged: string[] = [];
    /** How many merges the target had when each issue's agent last started. */
    const seen = new Map<string, number>();
    let agentRuns = 0;
    for (let runs = await world.startAll(); runs.length > 0; runs = await world.startAll()) {
      const agents = runs.filter(({ role }) => role !== "merge");
      for (const run of agents) seen.set(run.issue!.id, merged.length);
      for (const run of runs.filter(({ role }) => role === "merge")) {
        const isCurrent = seen.get(run.issue!.id) === merged.length;
        if (isCurrent) merged.push(run.issue!.id);
        await (isCurrent ? world.merge(run) : world.conflict(run));
      }
      for (const run of agents) await world.work(run, `commit ${++agentRuns}`);
    }
    expect(merged.toSorted()).toEqual(issues.map(({ id }) => id).toSorted());
    expect(agentRuns).toBe(19);
  });

  test("does not hold up a clean merge while it is mended", async () => {
    const { world, run } = await merging();
    await world.conflict(run);
    await world.start();
    const clean = await world.changed("b");
    await world.merge(await world.start());
    expect((await world.get(clean)).status).toBe("done");
  });
});

describe("once a candidate is recorded", () => {
  const notMerged = { merge: { outcome: "not_merged", targetCommit } } as const;

  test("a lost merge is retried with that candidate, and its runner can record no other", async () => {
    const { world, issue, run } = await merging();
    await world.record(run);
    world.silence();
    const other = await world.connect();
    await world.advance("5m");
    await expect(world.record(run)).resolves.toBe("refused");
    const retry = await other.start();
    expect(retry.merge?.candidates).toEqual([world.candidateOf(run)]);
    await retry.finish({ merge: { outcome: "merged", ...world.candidateOf(run) } });
    expect(await world.get(issue)).toMatchObject({ status: "done", change: { verified: true } });
  });

  test("a merge that finds an earlier commit landed goes on to its own", async () => {
    const { world, issue, run } = await merging();
    await world.record(run);
    await world.comment(issue);
    await run.finish({ ending: { outcome: "transient", message: "The push timed out" } });
    await world.work(await world.start(), "b");
    const second = await world.start();
    await second.finish({ merge: { outcome: "merged", ...world.candidateOf(run) } });

    const third = await world.start();
    expect(third.merge).toMatchObject({ head: commit("b"), checkOnly: false });
    await world.merge(third);
    expect(await world.get(issue)).toMatchObject({ status: "done", change: { unmerged: false } });
  });

  test("a cancelled merge is followed by looks at the target, which find a push that landed late", async () => {
    const { world, issue, run } = await merging();
    await world.record(run);
    await world.client.cancelRun(run.id);
    await run.finish({ ending: { outcome: "stopped" } });
    const look = await world.start();
    expect(look.merge?.checkOnly).toBe(true);
    expect((await world.client.getRun(look.id)).checkOnly).toBe(true);
    expect(await world.record(look)).toBe("refused");
    await look.finish(notMerged);
    const { items } = await world.client.listComments(issue.id, {});
    expect(items.at(-1)?.body).toContain("does not contain the change");

    await world.advance("1m");
    await (await world.start()).finish({ merge: { outcome: "merged", ...world.candidateOf(run) } });
    expect((await world.get(issue)).status).toBe("done");
  });

  test("the looks end", async () => {
    const { world, run } = await merging();
    await world.record(run);
    await world.client.cancelRun(run.id);
    await run.finish({ ending: { outcome: "stopped" } });
    for (const wait of ["1m", "6m", "1h"]) {
      await (await world.start()).finish(notMerged);
      await world.advance(wait);
    }
    expect(await world.startAll()).toEqual([]);
  });
});

test("a merge that was cancelled before its candidate may not record one", async () => {
  const { world, run } = await merging();
  await world.client.cancelRun(run.id);
  expect(await world.record(run)).toBe("refused");
});

test("the folder that has the target checked out is held for the last step only", async () => {
  const { world, run } = await merging();
  await world.issue({ project: "app" });
  const inFolder = await world.start();
  expect(await world.record(run, "/src/app")).toBe("busy");
  await world.issue({ project: "app" });
  await inFolder.finish();
  expect(await world.startAll()).toEqual([]);
  expect(await world.record(run, "/src/app")).toBe("recorded");
  await run.finish({ merge: { outcome: "merged", ...world.candidateOf(run) } });
  expect((await world.start()).project).toBe("app");
});

test("a merge that a person made by hand is noticed, and labelled unverified", async () => {
  const { world, issue, run } = await merging({ verify });
  await run.finish({ merge: { outcome: "merged", head: commit("a"), commit: commit("theirs") } });
  expect(await world.get(issue)).toMatchObject({
    status: "done",
    change: { verified: false, mergedCommit: commit("theirs") },
  });
});

test("a change with no commits becomes done where it would have been merged", async () => {
  const world = await createDeliveryWorld(automatic);
  const issue = await world.issue();
  await world.work(await world.start(), "main", { ahead: 0 });
  expect((await world.get(issue)).status).toBe("done");
  expect(await world.startAll()).toEqual([]);
});

test("a person who closes a blocker with unmerged commits is told", async () => {
  const world = await createDeliveryWorld({});
  const issue = await world.changed();
  await world.issue({ blockedBy: [issue.id] });
  const { advice } = await world.client.updateIssue(issue.id, { status: "done" });
  expect(advice).toContain(`wakelock merge ${issue.identifier}`);
});

describe("a child", () => {
  async function family(executionWorkspacePreference?: "isolated_workspace") {
    const world = await createDeliveryWorld(automatic);
    const parent = await world.issue();
    const first = await world.start();
    const child = await first.client.createIssue({
      title: "Part",
      assignee: "reviewer",
      parent: parent.id,
      executionWorkspacePreference,
    });
    await world.work(first, "p");
    return { world, parent, child, first };
  }

  test("with its own worktree merges into its parent's branch, before its parent merges", async () => {
    const { world, parent, child, first } = await family("isolated_workspace");
    await world.client.mergeIssue(parent.id, {});
    await world.work(await world.start(), "c", { target: "work" });
    const merge = await world.start();
    expect(merge).toMatchObject({
      role: "merge",
      issue: { id: child.id },
      workspace: { parentBranch: first.workspace.branch },
    });
    await world.merge(merge);
    const resumed = await world.start();
    expect(resumed).toMatchObject({ role: "assignee", issue: { id: parent.id } });
    await world.work(resumed, "p and c");
    expect((await world.start()).merge?.head).toBe(commit("p and c"));
  });

  test("in its parent's worktree has nothing to merge, and becomes done", async () => {
    const { world, parent, child } = await family();
    await (await world.start()).finish({
      change: inspection("c"),
      verification: { passed: true, head: commit("c"), output: "" },
    });
    expect((await world.get(child)).status).toBe("done");
    expect((await world.start()).issue?.id).toBe(parent.id);
  });
});

test.each([
  [{ merge: { when: "verified" } }, "nothing has tested"],
  [{ workspace: { repoUrl: "https://example.com/a.git" }, merge: {} }, "push: true"],
  [{ ...automatic, trust: "untrusted" }, "only when a person asks"],
] as const)("the config %o is refused", async (project, words) => {
  await expect(createDeliveryWorld(project)).rejects.toThrow(words);
});
