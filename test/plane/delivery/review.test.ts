import { expect, test } from "vitest";
import { commit, createDeliveryWorld, inspection, verify } from "../../support/delivery.js";

const project = {
  verify,
  review: { agent: "reviewer", rounds: 1 },
  merge: { when: "approved" },
} as const;
const requestChanges = { verdict: "request_changes", body: "Add a test." } as const;

async function underReview() {
  const world = await createDeliveryWorld(project);
  const issue = await world.changed("a");
  const review = await world.start();
  expect(review).toMatchObject({
    agentId: "reviewer",
    role: "reviewer",
    wakeReason: "review_requested",
  });
  return { world, issue, review };
}

test("an approval takes effect when the reviewer's run ends, and the approved commit is merged", async () => {
  const { world, issue, review } = await underReview();
  expect(await review.client.createReview(issue.id, { verdict: "approve" })).toMatchObject({
    review: { verdict: "approve", head: commit("a") },
  });
  expect(await world.get(issue)).toMatchObject({ stage: "review", change: { approved: false } });
  await review.finish({ change: inspection("a") });
  expect((await world.start()).merge).toMatchObject({ head: commit("a") });
});

test.each([
  ["gives no verdict", false, "a", "review_missing"],
  ["changes the branch", true, "b", "review_void"],
])("a reviewer that %s has approved nothing", async (_, approves, head, code) => {
  const { world, issue, review } = await underReview();
  if (approves) await review.client.createReview(issue.id, { verdict: "approve" });
  await review.finish({ change: inspection(head) });
  expect(await world.startAll()).toEqual([]);
  expect(await world.get(issue)).toMatchObject({
    status: "in_review",
    stage: null,
    notice: { code },
    change: { approved: false },
  });
});

test("changes are requested for `rounds` rounds, and then a person is asked", async () => {
  const { world, issue, review } = await underReview();
  await review.client.createReview(issue.id, requestChanges);
  await review.finish({ change: inspection("a") });
  const mending = await world.start();
  expect(mending).toMatchObject({ agentId: "coder", wakeReason: "changes_requested" });
  expect(mending.comments.map(({ body }) => body)).toContain("Add a test.");
  await world.work(mending, "b");

  const again = await world.start();
  await again.client.createReview(issue.id, requestChanges);
  await again.finish({ change: inspection("b") });
  expect(await world.startAll()).toEqual([]);
  expect((await world.get(issue)).notice?.code).toBe("review_rounds_used");
});

test("the assignee cannot approve its own work, and no run can request a merge", async () => {
  const world = await createDeliveryWorld({ verify, review: {} });
  const issue = await world.changed();
  await world.comment(issue);
  const { client } = await world.start();
  await expect(client.createReview(issue.id, { verdict: "approve" })).rejects.toMatchObject({
    status: 403,
  });
  await expect(client.mergeIssue(issue.id, {})).rejects.toMatchObject({ status: 403 });
});

test("a person's verdict names a commit, and a later commit needs its own", async () => {
  const world = await createDeliveryWorld({ ...project, review: {} });
  const issue = await world.changed("a");
  const stale = world.client.createReview(issue.id, { verdict: "approve", head: commit("z") });
  await expect(stale).rejects.toMatchObject({ code: "head_moved" });
  await world.client.createReview(issue.id, { verdict: "approve", head: commit("a").slice(0, 8) });
  await world.conflict(await world.start());
  await world.work(await world.start(), "b");
  expect(await world.startAll()).toEqual([]);
  expect(await world.get(issue)).toMatchObject({
    status: "in_review",
    change: { approved: false },
  });
});

test("a person's verdict overrules a reviewer that is still running", async () => {
  const { world, issue, review } = await underReview();
  await review.client.createReview(issue.id, { verdict: "approve" });
  await world.client.createReview(issue.id, requestChanges);
  await review.finish({ change: inspection("a") });
  expect((await world.start()).wakeReason).toBe("changes_requested");
  expect((await world.get(issue)).change?.approved).toBe(false);
});

test("a failed review is retried as a review", async () => {
  const { world, issue, review } = await underReview();
  const ending = { outcome: "failed", code: "process_failed", message: "No." } as const;
  await review.finish({ ending, change: inspection("a") });
  expect(await world.get(issue)).toMatchObject({ status: "in_review", stage: null });
  await world.client.retryIssue(issue.id, {});
  expect((await world.start()).role).toBe("reviewer");
});
