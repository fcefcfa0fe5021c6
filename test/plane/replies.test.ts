/** A reply says what its call did, and says so when that was nothing. */
import { expect, test } from "vitest";
import type { WakeReport } from "../../lib/model/wake.js";
import { onBothStores } from "../support/stored-items.js";
import { agent, baseConfig, createWorld, type World } from "../support/world.js";

const failure = { ending: { outcome: "failed", code: "process_failed", message: "No." } } as const;
const withoutCoder = { agents: { reviewer: agent() } };
const told = ({ wakes }: { wakes?: WakeReport[] }) =>
  wakes?.map(({ agent, woken, reason }) => `${agent}: ${woken ? "woken" : reason}`);

async function failedMention(world: World, fields = {}) {
  const issue = await world.issue({ status: "backlog", ...fields });
  await world.comment(issue, "@reviewer look");
  await (await world.start()).finish(failure);
  return issue;
}

test.each([
  [{}, "Go on", ["coder: woken"]],
  [{}, "@Reviewer and @coder", ["coder: woken", "reviewer: woken"]],
  [{}, "@reviwer, not `@this` or me@example.com", ["coder: woken", "reviwer: agent_not_found"]],
  [
    { status: "done" },
    "@reviewer",
    ["coder: issue_terminal_status", "reviewer: issue_terminal_status"],
  ],
  [{ status: "backlog" }, "Later", ["coder: issue_in_backlog"]],
  [{ status: "backlog" }, "@coder", ["coder: woken"]],
  [{ assignee: null }, "@reviewer", ["null: issue_unassigned", "reviewer: woken"]],
] as const)("a comment on %o that says %s names whom it woke", async (fields, body, expected) => {
  const world = await createWorld({}, { online: false });
  const issue = await world.issue(fields);
  const reply = await world.client.createComment(issue.id, { body });
  expect(told(reply)).toEqual(expected);
  await world.settle();
  const woken = reply.wakes!.filter((each) => each.woken).map((each) => each.agent);
  expect((await world.runs()).map((run) => run.agent).sort()).toEqual(woken);
});

test("an agent's comment that the loop guard will stop says so", async () => {
  const world = await createWorld({ settings: { unattendedRunsPerIssue: 1 } });
  const issue = await world.issue();
  const { client } = await world.start();
  expect(told(await client.createComment(issue.id, { body: "@reviewer" }))).toEqual([
    "reviewer: unattended_limit",
  ]);
});

test("a summary that names an agent in vain is followed by a comment that says why", async () => {
  const world = await createWorld({ agents: { ...baseConfig.agents, coder: agent() } });
  const issue = await world.issue();
  await (await world.start()).finish({ summary: "Over to @reviewer or @reviwer. Thanks, @dana." });
  const [, remark] = (await world.client.listComments(issue.id)).items;
  expect(remark?.body).toMatch(
    /reviewer, which is not in its canDelegateTo.*Did you mean "reviewer"\?$/,
  );
  expect((await world.client.getIssue(issue.id)).notice).toBeNull();
});

test("a new or changed issue names whom it woke, unless it was put to rest", async () => {
  const { client } = await createWorld({}, { online: false });
  const issue = await client.createIssue({ title: "Work", status: "backlog", assignee: "coder" });
  expect(told(issue)).toEqual(["coder: issue_in_backlog"]);
  for (const [update, wakes, changed] of [
    [{ assignee: "reviewer" }, ["reviewer: issue_in_backlog"], true],
    [{ status: "todo" }, ["reviewer: woken"], true],
    [{ status: "todo" }, ["reviewer: not_a_trigger"], false],
    [{ description: "One" }, ["reviewer: not_a_trigger"], true],
    [{ description: "Two" }, ["reviewer: not_a_trigger"], true],
    [{ description: "Two" }, ["reviewer: not_a_trigger"], false],
    [{ status: "done" }, [], true],
    [{ assignee: "coder" }, ["coder: issue_terminal_status"], true],
  ] as const) {
    const reply = await client.updateIssue(issue.id, update);
    expect([update, told(reply), reply.changed]).toEqual([update, wakes, changed]);
  }
});

onBothStores((open) => {
  test("for an agent that has left the config nothing wakes, and the notice stays", async () => {
    const world = await open();
    const { client } = world;
    const { id } = await world.issue();
    await (await world.start()).finish(failure);
    await world.apply(withoutCoder);
    const before = await client.getIssue(id);

    const retry = await client.retryIssue(id);
    expect(told(retry)).toEqual(["coder: agent_not_found"]);
    expect(await client.getWake(retry.id)).toMatchObject({
      outcome: "skipped",
      reason: "agent_not_found",
    });
    expect(await client.getIssue(id)).toEqual(before);
    expect(before.notice).not.toBeNull();
    expect(told(await client.createComment(id, { body: "@coder?" }))).toEqual([
      "coder: agent_not_found",
    ]);
    expect((await client.explainIssue(id)).steps).toMatchObject([{ reason: "agent_not_found" }]);
  });

  test("a repeated key is shown as a replay, and saves nothing", async () => {
    const { client } = await open();
    const key = { idempotencyKey: "k" };
    const calls = [
      (text: string) => client.createIssue({ title: text, ...key }),
      (text: string) => client.createComment("WL-1", { body: text, ...key }),
      (text: string) => client.createWake({ agent: "coder", note: text, ...key }),
    ];
    for (const call of calls) {
      const [first, second] = [await call("first"), await call("second")];
      expect([first.replayed, second.replayed, second.id]).toEqual([false, true, first.id]);
      expect(JSON.stringify(second)).not.toContain("second");
    }
  });

  test("a fresh retry drops the session, and a plain one keeps it", async () => {
    const world = await open();
    const { id } = await world.issue();
    const first = await world.start();
    await first.finish({
      ...failure,
      session: { id: "s1", adapter: "process", cwd: first.workspace.path, totals: {} },
    });
    await world.client.retryIssue(id);
    const second = await world.start();
    expect(second.session?.id).toBe("s1");
    await second.finish(failure);
    await world.client.retryIssue(id, { fresh: true });
    expect((await world.start()).session).toBeNull();
  });
});

test.each([{}, { assignee: null }])(
  "retrying a mentioned agent's failure on %o runs that agent",
  async (fields) => {
    const world = await createWorld();
    const { id } = await failedMention(world, fields);
    expect(told(await world.client.retryIssue(id))).toEqual(["reviewer: woken"]);
    expect(await world.start()).toMatchObject({ agentId: "reviewer", role: "mentioned" });
    expect((await world.client.getIssue(id)).notice).toBeNull();
  },
);

test("retrying a former assignee's failure runs the present one", async () => {
  const world = await createWorld();
  const { id } = await world.issue();
  await (await world.start()).finish(failure);
  await world.client.pause();
  await world.client.updateIssue(id, { assignee: "reviewer" });
  expect((await world.client.retryIssue(id)).agent).toBe("reviewer");
});

test("each action says whether it changed anything", async () => {
  const world = await createWorld();
  const { client } = world;
  const { id } = await world.issue();
  const parked = await world.start();
  await parked.finish({ ending: { outcome: "quota", message: "Used up.", resetAt: null } });
  await world.issue({ assignee: "reviewer" });
  const live = await world.start();
  const pending = await world.run(await world.issue());
  const actions = [
    ...[parked, live, pending].map((run) => () => client.cancelRun(run.id)),
    () => client.reopenAccount("team"),
    () => client.pause({ agent: "coder" }),
    () => client.resume({ agent: "coder" }),
    () => client.holdIssue(id),
    () => client.releaseIssue(id),
  ];
  for (const act of actions) {
    expect([`${act}`, (await act()).changed, (await act()).changed]).toEqual([
      `${act}`,
      true,
      false,
    ]);
  }
  const comment = await client.createComment(id, { body: "Stop", interrupt: true });
  expect(comment.interruptedRunId).toBeNull();
});

test("a runner's shortage is in the status, and why names it and advises no new runner", async () => {
  const world = await createWorld();
  const shortage = "The disk that holds /x is full.";
  const claimed = await world.issue();
  await world.runner.sync({ shortage });
  const deferred = await world.issue();
  expect((await world.client.getStatus()).environments[0]?.runners).toMatchObject([{ shortage }]);
  const why = async ({ id }: { id: string }) => (await world.client.explainIssue(id)).steps[0];
  const message = expect.stringContaining(`On box: ${shortage} Work resumes by itself`);
  expect(await why(claimed)).toMatchObject({ reason: "claimed", message, command: null });
  expect(await why(deferred)).toMatchObject({ reason: "runner_offline", message, command: null });

  await world.connect();
  expect((await why(claimed))?.message).not.toContain(shortage);
});

test("why gives the error of an account on which several issues failed alike", async () => {
  const world = await createWorld();
  const ending = { ...failure.ending, message: "Region unsupported.", signature: "region" };
  for (let count = 0; count < 3; count++) {
    await world.issue();
    await (await world.start()).finish({ ending });
  }
  const { steps } = await world.client.explainIssue((await world.issue()).id);
  expect(steps[0]?.message).toContain("failed with the same error (Region unsupported.)");
});
