import { expect, test } from "vitest";
import { Capability } from "../../../lib/model/protocol.js";
import {
  commit,
  configWith,
  createDeliveryWorld,
  inspection,
  verify,
} from "../../support/delivery.js";
import { createWorld } from "../../support/world.js";

test("an issue shows its change, with the diff and the files that decide what verify checks", async () => {
  const world = await createDeliveryWorld({});
  const issue = await world.issue();
  const run = await world.start();
  const diff = "+é\n";
  await world.runnerApi.appendDiff(run.id, { leaseId: run.leaseId, offset: 0, text: diff });
  const files = ["src/a.ts", "test/a.test.ts", "package.json"].map((path) => ({
    path,
    insertions: 1,
    deletions: 0,
  }));
  await world.work(run, "a", { files, diffBytes: Buffer.byteLength(diff) });

  expect(await world.get(issue)).toMatchObject({
    status: "in_review",
    stage: null,
    change: { head: commit("a"), ahead: 1, testFilesChanged: 2, verified: false, runId: run.id },
  });
  const detail = await world.client.getChange(issue.id);
  expect(detail.files.map(({ isTestOrBuild }) => isTestOrBuild)).toEqual([false, true, true]);
  expect(await world.client.readDiff(issue.id)).toBe(diff);
});

test("a diff that did not arrive whole is an error, and not a shorter diff", async () => {
  const world = await createDeliveryWorld({});
  const issue = await world.issue();
  await world.work(await world.start(), "a", { diffBytes: 10 });
  await expect(world.client.readDiff(issue.id)).rejects.toMatchObject({ code: "diff_not_found" });
});

test("without stages, an inspection only reports", async () => {
  const world = await createDeliveryWorld({});
  const issue = await world.issue();
  await world.work(await world.start(), "a", { state: "rebasing", uncommitted: 2 });
  expect(await world.get(issue)).toMatchObject({
    status: "in_review",
    change: { state: "rebasing" },
  });
  expect(await world.startAll()).toEqual([]);
});

test("a failed run's change is shown, and one that was not measured makes it outdated", async () => {
  const world = await createDeliveryWorld({});
  const issue = await world.issue();
  const ending = { outcome: "failed", code: "process_failed", message: "No." } as const;
  await (await world.start()).finish({ ending, change: inspection("a") });
  expect((await world.get(issue)).change).toMatchObject({ head: commit("a"), outdated: false });
  await world.comment(issue);
  await (await world.start()).finish();
  expect((await world.get(issue)).change).toMatchObject({ head: commit("a"), outdated: true });
});

test("a runner that would skip verify gets no such run, and why says to upgrade", async () => {
  const world = await createWorld(configWith({ verify }));
  const issue = await world.issue();
  expect(await world.startAll()).toEqual([]);
  expect((await world.run(issue)).deferral?.reason).toBe("runner_outdated");
  expect(JSON.stringify(await world.client.explainIssue(issue.id))).toContain("Upgrade Wakelock");

  await world.issue({ project: "app" });
  expect((await world.start()).project).toBe("app");

  const upgraded = await world.connect("local", "box", ["inspect", "verify"]);
  await world.settle();
  const [offer] = (await upgraded.sync()).offered;
  expect((await world.runner.sync()).offered).toEqual([]);
  expect(await world.runner.take(offer!)).toBeNull();
  expect(await upgraded.take(offer!)).toMatchObject({ verify });
});

test.each([
  ["inspect", 0],
  ["review", 1],
  ["merge", 2],
])("a runner that lacks only %s is given the runs up to that stage", async (lacking, count) => {
  const project = { verify, review: { agent: "reviewer" }, merge: { when: "approved" } } as const;
  const capabilities = Capability.options.filter((each) => each !== lacking);
  const world = await createWorld(configWith(project), { capabilities });
  const issue = await world.issue();
  for (let stage = 0; stage < count; stage++) {
    const run = await world.start();
    if (run.role === "reviewer") await run.client.createReview(issue.id, { verdict: "approve" });
    const verification = run.verify && { passed: true, head: commit("a"), output: "" };
    await run.finish({ change: inspection("a"), verification, worktreeMade: true });
  }
  expect(await world.startAll()).toEqual([]);
  expect((await world.run(issue)).deferral?.reason).toBe("runner_outdated");
});

test("status lists questions, failures, reviews and cancelled work, in that order", async () => {
  const world = await createDeliveryWorld({});
  const cancelled = await world.issue();
  await world.client.cancelRun((await world.run(cancelled)).id);
  const reviewed = await world.changed();
  const failed = await world.issue();
  await (await world.start()).finish({
    ending: { outcome: "failed", code: "process_failed", message: "No." },
  });
  const asked = await world.issue();
  const run = await world.start();
  await run.client.createComment(asked.id, { body: "Which database?" });
  await run.client.updateIssue(asked.id, { status: "blocked" });
  await run.finish();

  const { attention } = await world.client.getStatus();
  expect(attention.map(({ kind, issue }) => [kind, issue.id])).toEqual([
    ["question", asked.id],
    ["failure", failed.id],
    ["review", reviewed.id],
    ["cancelled", cancelled.id],
  ]);
  expect(attention[0]?.text).toBe("Which database?");
  expect(world.events()).toEqual(["review_ready", "notice", "question"]);

  for (const issue of [asked, failed, reviewed, cancelled]) await world.comment(issue);
  expect((await world.client.getStatus()).attention).toEqual([]);
});
