import { describe, expect, test } from "vitest";
import { createClient } from "../../lib/client/client.js";
import { createRunnerClient } from "../../lib/client/runner-client.js";
import { type Endpoint, endpoints, logEndpoint } from "../../lib/model/endpoints.js";
import { runnerEndpoints } from "../../lib/model/runner-endpoints.js";
import { agent, baseConfig, createWorld } from "../support/world.js";

const forbidden = { status: 403 };

/** Written out from the role table, and not from the endpoints' own lists of roles. */
function mayCall(role: string, { method, path }: Endpoint) {
  if (role === "admin" || path === "/v1/caller") return true;
  if (path.startsWith("/v1/runner/")) return role === "runner";
  if (/^\/v1\/(config|tokens|export|import)/.test(path)) return false;
  if (path.endsWith("/policy") && method !== "GET") return false;
  if (role === "viewer") return method === "GET" && path !== "/v1/dead-letters";
  return role === "operator";
}

test.each(["admin", "operator", "viewer", "runner"] as const)(
  "a token of role %s may call what its role allows, and nothing else",
  async (role) => {
    const world = await createWorld();
    const environment = role === "runner" ? "local" : undefined;
    const { token } = await world.client.createToken({ name: role, role, environment });
    const all: Endpoint[] = Object.values({ ...endpoints, logEndpoint, ...runnerEndpoints });
    for (const endpoint of all) {
      const { method, path } = endpoint;
      const call = (authorization: string) =>
        world.app.request(path.replace(/\{\w+\}/, "local"), { method, headers: { authorization } });
      expect([method, path, (await call(`Bearer ${token}`)).status !== 403]).toEqual([
        method,
        path,
        mayCall(role, endpoint),
      ]);
      expect((await call("")).status).toBe(401);
    }
  },
);

test("a token is stored only as a hash, and dies when it is revoked", async () => {
  const world = await createWorld();
  const { id, token } = await world.client.createToken({ name: "ci", role: "viewer" });
  expect((await world.table.get({ pk: `token#${id}`, sk: "-" }))?.data).not.toContain(
    token.slice(-32),
  );
  const wrong = createClient(
    world.options(token.replace(/.$/, (last) => (last === "0" ? "1" : "0"))),
  );
  await expect(wrong.getStatus()).rejects.toMatchObject({ status: 401 });

  const client = createClient(world.options(token));
  expect(await client.getCaller()).toEqual({ name: "ci", role: "viewer" });
  await world.client.revokeToken(id);
  await expect(client.getCaller()).rejects.toMatchObject({ status: 401 });
});

test("a runner's token serves one environment", async () => {
  const world = await createWorld({
    environments: { local: { kind: "local" }, other: { kind: "local" } },
  });
  await world.issue();
  const run = await world.start();
  const { token } = await world.client.createToken({
    name: "r",
    role: "runner",
    environment: "other",
  });
  const other = createRunnerClient(world.options(token));
  const { leaseId } = world.runner;
  const sync = {
    protocol: 1,
    host: "h",
    volume: "v",
    root: "/r",
    realPaths: {},
    draining: false,
    running: [],
  };

  await expect(other.getRunnerSetup("local")).rejects.toMatchObject(forbidden);
  await expect(
    other.sync({ ...sync, environment: "local", leaseId: crypto.randomUUID() }),
  ).rejects.toMatchObject(forbidden);
  await expect(other.sync({ ...sync, environment: "other", leaseId })).rejects.toMatchObject(
    forbidden,
  );
  await expect(other.releaseLease(leaseId)).rejects.toMatchObject(forbidden);
  await expect(other.appendLog(run.id, { leaseId, offset: 0, text: "x" })).rejects.toMatchObject(
    forbidden,
  );
  await expect(
    other.finishRun(run.id, { leaseId, claimId: run.claimId, ending: { outcome: "succeeded" } }),
  ).rejects.toMatchObject(forbidden);
});

describe("a run's own token", () => {
  async function running() {
    const world = await createWorld({ agents: { ...baseConfig.agents, stranger: agent() } });
    const sibling = await world.issue({ assignee: null });
    const foreign = await world.issue({ assignee: null, project: "app" });
    const issue = await world.issue();
    const run = await world.start();
    return { world, sibling, foreign, issue, run, client: run.client };
  }

  test("reads and comments within its project only, as its agent", async () => {
    const { sibling, foreign, issue, run, client } = await running();
    expect((await client.listIssues()).items.map(({ id }) => id)).toEqual([issue.id, sibling.id]);
    expect((await client.createComment(sibling.id, { body: "Hi" })).author).toEqual({
      type: "agent",
      name: "coder",
      runId: run.id,
    });
    for (const call of [
      () => client.getIssue(foreign.id),
      () => client.listComments(foreign.id),
      () => client.listIssues({ project: "app" }),
      () => client.createComment(foreign.id, { body: "Hi" }),
      () => client.createIssue({ title: "There", project: "app" }),
      () => client.createIssue({ title: "There", parent: foreign.id }),
      () => client.updateIssue(issue.id, { project: "app" }),
      () => client.updateIssue(issue.id, { blockedBy: [foreign.id] }),
      () => client.createComment(issue.id, { body: "Stop", interrupt: true }),
    ]) {
      await expect(call()).rejects.toMatchObject(forbidden);
    }
  });

  test("updates its issue and that issue's children only", async () => {
    const { sibling, issue, client } = await running();
    const child = await client.createIssue({ title: "Part", parent: issue.id });
    expect((await client.updateIssue(child.id, { priority: "high" })).priority).toBe("high");
    expect(
      (await client.updateIssue(issue.id, { pullRequestUrl: "https://example.com/1" }))
        .pullRequestUrl,
    ).toBeTruthy();
    await expect(client.updateIssue(sibling.id, { title: "Mine" })).rejects.toMatchObject(
      forbidden,
    );
    await expect(client.updateIssue(child.id, { parent: null })).rejects.toMatchObject(forbidden);
    await expect(
      client.updateIssue(issue.id, { externalUrl: "https://example.com" }),
    ).rejects.toMatchObject(forbidden);
  });

  test("creates 20 issues, even when it asks for more at once", async () => {
    const { client } = await running();
    const results = await Promise.allSettled(
      Array.from({ length: 22 }, () => client.createIssue({ title: "More" })),
    );
    expect(results.filter(({ status }) => status === "rejected")).toMatchObject([
      { reason: forbidden },
      { reason: forbidden },
    ]);
  });

  test("assigns and mentions only itself and those in canDelegateTo", async () => {
    const { world, issue, run, client } = await running();
    await client.createIssue({ title: "Self", assignee: "coder" });
    await client.createIssue({ title: "Peer", assignee: "reviewer" });
    await expect(client.createIssue({ title: "No", assignee: "stranger" })).rejects.toMatchObject(
      forbidden,
    );
    await expect(client.updateIssue(issue.id, { assignee: "stranger" })).rejects.toMatchObject(
      forbidden,
    );
    await expect(client.createComment(issue.id, { body: "@stranger" })).rejects.toMatchObject(
      forbidden,
    );
    await run.finish({ summary: "Over to @stranger" });
    expect(await world.runs({ agent: "stranger" })).toEqual([]);
  });

  test("reads no other run's log, runs nothing else, and dies with its run", async () => {
    const { world, issue, run, client } = await running();
    await world.issue();
    const other = await world.start();
    expect((await client.readLog(run.id)).text).toBe("");
    for (const call of [
      () => client.readLog(other.id),
      () => client.cancelRun(other.id),
      () => client.createWake({ agent: "coder" }),
      () => client.pause(),
      () => client.getConfig(),
      () => client.listTokens(),
    ]) {
      await expect(call()).rejects.toMatchObject(forbidden);
    }
    await run.finish();
    await expect(client.getIssue(issue.id)).rejects.toMatchObject({ status: 401 });
  });

  test("may only read and comment if the run was mentioned", async () => {
    const world = await createWorld();
    const issue = await world.issue({ assignee: null });
    await world.comment(issue, "@reviewer");
    const { client } = await world.start();
    await client.createComment(issue.id, { body: "Looks fine" });
    await expect(client.updateIssue(issue.id, { status: "done" })).rejects.toMatchObject(forbidden);
    await expect(client.createIssue({ title: "More" })).rejects.toMatchObject(forbidden);
  });

  test("cannot write once its run is stopped between its reading and its commit", async () => {
    const { world, issue, run, client } = await running();
    const commit = world.table.commit;
    world.table.commit = async (each) => {
      world.table.commit = commit;
      await world.client.cancelRun(run.id);
      return commit(each);
    };
    await expect(client.createComment(issue.id, { body: "Late" })).rejects.toMatchObject({
      status: 401,
    });
  });
});
