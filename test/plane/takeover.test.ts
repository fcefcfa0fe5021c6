import { expect, test } from "vitest";
import { createClient } from "../../lib/client/client.js";
import { createRunnerClient } from "../../lib/client/runner-client.js";
import type { RunResult } from "../../lib/model/protocol.js";
import { formatToken, hashToken } from "../../lib/model/token.js";
import { commit, createDeliveryWorld, inspection } from "../support/delivery.js";
import { agent, baseConfig, createWorld, type World } from "../support/world.js";

const session = { id: "s1", adapter: "process", cwd: "/work", totals: { costUsd: 1, tokens: 10 } };

/** Plays `wakelock attach`. */
async function attach(world: World, issue: { id: string }, { stop = false, settles = true } = {}) {
  const leaseId = crypto.randomUUID();
  const token = formatToken({ kind: "wlt", id: leaseId }, "b".repeat(32));
  const request = { leaseId, tokenHash: hashToken(token), host: "box", volume: "box", stop };
  const { id } = await world.client.createTakeover(issue.id, request);
  if (settles) await world.settle();
  const api = createRunnerClient(world.options(token));
  const site = {
    environment: "local",
    leaseId,
    host: "box",
    volume: "box",
    root: "/data",
    realPaths: {},
  };
  const sync = () => api.sync({ protocol: 1, ...site, draining: false, running: [] });
  async function start() {
    const [{ claimId } = expect.unreachable("Nothing is on offer")] = (await sync()).offered;
    const runToken = formatToken({ kind: "wlr", id }, "c".repeat(32));
    const { spec } = await api.startRun(id, { leaseId, claimId, tokenHash: hashToken(runToken) });
    async function finish(result: Partial<RunResult> = {}) {
      await api.finishRun(id, { ending: { outcome: "succeeded" }, ...result, leaseId, claimId });
      await world.settle();
    }
    return { ...spec!, finish, client: createClient(world.options(runToken)) };
  }
  return { id, leaseId, token, request, api, sync, start, get: () => world.client.getRun(id) };
}

async function worked(world: World, fields = {}) {
  const issue = await world.issue(fields);
  await (await world.start()).finish({ session, change: inspection("a"), worktreeMade: true });
  return issue;
}

test("no runner is offered a takeover or may start it, and its token reaches nothing else", async () => {
  const world = await createWorld();
  const issue = await worked(world);
  const takeover = await attach(world, issue);
  const [offer] = (await takeover.sync()).offered;
  expect((await world.runner.sync()).offered).toEqual([]);
  expect(await world.runner.take(offer!)).toBeNull();
  expect((await world.client.getStatus()).environments[0]?.runners).toHaveLength(1);

  await world.issue();
  await world.settle();
  const [other] = (await world.runner.sync()).offered;
  expect((await takeover.sync()).offered).toEqual([offer]);
  const start = { leaseId: takeover.leaseId, claimId: other!.claimId, tokenHash: "0".repeat(64) };
  const forbidden = { status: 403 };
  await expect(takeover.api.startRun(other!.runId, start)).rejects.toMatchObject(forbidden);
  await expect(takeover.api.releaseLease(world.runner.leaseId)).rejects.toMatchObject(forbidden);
  await expect(createClient(world.options(takeover.token)).listIssues()).rejects.toMatchObject(
    forbidden,
  );
  expect((await world.client.createTakeover(issue.id, takeover.request)).id).toBe(takeover.id);
});

test("it goes before a waiting run, even if the live run ends before it has joined the queue", async () => {
  const world = await createWorld();
  const issue = await world.issue();
  const live = await world.start();
  await world.comment(issue);
  const takeover = await attach(world, issue, { stop: true, settles: false });
  const delayed = world.messages.splice(0);
  await live.finish({ ending: { outcome: "stopped" } });
  await world.comment(issue);
  expect(await world.startAll()).toEqual([]);

  world.messages.push(...delayed);
  await world.settle();
  await (await takeover.start()).finish();
  expect((await world.start()).agentId).toBe("coder");
});

test("it needs no slot, account, budget or runner, and is not paused or held", async () => {
  const coder = agent({ account: "team", budget: { monthlyUsd: 5 } });
  const world = await createWorld({
    environments: { local: { kind: "local", maxConcurrentRuns: 1 } },
    agents: { ...baseConfig.agents, coder },
  });
  const issue = await worked(world);
  await world.issue();
  const usage = { costUsd: 9, tokens: 9 };
  await (await world.start()).finish({
    ending: { outcome: "quota", resetAt: null, message: "" },
    usage,
  });
  await world.issue({ assignee: "reviewer" });
  await world.start();
  await world.client.pause({});
  await world.client.holdIssue(issue.id, {});
  await world.runner.sync({ draining: true });
  const { spend } = await world.client.getStatus();

  const takeover = await attach(world, issue);
  const run = await takeover.start();
  expect(run).toMatchObject({ role: "takeover", agentId: "coder", session: { id: "s1" } });
  await run.finish({ usage });
  expect(await takeover.get()).toMatchObject({ kind: "takeover", status: "succeeded", usage });
  expect((await world.client.getStatus()).spend).toEqual(spend);
  expect((await takeover.sync()).revoked).toBe(true);
});

test("it lasts as long as its lease is renewed, whatever happens to its issue", async () => {
  const world = await createWorld();
  const issue = await worked(world);
  const takeover = await attach(world, issue);
  const run = await takeover.start();
  await expect(run.client.updateIssue(issue.id, { status: "done" })).rejects.toThrow(
    /another terminal/,
  );
  await run.client.createComment(issue.id, { body: "A note to myself" });
  await world.settle();
  expect((await world.client.getIssue(issue.id)).pendingRunIds).toEqual([]);
  await world.client.createComment(issue.id, { body: "Stop", interrupt: true });
  await world.client.updateIssue(issue.id, { status: "cancelled" });
  for (let minute = 0; minute < 180; minute++) {
    await world.advance("1m");
    await takeover.sync();
  }
  expect(await takeover.get()).toMatchObject({ status: "running", stopRequested: null });
});

test.each(["deferred", "claimed", "running"])(
  "when its lease lapses while it is %s, it ends for good and the issue goes on",
  async (status) => {
    const world = await createWorld({ settings: { webhookUrl: "http://127.0.0.1/hook" } });
    const issue = await world.issue();
    const live = await world.start();
    const takeover = await attach(world, issue);
    await world.comment(issue);
    if (status !== "deferred") await live.finish();
    if (status === "running") await takeover.start();
    expect((await takeover.get()).status).toBe(status);

    await world.advance("4m");
    const ended = status === "running" ? "lost" : "cancelled";
    expect(await takeover.get()).toMatchObject({ status: ended, nextRunId: null });
    if (status === "deferred") await live.finish();
    await world.advance("5s");
    expect((await world.start()).wakeReason).toBe("issue_commented");
    expect(world.posts).not.toContainEqual(expect.objectContaining({ event: "runner_offline" }));
    expect((await world.client.getIssue(issue.id)).notice).toBeNull();
  },
);

test("the next run counts from the totals that a takeover reports, in the same session", async () => {
  const world = await createWorld();
  const issue = await worked(world);
  const totals = { costUsd: 7, tokens: 70 };
  await (await (await attach(world, issue)).start()).finish({ session: { ...session, totals } });
  await world.comment(issue);
  const next = await world.start();
  expect(next.session).toEqual({ ...session, totals });
  await next.finish();

  await (await (await attach(world, issue)).start()).finish({
    session: { ...session, id: "--flag" },
  });
  await world.comment(issue);
  expect((await world.start()).session?.id).not.toBe("--flag");
});

test.each([
  [["recount"], { ...session, needsRecount: true }],
  [undefined, null],
])(
  "after a lost takeover, a runner with %s gets a session that it cannot overcharge",
  async (capabilities, given) => {
    const world = await createWorld({}, { capabilities });
    const issue = await worked(world);
    await (await attach(world, issue)).start();
    await world.advance("4m");
    await world.comment(issue);
    expect((await world.start()).session).toEqual(given);
  },
);

test("a merge is not stopped, and one of an earlier head is dropped when the person commits", async () => {
  const world = await createDeliveryWorld({});
  const issue = await world.changed("a");
  await world.client.mergeIssue(issue.id, {});
  const merge = await world.start();
  const takeover = await attach(world, issue, { stop: true });
  expect((await world.client.getRun(merge.id)).stopRequested).toBeNull();
  await merge.finish({ ending: { outcome: "lost", cause: "drained" } });

  await (await takeover.start()).finish({ change: inspection("b") });
  expect(await world.startAll()).toEqual([]);
  expect(await world.get(issue)).toMatchObject({
    status: "in_review",
    stage: null,
    change: { head: commit("b"), verified: false },
  });
});

test("it has a shared folder to itself", async () => {
  const executionWorkspacePolicy = {
    defaultMode: "shared_workspace",
    sharedWorkspaceConcurrency: "allow",
  } as const;
  const world = await createWorld({
    projects: { iso: { workspace: { cwd: "/src" }, executionWorkspacePolicy } },
  });
  const issue = await worked(world);
  const other = await world.issue();
  const holder = await world.start();
  const takeover = await attach(world, issue);
  expect((await takeover.get()).deferral?.reason).toBe("workspace_busy");
  await holder.finish();
  await takeover.start();
  await world.comment(other);
  expect((await world.client.explainIssue(other.id)).steps).toMatchObject([
    { reason: "workspace_busy" },
    { reason: "taken_over", message: expect.stringContaining("held by a person: tester") },
  ]);
});

test("it is refused without a folder, and from another volume", async () => {
  const world = await createWorld();
  await expect(attach(world, await world.issue({ assignee: null }))).rejects.toMatchObject({
    code: "no_folder",
  });
  const issue = await worked(world);
  const request = {
    leaseId: crypto.randomUUID(),
    tokenHash: "0".repeat(64),
    host: "laptop",
    volume: "laptop",
  };
  await expect(world.client.createTakeover(issue.id, request)).rejects.toMatchObject({
    code: "other_volume",
  });
});
