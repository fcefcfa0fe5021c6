import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createApi } from "../../lib/api/app.js";
import { paginate } from "../../lib/client/client.js";
import { limits } from "../../lib/model/limits.js";
import { scratchDirectory } from "../support/scratch.js";
import { createWorld } from "../support/world.js";

const refused = (status: number, text: string) => ({
  status,
  message: expect.stringContaining(text),
});

describe("a limit is met exactly, and passing it is refused with the cause:", () => {
  test("a title of 500 characters", async () => {
    const world = await createWorld();
    await world.issue({ title: "😀".repeat(500) });
    await expect(world.issue({ title: "a".repeat(501) })).rejects.toMatchObject(
      refused(400, "title: must be at most 500"),
    );
    await expect(world.issue({ title: "  " })).rejects.toMatchObject(
      refused(400, "title: must not be empty"),
    );
  });

  test("a description, comment or note of 64 KiB, counted in bytes", async () => {
    const { client, issue } = await createWorld();
    const full = "é".repeat(32 * 1024);
    const { id, description } = await issue({ description: full });
    expect(description).toBe(full);
    for (const send of [
      (text: string) => client.updateIssue(id, { description: text }),
      (body: string) => client.createComment(id, { body }),
      (note: string) => client.createWake({ agent: "coder", note }),
    ]) {
      await send(full);
      await send("\u0001".repeat(64 * 1024));
      await expect(send(`${full}.`)).rejects.toMatchObject(refused(400, "at most 64 KiB"));
    }
  });

  test("50 blockers", async () => {
    const world = await createWorld();
    const ids = [];
    while (ids.length < 51) ids.push((await world.issue({ assignee: null })).id);
    await expect(world.issue({ blockedBy: ids })).rejects.toMatchObject(refused(400, "at most 50"));
    const issue = await world.issue({ blockedBy: ids.slice(1) });
    for (const id of ids) await world.client.updateIssue(id, { status: "done" });
    expect(await world.run(issue)).toMatchObject({ status: "claimed", wakeCount: 2 });
  });

  test("20 ancestors, also by moving a tree", async () => {
    const world = await createWorld();
    const chain = [await world.issue({ assignee: null })];
    while (chain.length <= 20)
      chain.push(await world.issue({ assignee: null, parent: chain.at(-1)!.id }));
    const tooDeep = refused(400, "at most 20 ancestors");
    await expect(world.issue({ parent: chain.at(-1)!.id })).rejects.toMatchObject(tooDeep);
    const other = await world.issue({ assignee: null });
    await expect(
      world.client.updateIssue(chain[0]!.id, { parent: other.id }),
    ).rejects.toMatchObject(tooDeep);
    await world.client.updateIssue(chain[1]!.id, { parent: other.id });
  });

  test("a request of 1 MiB, whether or not it states its length", async () => {
    const { app, token } = await createWorld();
    const post = async (bytes: number, headers = {}) => {
      const body = '{"title":"Padded"}'.padEnd(bytes);
      return (
        await app.request("/v1/issues", {
          method: "POST",
          body,
          headers: { authorization: `Bearer ${token}`, ...headers },
        })
      ).status;
    };
    expect(await post(1024 * 1024)).toBe(201);
    expect(await post(1024 * 1024 + 1)).toBe(413);
    expect(await post(1024 * 1024 + 1, { "content-length": "1048577" })).toBe(413);
  });
});

test("bad input names its cause, and makes nothing", async () => {
  const { app, token, client, issue } = await createWorld();
  await expect(issue({ assignee: "codr" })).rejects.toMatchObject(
    refused(400, "Use one of: coder, reviewer"),
  );
  await expect(issue({ project: "nope" })).rejects.toMatchObject(refused(400, 'no project "nope"'));
  await expect(issue({ parent: "ISO-7" })).rejects.toMatchObject(refused(400, 'no issue "ISO-7"'));
  await expect(issue({ titel: "Typo" } as object)).rejects.toMatchObject(refused(400, '"titel"'));
  await expect(client.getRun("\u0000x")).rejects.toMatchObject({ status: 404 });
  const response = await app.request("/v1/issues", {
    method: "POST",
    body: "{",
    headers: { authorization: `Bearer ${token}` },
  });
  expect(await response.json()).toMatchObject({ error: { code: "invalid_json" } });
  expect((await client.listIssues()).items).toEqual([]);
});

test("cycles are refused when they are made, even by two edits at once", async () => {
  const { client, issue } = await createWorld();
  const [a, b] = [await issue({ assignee: null }), await issue({ assignee: null })];
  const c = await issue({ assignee: null, blockedBy: [b.id], parent: a.id });
  await expect(client.updateIssue(a.id, { blockedBy: [a.id] })).rejects.toMatchObject({
    code: "blocker_cycle",
  });
  await expect(client.updateIssue(a.id, { parent: c.id })).rejects.toMatchObject({
    code: "parent_cycle",
  });
  const edits = await Promise.allSettled([
    client.updateIssue(a.id, { blockedBy: [c.id] }),
    client.updateIssue(b.id, { blockedBy: [a.id] }),
  ]);
  expect(edits.filter(({ status }) => status === "rejected")).toMatchObject([
    { reason: { code: "blocker_cycle" } },
  ]);
});

test("an issue answers to its UUID and its identifier, in any letter case", async () => {
  const { client, issue } = await createWorld();
  const { id, identifier } = await issue({ project: null });
  expect(identifier).toBe("WL-1");
  for (const name of [id, id.toUpperCase(), "WL-1", "wl-1"])
    expect((await client.getIssue(name)).id).toBe(id);
});

test("an idempotency key returns the first issue or comment, even in a race", async () => {
  const { client } = await createWorld();
  const twice = <T>(call: () => Promise<T>) => Promise.all([call(), call()]);
  const issues = await twice(() => client.createIssue({ title: "Once", idempotencyKey: "k" }));
  expect(issues[1]).toEqual({ ...issues[0], replayed: true, wakes: [] });
  const comments = await twice(() =>
    client.createComment(issues[0].id, { body: "Once", idempotencyKey: "k" }),
  );
  expect(comments[1]).toEqual({ ...comments[0], replayed: true, wakes: [] });
  expect((await client.listIssues()).items).toMatchObject([{ commentCount: 1 }]);
});

test("lists page across their shards with nothing doubled or missed, filtered or not", async () => {
  const { client, issue } = await createWorld({}, { online: false });
  const made = [];
  for (let count = 0; count < 23; count++)
    made.unshift(await issue({ assignee: count % 5 ? null : "coder" }));
  for (const assignee of [undefined, "coder"]) {
    const listed = [];
    for await (const { id } of paginate((cursor) =>
      client.listIssues({ cursor, assignee, limit: 2 }),
    ))
      listed.push(id);
    expect(listed).toEqual(made.filter((each) => !assignee || each.assignee).map(({ id }) => id));
  }
});

test("a log is read from any byte offset, whatever chunks were repeated", async () => {
  const world = await createWorld();
  await world.issue();
  const run = await world.start();
  const append = (offset: number, text: string) =>
    world.runnerApi.appendLog(run.id, { leaseId: world.runner.leaseId, offset, text });
  await append(0, "héllo ");
  await append(0, "héllo wor");
  await append(10, "ld\n");
  expect(await world.client.readLog(run.id)).toEqual({
    text: "héllo world\n",
    nextOffset: 13,
    complete: false,
  });
  await run.finish();
  expect(await append(13, "late")).toEqual({ accepted: false });
  expect(await world.client.readLog(run.id, 7)).toEqual({
    text: "world\n",
    nextOffset: 13,
    complete: true,
  });
});

test("the largest log chunk fits an item, even if it is all control characters", async () => {
  const world = await createWorld();
  await world.issue();
  const run = await world.start();
  const text = "\0".repeat(limits.logChunkBytes);
  await world.runnerApi.appendLog(run.id, { leaseId: world.runner.leaseId, offset: 0, text });
  expect((await world.client.readLog(run.id)).text).toBe(text);
});

test("the OpenAPI document describes the calls, and needs no token", async () => {
  const { app } = await createWorld();
  const { paths } = await (await app.request("/v1/openapi.json")).json();
  expect(paths["/v1/issues"].post.requestBody.content["application/json"].schema.required).toEqual([
    "title",
  ]);
  expect(
    paths["/v1/runs/{id}/log"].get.parameters.map(({ name }: { name: string }) => name),
  ).toEqual(["id", "offset", "maxBytes"]);
});

test("a local server refuses other hosts and origins, and serves only the dashboard's own files", async () => {
  const { plane } = await createWorld();
  const dashboardDirectory = scratchDirectory();
  writeFileSync(join(dashboardDirectory, "index.html"), "<p>Hi</p>");
  const app = createApi(plane, { loopbackOnly: true, dashboardDirectory });
  const status = async (path: string, headers = {}) =>
    (await app.request(`http://127.0.0.1:7${path}`, { headers })).status;
  expect(await status("/", { origin: "http://127.0.0.1:7" })).toBe(200);
  expect(await status("/", { host: "localhost.example.com" })).toBe(403);
  expect(await status("/", { origin: "http://127.0.0.1:8" })).toBe(403);
  expect(await status("/..%2Findex.html")).toBe(404);
  expect(await status("/missing.js")).toBe(404);
});
