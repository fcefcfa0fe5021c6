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

test.each([
  ["leaves the worktree on another branch", { change: inspection("a", { state: "off_branch" }) }],
  ["ends without an inspection", {}],
])("the approval of a reviewer that %s is void", async (_, result) => {
  const { world, issue, review } = await underReview();
  await review.client.createReview(issue.id, { verdict: "approve" });
  await review.finish(result);
  expect(await world.startAll()).toEqual([]);
  expect((await world.get(issue)).notice?.code).toBe("review_void");
});

test("a person reviews if the reviewer is the assignee", async () => {
  const world = await createDeliveryWorld({ ...project, review: { agent: "coder" } });
  const issue = await world.changed();
  expect(await world.startAll()).toEqual([]);
  expect(await world.get(issue)).toMatchObject({ status: "in_review", stage: null });
});

test("a reviewer that has become the assignee gives no verdict", async () => {
  const { world, issue, review } = await underReview();
  await world.client.updateIssue(issue.id, { assignee: "reviewer" });
  const verdict = review.client.createReview(issue.id, { verdict: "approve" });
  await expect(verdict).rejects.toMatchObject({ status: 403 });
});

test("a run that was not woken to review a change gives no verdict on it", async () => {
  const world = await createDeliveryWorld({ ...project, review: {} });
  const issue = await world.changed();
  await world.comment(issue, "@reviewer, what do you think?");
  let guest = await world.start();
  // The comment wakes the assignee too, and the two take turns on the issue.
  if (guest.agentId === "coder") {
    await world.work(guest, "a");
    guest = await world.start();
  }
  expect(guest.agentId).toBe("reviewer");
  const verdict = guest.client.createReview(issue.id, { verdict: "approve" });
  await expect(verdict).rejects.toMatchObject({ status: 403 });
});

test("a reviewer gives no verdict on another issue", async () => {
  const { world, review } = await underReview();
  const other = await world.changed("b");
  const verdict = review.client.createReview(other.id, { verdict: "approve" });
  await expect(verdict).rejects.toMatchObject({ status: 403 });
});

test("`when: approved` waits for an approval in a project without `review`", async () => {
  const world = await createDeliveryWorld({ verify, merge: { when: "approved" } });
  const issue = await world.changed("a");
  expect(await world.startAll()).toEqual([]);
  await world.client.createReview(issue.id, { verdict: "approve" });
  expect((await world.start()).merge?.head).toBe(commit("a"));
});
