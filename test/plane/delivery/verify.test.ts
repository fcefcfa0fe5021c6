import { expect, test } from "vitest";
import { commit, createDeliveryWorld, inspection, verify } from "../../support/delivery.js";

test("a failure goes back to the same session with its output, and a pass counts for its commit", async () => {
  const world = await createDeliveryWorld({ verify });
  const issue = await world.issue();
  const first = await world.start();
  const session = { id: "s1", adapter: "process", cwd: first.workspace.path, totals: {} };
  const verification = { passed: false, head: commit("a"), output: "expected 1 to be 2" };
  await first.finish({ change: inspection("a"), verification, session });

  const second = await world.start();
  expect(second).toMatchObject({ wakeReason: "verification_failed", session: { id: "s1" } });
  expect(second.notes.join()).toContain("expected 1 to be 2");
  expect(await second.client.getRun(first.id)).toMatchObject({
    status: "failed",
    error: { code: "verification_failed" },
    nextRunId: second.id,
  });
  await world.work(second, "b");
  expect(await world.get(issue)).toMatchObject({ status: "in_review", change: { verified: true } });

  await world.comment(issue);
  const ending = { outcome: "failed", code: "process_failed", message: "No." } as const;
  await (await world.start()).finish({ ending, change: inspection("c") });
  expect((await world.get(issue)).change?.verified).toBe(false);
});

test("a run may not read the runs of another issue", async () => {
  const world = await createDeliveryWorld({ verify });
  const other = await world.run(await world.changed());
  await world.issue();
  await expect((await world.start()).client.getRun(other.id)).rejects.toMatchObject({
    status: 403,
  });
});

test("failures in a row block the issue with the output, and a person's input resets the count", async () => {
  const world = await createDeliveryWorld({ verify: { ...verify, attempts: 2 } });
  const issue = await world.issue();
  for (const round of ["a", "b"]) {
    await world.fail(await world.start(), `${round}1`);
    await world.fail(await world.start(), `${round}2`, "the last output");
    expect(await world.startAll()).toEqual([]);
    expect(await world.get(issue)).toMatchObject({
      status: "blocked",
      notice: { code: "verification_failed", message: expect.stringContaining("the last output") },
    });
    await world.comment(issue);
  }
});

test.each([
  [{ state: "off_branch", currentBranch: "other" }, "is on other"],
  [{ state: "rebasing" }, "unfinished rebase"],
  [{ uncommitted: 1, uncommittedFiles: ["left.ts"] }, "left.ts"],
] as const)("a worktree that is left as %o gets feedback", async (left, words) => {
  const world = await createDeliveryWorld({ merge: {} });
  await world.issue();
  await world.work(await world.start(), "a", left as object);
  expect((await world.start()).notes.join()).toContain(words);
});

test("an agent's done releases no dependant until verify has passed", async () => {
  const world = await createDeliveryWorld({ verify });
  const issue = await world.issue();
  const dependant = await world.issue({ blockedBy: [issue.id] });
  const first = await world.start();
  expect(await first.client.updateIssue(issue.id, { status: "done" })).toMatchObject({
    status: "in_progress",
    advice: expect.any(String),
  });
  await world.fail(first, "a");

  const second = await world.start();
  expect(second.issue?.id).toBe(issue.id);
  await second.client.updateIssue(issue.id, { status: "done" });
  expect(await world.startAll()).toEqual([]);
  await world.work(second, "b");
  expect((await world.get(issue)).status).toBe("done");
  expect(await world.start()).toMatchObject({
    issue: { id: dependant.id },
    unmergedBlockers: [{ identifier: issue.identifier, head: commit("b") }],
  });
});

test("an agent's done is undone by a finishCommand that fails", async () => {
  const workspaceStrategy = { finishCommand: "git push" };
  const world = await createDeliveryWorld({
    executionWorkspacePolicy: { defaultMode: "isolated_workspace", workspaceStrategy },
  });
  const issue = await world.issue();
  await world.issue({ blockedBy: [issue.id] });
  const run = await world.start();
  await run.client.updateIssue(issue.id, { status: "done" });
  await run.finish({
    ending: { outcome: "failed", code: "finish_command_failed", message: "No." },
  });
  expect((await world.get(issue)).status).toBe("blocked");
  expect(await world.startAll()).toEqual([]);
});

test("with merge, done on unmerged commits becomes in_review, from a parent too", async () => {
  const world = await createDeliveryWorld({ merge: {} });
  const parent = await world.issue();
  const first = await world.start();
  const child = await first.client.createIssue({
    title: "Part",
    assignee: "reviewer",
    parent: parent.id,
    executionWorkspacePreference: "isolated_workspace",
  });
  await world.work(first, "p");
  const childRun = await world.start();
  await childRun.client.updateIssue(child.id, { status: "done" });
  await world.work(childRun, "c");
  expect((await world.get(child)).status).toBe("in_review");

  const second = await world.start();
  expect(await second.client.updateIssue(child.id, { status: "done" })).toMatchObject({
    status: "in_review",
  });
});

test("an agent that asks a question gets no feedback", async () => {
  const world = await createDeliveryWorld({ verify });
  const issue = await world.issue();
  const run = await world.start();
  await run.client.updateIssue(issue.id, { status: "blocked" });
  await run.finish({ summary: "Tabs or spaces?", change: inspection("a", { uncommitted: 3 }) });
  expect(await world.get(issue)).toMatchObject({ status: "blocked", question: "Tabs or spaces?" });
  expect((await world.client.explainIssue(issue.id)).steps).toMatchObject([
    { command: `wakelock issue comment ${issue.identifier} "ANSWER"` },
  ]);
  expect(await world.startAll()).toEqual([]);
});

test("feedback from a pull request is given once for each head, and a bounded number of times", async () => {
  const world = await createDeliveryWorld({});
  const issue = await world.changed();
  const send = async (head: string) =>
    (
      await world.client.createFeedback(issue.id, {
        reason: "verification_failed",
        head: commit(head),
        body: "lint",
      })
    ).changed;
  for (const head of ["a", "b"]) {
    expect(await send(head)).toBe(true);
    await world.work(await world.start(), head);
    expect(await send(head)).toBe(false);
  }
  await send("c");
  expect(await world.startAll()).toEqual([]);
  expect((await world.get(issue)).status).toBe("blocked");
});

test("a pass ends a row of failures", async () => {
  const world = await createDeliveryWorld({ verify: { ...verify, attempts: 2 } });
  const issue = await world.issue();
  await world.fail(await world.start(), "a");
  await world.work(await world.start(), "b");
  // Unlike a comment, this is no person's input.
  await world.client.createFeedback(issue.id, {
    reason: "merge_conflict",
    head: commit("b"),
    body: "a.ts",
  });
  await world.fail(await world.start(), "c");
  expect((await world.start()).wakeReason).toBe("verification_failed");
});

test("an agent that puts its issue in the backlog gets no feedback", async () => {
  const world = await createDeliveryWorld({ verify });
  const issue = await world.issue();
  const run = await world.start();
  await run.client.updateIssue(issue.id, { status: "backlog" });
  await world.fail(run, "a");
  expect(await world.startAll()).toEqual([]);
  expect((await world.get(issue)).status).toBe("backlog");
});

test("an agent that cancels its issue is not sent back to mend it", async () => {
  const world = await createDeliveryWorld({ verify });
  const issue = await world.issue();
  const run = await world.start();
  await run.client.updateIssue(issue.id, { status: "cancelled" });
  const verification = { passed: false, head: commit("a"), output: "failed" };
  await run.finish({ change: inspection("a"), verification });
  expect(await world.startAll()).toEqual([]);
  expect((await world.get(issue)).status).toBe("cancelled");
});

test("a child that an agent leaves unassigned needs a person", async () => {
  const world = await createDeliveryWorld({});
  const issue = await world.issue();
  const run = await world.start();
  const child = await run.client.createIssue({ title: "Later", parent: issue.id });
  const listed = async () => (await world.client.getStatus()).attention;
  expect(await listed()).toMatchObject([{ kind: "unassigned", issue: { id: child.id } }]);
  await world.client.updateIssue(child.id, { status: "backlog" });
  expect(await listed()).toEqual([]);
});
