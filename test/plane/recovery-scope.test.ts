import { describe, expect, test } from "vitest";
import { refusal, reopen } from "../support/quota.js";
import { baseConfig, createWorld, type World } from "../support/world.js";

describe("the scope of a recovery wake", () => {
  /** One parked issue in project `app`, and one idle issue in the same agent's inbox. */
  async function parked() {
    const world = await createWorld();
    const spare = await world.issue();
    await world.client.cancelRun((await world.run(spare)).id);
    const issue = await world.issue({ project: "app" });
    const run = await world.start();
    await run.finish(refusal());
    const pending = async () =>
      (await world.runs())
        .filter(({ finishedAt }) => !finishedAt)
        .map((each) => [each.issueIdentifier, each.deferral?.reason ?? each.status]);
    return { world, issue, spare, run, pending };
  }

  test.each(["in_progress", "blocked"] as const)(
    "is the parked run's issue while that is %s",
    async (status) => {
      const { world, issue, run, pending } = await parked();
      await world.client.updateIssue(issue.id, { status });
      await reopen(world);
      expect(await pending()).toEqual([["APP-1", "claimed"]]);
      expect((await world.client.getRun(run.id)).nextRunId).toBe((await world.run(issue)).id);
    },
  );

  test("is the issue for a mentioned run, though it is another agent's", async () => {
    const world = await createWorld();
    const issue = await world.issue({ assignee: null });
    await world.comment(issue, "@coder look");
    await (await world.start()).finish(refusal());
    await reopen(world);
    expect(await world.start()).toMatchObject({ role: "mentioned", issue: { id: issue.id } });
  });

  test("is open for a task-less run, which carries on with its note", async () => {
    const world = await createWorld();
    await world.wake({ agent: "coder", note: "Tidy up" });
    await (await world.start()).finish(refusal());
    await reopen(world);
    expect(await world.start()).toMatchObject({ role: "taskless", notes: ["Tidy up"] });
  });

  test.each([
    ["issue_terminal_status", async () => ({ status: "done" as const })],
    ["issue_assignee_changed", async () => ({ assignee: null })],
    [
      "issue_dependencies_blocked",
      async (world: World) => ({ blockedBy: [(await world.issue({ assignee: null })).id] }),
    ],
  ])("is dropped, at info, for %s", async (reason, change) => {
    const { world, issue, run, pending } = await parked();
    await world.client.updateIssue(issue.id, await change(world));
    await reopen(world);
    expect(await pending()).toEqual([["ISO-1", "claimed"]]);
    expect(world.logs).toContainEqual(
      expect.objectContaining({
        level: "info",
        message: "Recovery scope dropped",
        reason,
        runId: run.id,
      }),
    );
    expect(world.metrics).toEqual(["RunsParked", "RecoveryScopeDropped"]);
  });

  test("is dropped, at info, for an issue that is gone", async () => {
    const { world, issue, pending } = await parked();
    const key = { pk: `issue#${issue.id}`, sk: "-" };
    await world.table.commit({
      id: crypto.randomUUID(),
      actions: [{ type: "delete", key, expected: "anything" }],
    });
    await reopen(world);
    expect(await pending()).toEqual([["ISO-1", "claimed"]]);
    expect(world.logs).toContainEqual(
      expect.objectContaining({ level: "info", reason: "issue_not_found" }),
    );
  });

  test("is dropped, with a warning, when the issue is still unreadable on the third delivery", async () => {
    const { world, issue, run, pending } = await parked();
    world.expectsErrors = true;
    const get = world.table.get;
    world.table.get = (key) =>
      key.pk === `issue#${issue.id}` ? Promise.reject(new Error("Unreadable")) : get(key);
    await reopen(world);
    await world.advance("3s");
    expect(await pending()).toEqual([]);
    await world.advance("6s");
    expect(await pending()).toEqual([["ISO-1", "claimed"]]);
    expect(world.logs).toContainEqual(
      expect.objectContaining({ level: "warn", agent: "coder", runId: run.id, issueId: issue.id }),
    );
    expect(world.metrics).toContain("RecoveryScopeError");

    world.table.get = get;
    await world.advance("1m");
    expect((await world.client.getIssue(issue.id)).parkedRunIds).toEqual([]);
  });

  test.each([
    ["paused", (world: World) => world.client.pause({ project: "app" })],
    [
      "budget.blocked",
      (world: World) =>
        world.apply({
          projects: {
            ...baseConfig.projects,
            app: { ...baseConfig.projects.app, budget: { monthlyRuns: 0 } },
          },
        }),
    ],
  ])(
    "stays deferred when %s, and the agent is woken once more for other work",
    async (reason, stop) => {
      const { world, pending } = await parked();
      await stop(world);
      await reopen(world);
      expect(await pending()).toEqual([
        ["APP-1", reason],
        ["ISO-1", "claimed"],
      ]);
    },
  );

  test("is stopped by the cutoff, and the agent is woken once more for newer work", async () => {
    const { world, pending } = await parked();
    await world.apply({
      settings: { worktreeExecutionCutoff: new Date(world.now()).toISOString() },
    });
    await world.client.cancelRun((await world.run(await world.issue())).id);
    await reopen(world);
    expect(await pending()).toEqual([["ISO-2", "claimed"]]);
  });

  test("waits for a hold, with no second wake", async () => {
    const { world, issue, pending } = await parked();
    await world.client.holdIssue(issue.id);
    await reopen(world);
    expect(await pending()).toEqual([["APP-1", "issue_tree_hold_active"]]);
  });

  test("waits for a gate that has closed again, with no second wake", async () => {
    const world = await createWorld();
    for (let count = 0; count < 3; count++) await world.issue();
    const [first, second, spare] = await world.startAll();
    await spare!.finish({ ending: { outcome: "stopped" } });
    await first!.finish(refusal());
    await reopen(world);
    await (await world.start()).finish(refusal());
    await second!.finish(refusal());
    expect(await world.runs({ status: "deferred" })).toMatchObject([
      { issueId: second!.issue?.id, deferral: { reason: "provider_capacity" } },
    ]);
  });

  test("goes to a run that got to the issue first, with the parked run's wakes and session", async () => {
    const world = await createWorld();
    const issue = await world.issue({ status: "backlog" });
    await world.wake({ agent: "coder", issue: issue.id, note: "First" });
    const session = { id: "s1", adapter: "claude", cwd: "/data", totals: {} };
    await (await world.start()).finish({ ...refusal(), session });
    await world.comment(issue);
    await reopen(world);
    const run = await world.start();
    expect(run).toMatchObject({ session, notes: ["First"], wakeReason: "issue_commented" });
    await run.finish();
    expect(await world.runs()).toHaveLength(2);
  });

  test("is nothing for a parked run that an operator has cancelled", async () => {
    const { world, run, pending } = await parked();
    await world.client.cancelRun(run.id);
    await reopen(world);
    expect(await pending()).toEqual([]);
  });
});
