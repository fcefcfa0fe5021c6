/** What a page needs when its reader is not the only writer, or its replies get lost. */
import { expect, test } from "vitest";
import { commit, createDeliveryWorld } from "../support/delivery.js";
import { createWorld } from "../support/world.js";

test("an edit is refused if it would overwrite a later value, and can be sent twice", async () => {
  const { client, issue } = await createWorld();
  const blocker = await issue({ status: "backlog" });
  const { id } = await issue({ status: "backlog", description: "First" });
  await client.updateIssue(id, { description: "Theirs", priority: "high" });

  const stale = { title: "New", description: "Mine", ifUnchanged: { description: "First" } };
  await expect(client.updateIssue(id, stale)).rejects.toMatchObject({
    status: 409,
    code: "edit_conflict",
    message: expect.stringContaining("description"),
  });
  expect(await client.getIssue(id)).toMatchObject({ title: "Work", description: "Theirs" });

  const edit = {
    description: "Mine",
    blockedBy: [blocker.identifier],
    ifUnchanged: { description: "Theirs", blockedBy: [], priority: "medium" },
  };
  expect(await client.updateIssue(id, edit)).toMatchObject({ changed: true, priority: "high" });
  expect(await client.updateIssue(id, edit)).toMatchObject({ changed: false, description: "Mine" });
});

test("a verdict and a retry that are sent again take effect once", async () => {
  const world = await createDeliveryWorld({});
  const issue = await world.changed("a");
  const verdict = {
    ...{ verdict: "request_changes", body: "More" },
    ...{ head: commit("a"), idempotencyKey: "k" },
  } as const;
  const first = await world.client.createReview(issue.id, verdict);
  await world.work(await world.start(), "b");
  expect(await world.client.createReview(issue.id, verdict)).toMatchObject({
    id: first.id,
    replayed: true,
    issue: { status: "in_review" },
  });

  expect((await world.client.retryIssue(issue.id, { idempotencyKey: "k" })).replayed).toBe(false);
  await world.work(await world.start(), "c");
  expect((await world.client.retryIssue(issue.id, { idempotencyKey: "k" })).replayed).toBe(true);
  expect(await world.startAll()).toEqual([]);
});

test("a diff is not given for another head than the one asked for", async () => {
  const { client, changed } = await createDeliveryWorld({});
  const { id } = await changed("a");
  expect(await client.readDiff(id, { head: commit("a") })).toBe("");
  await expect(client.readDiff(id, { head: commit("b") })).rejects.toMatchObject({
    code: "head_moved",
  });
});

test("the status gives each waiter's title, place and present holder", async () => {
  const world = await createWorld();
  for (const title of ["First", "Second", "Third"]) await world.issue({ title, project: "app" });
  await (await world.start()).finish();
  const second = await world.start();
  await world.issue({ title: "Urgent", project: "app", priority: "critical" });

  const { live, waiting } = await world.client.getStatus({ include: "titles" });
  expect(live.map(({ issueTitle }) => issueTitle)).toEqual(["Second"]);
  expect(waiting).toMatchObject([
    { issueTitle: "Urgent", deferral: { placeInLine: 1, holderRunId: second.id } },
    { issueTitle: "Third", deferral: { placeInLine: 2, holderRunId: second.id } },
  ]);
  expect((await world.client.getStatus()).live[0]).not.toHaveProperty("issueTitle");
});

test("an empty log is said to have expired only once it is past its retention", async () => {
  const world = await createWorld({ settings: { logRetention: "1d" } });
  await world.issue();
  const run = await world.start();
  await run.finish();
  expect((await world.client.readLog(run.id)).expired).toBeUndefined();
  world.skip("25h");
  expect((await world.client.readLog(run.id)).expired).toBe(true);
});
