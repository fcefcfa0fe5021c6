import { describe, expect, test } from "vitest";
import type { ConfigInput } from "../../lib/model/config.js";
import { Capability } from "../../lib/model/protocol.js";
import { refusal } from "../support/quota.js";
import { agent, createWorld, type World } from "../support/world.js";

const env = { ANTHROPIC_API_KEY: { secret: "API_KEY" } };
const capabilities = [...Capability.options];
const agents = { coder: agent({ account: ["team", "metered"] }) };
const webhook = { settings: { webhookUrl: "http://127.0.0.1/hook" } };

function twoAccounts(more: ConfigInput = {}, options = { capabilities }) {
  return createWorld({ accounts: { team: {}, metered: { env } }, agents, ...more }, options);
}

function capped(budget: object) {
  return { accounts: { team: {}, metered: { env, budget } } };
}

function quotaForHours(world: World, hours = 3) {
  return refusal(world.now() + hours * 3_600_000);
}

/** Returns an issue whose run was refused by `team`. */
async function refusedIssue(world: World) {
  const issue = await world.issue();
  await (await world.start()).finish(quotaForHours(world));
  return issue;
}

const why = async (world: World, { id }: { id: string }) =>
  (await world.client.explainIssue(id)).steps[0];

test("a refused run goes on at once on the next account, with its issue and session", async () => {
  const world = await twoAccounts(webhook);
  const issue = await world.issue();
  const first = await world.start();
  expect(first).toMatchObject({ agent: { account: "team" } });
  expect(first.accountEnv).toBeUndefined();
  const session = { id: "s1", adapter: "process", cwd: first.workspace.path, totals: {} };
  await first.finish({ ...quotaForHours(world), session });

  const next = await world.start();
  expect(next).toMatchObject({ issue: { id: issue.id }, session, accountEnv: env });
  expect(await world.runs()).toMatchObject([
    { status: "parked", account: "team", failsOver: true, nextRunId: next.id },
    { status: "running", account: "metered", attempt: 0 },
  ]);
  expect((await why(world, issue))?.message).toContain("under coder on account metered");
  expect(world.posts).toMatchObject([
    {
      event: "quota_closed",
      account: "team",
      nextAccount: "metered",
      plainText: expect.stringMatching(/team is out of quota.*coder goes on with account metered/),
    },
  ]);
});

test("a failed login fails over too, and leaves no notice", async () => {
  const world = await twoAccounts(webhook);
  await world.issue();
  await (await world.start()).finish({ ending: { outcome: "auth", message: "Token expired" } });
  expect(await world.start()).toMatchObject({
    agent: { account: "metered" },
    issue: { notice: null },
  });
  expect(world.posts).toMatchObject([{ event: "login_failed", nextAccount: "metered" }]);
});

test("a run that was claimed before its account closed starts on the next", async () => {
  const world = await twoAccounts();
  await world.issue();
  const first = await world.start();
  const issue = await world.issue();
  await first.finish(quotaForHours(world));
  await world.startAll();
  await world.startAll();
  expect(await world.runs({ issue: issue.id })).toMatchObject([
    { status: "running", account: "metered" },
  ]);
});

test("new work returns to the first account when it reopens, and skips it during the probe", async () => {
  const world = await twoAccounts();
  await refusedIssue(world);
  await (await world.start()).finish();
  await world.advance("181m");

  await world.issue();
  const probe = await world.start();
  expect(probe.agent.account).toBe("team");
  await world.issue();
  expect((await world.start()).agent.account).toBe("metered");
  await probe.finish();
  await world.issue();
  expect((await world.start()).agent.account).toBe("team");
});

test.each(["team", "metered"])(
  "with none available, runs wait for all, and take %s when it reopens",
  async (account) => {
    const world = await twoAccounts(webhook);
    const issue = await refusedIssue(world);
    await (await world.start()).finish(quotaForHours(world, 5));
    const other = await world.issue();
    expect((await world.run(issue)).deferral).toMatchObject({
      reason: "provider_capacity",
      summary: "account team or account metered to be available",
    });
    expect((await why(world, issue))?.message).toMatch(
      /none of its accounts is available. Account team is out of quota.* 2h 59m. Account metered is out of quota.* 4h 59m/,
    );
    expect(world.posts.at(-1)).toMatchObject({
      text: expect.stringContaining("none of team, metered"),
    });

    await world.client.reopenAccount(account);
    const probe = await world.start();
    expect(probe).toMatchObject({ issue: { id: issue.id }, agent: { account } });
    await probe.finish();
    expect(await world.run(other)).toMatchObject({ status: "claimed", account });
  },
);

test("runs that are parked go on when a second account is added", async () => {
  const world = await twoAccounts({ agents: { coder: agent({ account: "team" }) } });
  const issue = await refusedIssue(world);
  expect(await world.run(issue)).toMatchObject({ awaitsRecovery: true, failsOver: false });
  await world.apply({ accounts: { team: {}, metered: { env } }, agents });
  expect(await world.run(issue)).toMatchObject({ status: "claimed", account: "metered" });
});

test("a run can wait for the longest list, change its rank and be claimed", async () => {
  const account = [..."abcdefgh"];
  const accounts = Object.fromEntries(account.map((name) => [name, { env }]));
  const world = await twoAccounts({ accounts, agents: { coder: agent({ account }) } });
  const issue = await world.issue();
  for (const _ of account) await (await world.start()).finish(quotaForHours(world));
  await world.client.updateIssue(issue.id, { priority: "high" });
  await world.client.reopenAccount("h");
  expect(await world.run(issue)).toMatchObject({
    status: "claimed",
    account: "h",
    priority: "high",
  });
});

describe("an account's budget", () => {
  test("is charged for its own runs alone, and the API shows it", async () => {
    const world = await twoAccounts(capped({ monthlyUsd: 10 }));
    await world.issue();
    await (await world.start()).finish({
      ...quotaForHours(world),
      usage: { costUsd: 30, tokens: 1 },
    });
    const next = await world.start();
    expect(next.remainingBudget.costUsd).toBe(10);
    await next.finish({ usage: { costUsd: 8.5, tokens: 2 } });

    const spend = {
      costUsd: 8.5,
      tokens: 2,
      runs: 1,
      budget: { monthlyUsd: 10 },
      state: "warning",
    };
    const listed = [{ id: "coder", accounts: ["team", "metered"] }];
    const metered = await world.client.getAccount("metered");
    expect(metered).toMatchObject({ spend, agents: listed });
    const status = await world.client.getStatus();
    expect(status.accounts).toMatchObject([{ id: "team", spend: { costUsd: 30 } }, metered]);
    expect(status.spend).toContainEqual(metered.spend);
    expect(status.spend[0]).toMatchObject({ scope: "installation", costUsd: 38.5 });
    expect((await world.client.listAgents()).items).toMatchObject([
      { account: "team", ...listed[0] },
    ]);
  });

  test("counts what was spent before it was set, and is then passed over", async () => {
    const world = await twoAccounts();
    await world.issue();
    await (await world.start()).finish({ usage: { costUsd: 5, tokens: 1 } });
    await world.apply({
      accounts: { team: { budget: { monthlyUsd: 5 } }, metered: { env } },
      agents,
    });
    expect(await world.run(await world.issue())).toMatchObject({ account: "metered" });
  });

  test("that a run uses up does not block its issue, which waits for the other account", async () => {
    const world = await twoAccounts(capped({ monthlyUsd: 10 }));
    const issue = await refusedIssue(world);
    const ending = { outcome: "failed", code: "budget_exceeded", message: "Over." } as const;
    await (await world.start()).finish({ ending, usage: { costUsd: 10.2, tokens: 1 } });
    expect(await world.client.getIssue(issue.id)).toMatchObject({
      status: "in_progress",
      notice: null,
    });
    expect((await why(world, issue))?.message).toMatch(
      /team is out of quota.*metered has used this month's budget/,
    );
    await world.advance("181m");
    expect(await world.run(issue)).toMatchObject({ account: "team", attempt: 0, deferral: null });
  });

  test("that has room left does not excuse a run that used up its agent's", async () => {
    const coder = { ...agents.coder, budget: { monthlyUsd: 1 } };
    const world = await twoAccounts({ ...capped({ monthlyUsd: 10 }), agents: { coder } });
    const issue = await refusedIssue(world);
    const ending = { outcome: "failed", code: "budget_exceeded", message: "Over." } as const;
    await (await world.start()).finish({ ending, usage: { costUsd: 1.2, tokens: 1 } });
    expect((await world.client.getIssue(issue.id)).status).toBe("blocked");
  });

  test("stops the agent once all its accounts are spent, until the next month", async () => {
    const budget = { monthlyRuns: 1 };
    const world = await twoAccounts({ accounts: { team: { budget }, metered: { env, budget } } });
    await world.issue();
    await world.issue();
    const issue = await world.issue();
    for (const run of await world.startAll()) await run.finish();
    expect((await world.run(issue)).deferral).toMatchObject({
      reason: "budget.blocked",
      summary: "the budget of account team or account metered",
    });
    expect((await why(world, issue))?.message).toContain("all its accounts (team, metered)");
    world.skip("22d");
    await world.runner.sync();
    await world.advance("2m");
    expect(await world.run(issue)).toMatchObject({ status: "claimed", account: "team" });
  });
});

describe("a runner of 0.1.0", () => {
  test("is sent one account's name, and no run that needs an env", async () => {
    const world = await twoAccounts({}, { capabilities: [] });
    const issue = await world.issue();
    const first = await world.start();
    expect(first.agent.account).toBe("team");
    await first.finish(quotaForHours(world));
    expect(await why(world, issue)).toMatchObject({
      reason: "runner_outdated",
      message: expect.stringContaining("account_env"),
    });

    const newer = await world.connect("local", "box", capabilities);
    await world.settle();
    const [offer] = (await newer.sync()).offered;
    expect((await world.runner.sync()).offered).toEqual([]);
    expect(await world.runner.take(offer!)).toBeNull();
    expect((await newer.start()).accountEnv).toEqual(env);
  });

  test("gets all the waiting runs once the account without an env reopens", async () => {
    const world = await twoAccounts({}, { capabilities: [] });
    await refusedIssue(world);
    await world.issue();
    await world.issue();
    await world.client.reopenAccount("team");
    await world.advance("3m");
    await (await world.start()).finish();
    await world.advance("3m");
    expect(await world.startAll()).toHaveLength(2);
  });

  test("is not given a hook that needs the account's env, even one that was offered before", async () => {
    const coder = agent({ account: "team" });
    const world = await twoAccounts(
      { accounts: { team: { quotaHook: "./rotate" } }, agents: { coder } },
      { capabilities: [] },
    );
    await refusedIssue(world);
    const [id] = (await world.runner.sync()).errands;
    await world.apply({ accounts: { team: { quotaHook: "./rotate", env } }, agents: { coder } });
    const take = async ({ leaseId }: { leaseId: string }) =>
      (await world.runnerApi.takeErrand(id!, { leaseId, attemptId: crypto.randomUUID() })).spec;
    expect(await take(world.runner)).toBeNull();
    expect((await world.runner.sync()).errands).toEqual([]);
    expect(await take(await world.connect("local", "box", capabilities))).toMatchObject({ env });
  });
});
