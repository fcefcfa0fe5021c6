import { describe, expect, test } from "vitest";
import type { Ending } from "../../lib/model/protocol.js";
import { agent, createWorld } from "../support/world.js";

const transient = { ending: { outcome: "transient", message: "Overloaded" } } as const;

async function running(config = {}) {
  const world = await createWorld(config);
  const issue = await world.issue({ project: "app" });
  return { world, issue, run: await world.start(), read: () => world.client.getIssue(issue.id) };
}

describe("a run's locks are free once it ends", () => {
  test.each<[Ending, string]>([
    [{ outcome: "succeeded" }, "succeeded"],
    [{ outcome: "failed", code: "process_failed", message: "Exit 1" }, "failed"],
    [{ outcome: "failed", code: "provision_failed", message: "npm ci" }, "failed"],
    [{ outcome: "timed_out" }, "timed_out"],
    [{ outcome: "stopped" }, "cancelled"],
    [{ outcome: "lost", cause: "crashed" }, "lost"],
    [{ outcome: "quota", resetAt: null, message: "No" }, "parked"],
  ])("as %o", async (ending, status) => {
    const environments = { local: { kind: "local", maxConcurrentRuns: 1 } };
    const { world, issue, run } = await running({ environments });
    await world.client.pause({ agent: "coder" });
    await world.comment(issue, "@reviewer have a look");
    await run.finish({ ending });
    expect((await world.client.getRun(run.id)).status).toBe(status);
    expect(await world.start()).toMatchObject({ agentId: "reviewer", role: "mentioned" });
  });
});

test("a success leaves its summary as a comment and the issue in review", async () => {
  const { world, issue, run, read } = await running();
  expect((await read()).status).toBe("in_progress");
  await run.finish({ summary: "Fixed it." });
  expect((await read()).status).toBe("in_review");
  expect((await world.client.listComments(issue.id)).items).toMatchObject([
    { kind: "summary", body: "Fixed it.", author: { type: "agent", name: "coder", runId: run.id } },
  ]);
  expect(await world.runs()).toHaveLength(1);
});

test.each(["in_progress", "blocked", "done"] as const)(
  "a run that sets %s keeps that status",
  async (status) => {
    const { issue, run, read } = await running();
    await run.client.updateIssue(issue.id, { status });
    await run.finish();
    expect((await read()).status).toBe(status);
  },
);

test("a transient error is retried after 0 s, 30 s and 2 min, and then blocks the issue", async () => {
  const { world, issue, run, read } = await running();
  await run.finish(transient);
  const second = await world.start();
  expect(second).toMatchObject({ retryOfRunId: run.id, wakeReason: "issue_assigned" });
  await second.finish(transient);

  for (const wait of ["29s", "119s"]) {
    await world.advance(wait);
    expect((await world.run(issue)).deferral?.reason).toBe("retry_backoff");
    await world.advance("1s");
    await (await world.start()).finish(transient);
  }
  const last = await world.run(issue);
  expect(last).toMatchObject({ status: "failed", attempt: 3, nextRunId: null });
  expect(await read()).toMatchObject({
    status: "blocked",
    notice: { code: "transient_error", runId: last.id },
  });
  expect((await read()).notice?.message).toContain("wakelock issue retry APP-1");

  await world.client.retryIssue(issue.id);
  expect((await world.start()).retryOfRunId).toBeNull();
  expect(await read()).toMatchObject({ status: "in_progress", notice: null });
});

test("a retry gets the same notes, comments and session", async () => {
  const { world, issue, run } = await running();
  await world.wake({ agent: "coder", issue: issue.id, note: "Mind the tests" });
  await world.comment(issue, "And the docs");
  await run.finish();

  const session = { id: "s1", adapter: "claude", cwd: "/src/app", totals: {} };
  await (await world.start()).finish({ ending: { outcome: "turn_limit" }, session });
  const retry = await world.start();
  expect(retry).toMatchObject({ session, notes: ["Mind the tests"], comments: [{ isNew: true }] });
  await retry.finish();

  await world.comment(issue, "One more thing");
  expect((await world.start()).comments.map(({ isNew }) => isNew)).toEqual([false, true]);
});

test("only the notice of a missing secret speaks of secrets", async () => {
  const { run, read, world } = await running();
  await run.finish({
    ending: { outcome: "failed", code: "secret_missing", message: "Secret X is not set" },
  });
  expect((await read()).notice?.code).toBe("secret_missing");
  expect((await world.client.getRun(run.id)).error).toMatchObject({
    code: "configuration_incomplete",
    reason: "secret_missing",
  });
});

describe("a lease that lapses", () => {
  test("loses only its own runs, kills their tokens, and ignores a late report", async () => {
    const { world, issue, run } = await running();
    const other = await world.connect();
    await world.issue();
    const survivor = await other.start();
    world.silence();
    await world.advance("3m");

    expect(await world.client.getRun(run.id)).toMatchObject({
      status: "lost",
      error: { code: "process_lost" },
    });
    expect((await world.client.getRun(survivor.id)).status).toBe("running");
    await expect(run.client.createComment(issue.id, { body: "Late" })).rejects.toMatchObject({
      status: 401,
    });
    expect(await run.finish()).toBe(false);
    expect((await world.runner.sync()).revoked).toBe(true);
    expect((await other.start()).retryOfRunId).toBe(run.id);
  });

  test("makes no retry for an issue that was closed meanwhile", async () => {
    const { world, issue, run } = await running();
    await run.client.updateIssue(issue.id, { status: "done" });
    world.silence();
    await world.advance("3m");
    expect(await world.runs()).toMatchObject([{ status: "lost", nextRunId: null }]);
  });

  test("uses no attempt if the machine was only asleep, however often", async () => {
    const { world, issue, run } = await running();
    let [runner, current] = [world.runner, run];
    for (let count = 0; count < 5; count++) {
      world.silence(runner);
      await world.advance("5m");
      await current.finish({ ending: { outcome: "lost", cause: "slept" } });
      runner = await world.connect();
      current = await runner.start();
    }
    expect(await world.run(issue)).toMatchObject({ status: "running", attempt: 0 });
  });
});

test("a success stands when it lands between recovery's read and its write", async () => {
  const { world, run } = await running();
  world.silence();
  const commit = world.table.commit;
  world.table.commit = async (each) => {
    if (JSON.stringify(each).includes('\\"revoked\\":true')) {
      world.table.commit = commit;
      const report = {
        leaseId: world.runner.leaseId,
        claimId: run.claimId,
        ending: { outcome: "succeeded" },
      } as const;
      await world.runnerApi.finishRun(run.id, report);
    }
    return commit(each);
  };
  await world.advance("3m");
  expect((await world.runner.sync()).revoked).toBe(true);
  expect(await world.runs()).toMatchObject([{ status: "succeeded" }]);
});

test("a reassigned run loses its token at once, and keeps its locks until it is gone", async () => {
  const { world, issue, run } = await running();
  await world.client.updateIssue(issue.id, { assignee: "reviewer" });
  await expect(run.client.getIssue(issue.id)).rejects.toMatchObject({ status: 401 });
  expect((await world.runner.sync()).assigned).toMatchObject([{ stop: "issue_assignee_changed" }]);
  expect((await world.run(issue)).deferral).toMatchObject({
    reason: "issue_busy",
    holderRunId: run.id,
  });

  await run.finish({ ending: { outcome: "stopped" } });
  expect(await world.start()).toMatchObject({ agentId: "reviewer", role: "assignee" });
});

test("a run that hands its issue on ends normally, and the next starts afterwards", async () => {
  const { world, issue, run, read } = await running();
  await run.client.updateIssue(issue.id, { assignee: "reviewer" });
  expect((await world.runner.sync()).assigned).toMatchObject([{ stop: null }]);
  expect(await world.startAll()).toEqual([]);
  await run.finish();
  expect((await world.start()).agentId).toBe("reviewer");
  expect((await read()).status).toBe("in_progress");
});

test("an interrupting comment stops the live run, and the follow-up resumes its session", async () => {
  const { world, issue, run } = await running();
  await world.client.createComment(issue.id, { body: "Stop, wrong file", interrupt: true });
  expect((await world.runner.sync()).assigned).toMatchObject([{ stop: "interrupted" }]);
  const session = { id: "s1", adapter: "codex", cwd: "/src/app", totals: {} };
  await run.finish({ ending: { outcome: "stopped" }, session });
  expect(await world.start()).toMatchObject({
    session,
    comments: [{ body: "Stop, wrong file", isNew: true }],
  });
});

describe("a claimed run", () => {
  test("goes back to waiting if no runner starts it within a lease", async () => {
    const world = await createWorld();
    const issue = await world.issue();
    const [offer] = (await world.runner.sync()).offered;
    world.silence();
    await world.advance("5m");
    expect(await world.run(issue)).toMatchObject({
      id: offer!.runId,
      deferral: { reason: "runner_offline" },
    });
    const runner = await world.connect();
    await world.settle();
    expect(await runner.take(offer!)).toBeNull();
    expect((await runner.start()).id).toBe(offer!.runId);
  });

  test("goes to one of two runners, and a repeated start gets the same spec", async () => {
    const world = await createWorld();
    const other = await world.connect();
    await world.issue();
    const [offer] = (await other.sync()).offered;
    const starts = await Promise.all([world.runner.take(offer!), other.take(offer!)]);
    expect(starts.filter(Boolean)).toHaveLength(1);
    expect((await (starts[0] ? world.runner : other).take(offer!))?.id).toBe(offer!.runId);
  });

  test("ends at once when it is cancelled", async () => {
    const world = await createWorld();
    const issue = await world.issue({ project: "app" });
    const next = await world.issue({ project: "app" });
    await world.client.cancelRun((await world.run(issue)).id);
    expect((await world.run(issue)).status).toBe("cancelled");
    expect((await world.start()).issue?.id).toBe(next.id);
  });
});

test("a run that is handed back stays the same run, and takes in a follow-up that came meanwhile", async () => {
  const { world, issue, run } = await running();
  await world.comment(issue);
  await run.finish({ ending: { outcome: "workspace_busy" } });
  expect(await world.client.getRun(run.id)).toMatchObject({
    attempt: 0,
    wakeCount: 2,
    deferral: { reason: "workspace_busy" },
  });

  await world.advance("2s");
  const again = await world.start();
  expect(again.id).toBe(run.id);
  expect(await run.finish({ ending: { outcome: "workspace_busy" } })).toBe(false);
  expect((await world.client.getRun(run.id)).status).toBe("running");
});

test("the control plane stops a run whose runner has let it pass its timeout", async () => {
  const { world, run, read } = await running({ agents: { coder: agent({ timeout: "5m" }) } });
  await world.advance("7m");
  expect((await world.runner.sync()).assigned).toMatchObject([{ stop: "timeout" }]);
  await run.finish({ ending: { outcome: "stopped" } });
  expect((await world.client.getRun(run.id)).status).toBe("timed_out");
  expect(await read()).toMatchObject({ status: "blocked", notice: { code: "timeout" } });
});

test("an interrupted agent gets a follow-up even if it was only mentioned", async () => {
  const world = await createWorld();
  const issue = await world.issue({ assignee: null });
  await world.comment(issue, "@reviewer look");
  const run = await world.start();
  await world.client.createComment(issue.id, { body: "The other file", interrupt: true });
  await run.finish({ ending: { outcome: "stopped" } });
  expect(await world.start()).toMatchObject({ agentId: "reviewer", role: "mentioned" });
});
