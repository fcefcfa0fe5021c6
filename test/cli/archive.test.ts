import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { serve } from "@hono/node-server";
import { expect, onTestFinished, test } from "vitest";
import { hashToken } from "../../lib/model/token.js";
import { configWith, verify } from "../support/delivery.js";
import { createHistory, exported, viewOf } from "../support/history.js";
import { scratchDirectory } from "../support/scratch.js";
import { editItem, keyOf, onBothStores } from "../support/stored-items.js";
import { agent, createWorld, type World } from "../support/world.js";
import { wakelock } from "./wakelock.js";

const config = configWith({ verify });

/** Runs a command against the world, through `fetch` if that is given. */
async function cli(world: World, args: string[], fetch = world.app.fetch) {
  const port = await new Promise((resolve) => {
    const server = serve(
      { fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false },
      (at) => resolve(at.port),
    );
    onTestFinished(() => void server.close());
  });
  return wakelock([...args, "--url", `http://127.0.0.1:${port}`, "--token", world.token]);
}

async function exportHistory() {
  const history = await createHistory();
  const file = join(scratchDirectory(), "backup.jsonl");
  const result = await cli(history.world, ["export", file]);
  expect(result).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("4 issues, 46 comments and 1 run"),
  });
  return { ...history, file };
}

onBothStores((open) => {
  test("an import shows what the source showed, and exports the same again", async () => {
    const { world, file, run } = await exportHistory();
    const target = await open(config);
    expect((await cli(target, ["import", file])).code).toBe(0);

    for (const name of ["ISO-1", "ISO-2", "APP-1"])
      expect(await viewOf(target, name)).toEqual(await viewOf(world, name));
    expect(await exported(target)).toEqual(await exported(world));
    expect((await target.client.getStatus()).spend).toEqual((await world.client.getStatus()).spend);
    expect(
      (await target.client.listIssues({ project: "iso", status: "in_review" })).items,
    ).toHaveLength(1);
    expect((await target.issue({ status: "backlog" })).identifier).toBe("ISO-4");

    const text = readFileSync(file, "utf8");
    for (const secret of [world.token, run.token])
      expect([text.includes(secret), text.includes(hashToken(secret))]).toEqual([false, false]);
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });
});

test("an import starts no agent, not even by a heartbeat, and its issues go on when asked", async () => {
  const { world, file, changed, dependant } = await exportHistory();
  const live = await world.issue({ parent: changed.id });
  await world.start();
  await cli(world, ["export", file]);
  const target = await createWorld({
    ...configWith({}),
    agents: { coder: agent({ heartbeat: "1m" }) },
  });

  expect((await cli(target, ["import", file])).stderr).toContain("2 issues to do");
  await target.advance("10m");
  expect(await target.startAll()).toEqual([]);
  expect(await target.client.getIssue(changed.id)).toMatchObject({ unsettledChildren: 1 });

  await target.comment(live);
  await (await target.start()).finish();
  expect(await target.start()).toMatchObject({
    issue: { id: changed.id },
    session: { id: "session-1" },
  });
  await target.client.updateIssue(changed.id, { status: "done" });
  expect(await target.startAll()).toMatchObject([{ issue: { id: dependant.id } }]);
});

test("an import that was interrupted can be repeated, and a whole one again changes nothing", async () => {
  const { world, file } = await exportHistory();
  const target = await createWorld(config);
  let writes = 0;
  const failing = async (request: Request) => {
    const isWrite = request.method === "POST" && !(await request.clone().text()).includes("dryRun");
    const reply = await target.app.fetch(request);
    return isWrite && ++writes === 2 ? new Response("Gone", { status: 410 }) : reply;
  };
  expect(await cli(target, ["import", file], failing)).toMatchObject({
    stderr: expect.stringContaining("Run it again"),
  });
  expect(await exported(target)).not.toEqual(await exported(world));

  expect((await cli(target, ["import", file])).code).toBe(0);
  expect(await exported(target)).toEqual(await exported(world));
  for (const each of [target, world])
    expect((await cli(each, ["import", file, "--json"])).json()).toEqual(
      expect.objectContaining({ added: {}, newer: [] }),
    );
});

test("a newer export leaves an issue that is here as it is, and able to take comments", async () => {
  const { world, file, talked } = await exportHistory();
  const target = await createWorld(config);
  await cli(target, ["import", file]);
  await world.comment(talked, "Later, in the source");
  await cli(world, ["export", file]);
  const warning = expect.stringContaining(`1 issue imported before: ${talked.identifier}.`);
  expect((await cli(target, ["import", file, "--dry-run"])).stderr).toEqual(warning);
  expect(await cli(target, ["import", file])).toMatchObject({
    stdout: expect.stringContaining("already here: 4 issues"),
    stderr: warning,
  });
  expect(await target.client.createComment(talked.id, { body: "Here" })).toMatchObject({
    number: 46,
  });
});

test("imported spend counts against a budget", async () => {
  const { file } = await exportHistory();
  const target = await createWorld({ settings: { budget: { monthlyUsd: 1 } } });
  await target.advance("5m");
  await cli(target, ["import", file]);
  expect((await target.run(await target.issue())).deferral?.reason).toBe("budget.blocked");
});

test("a clash of identifiers, or a damaged file, is refused before anything is written", async () => {
  const { file } = await exportHistory();
  const target = await createWorld(config);
  const whole = readFileSync(file, "utf8");
  const lines = whole.split("\n");
  const damages = {
    "cut off after line": lines.slice(0, -2).join("\n"),
    "not a whole record": whole.slice(0, -1_000),
    checksum: lines.toSpliced(-5, 1).join("\n"),
    "after its end": whole + whole,
    "costUsd: Invalid": whole.replace('"costUsd":1.5', '"costUsd":"1.5"'),
    "not a Wakelock export": "agents: {}\n",
    "has format 2": whole.replace('"version":1', '"version":2'),
  };
  for (const [words, text] of Object.entries(damages)) {
    writeFileSync(file, text);
    expect(await cli(target, ["import", file])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(words),
    });
  }
  expect(await exported(target)).toEqual([]);

  writeFileSync(file, `\ufeff${whole.replaceAll("\n", "\r\n")}\r\n`);
  expect((await cli(target, ["import", file, "--dry-run"])).stdout).toContain("can be imported");
  await target.issue({ status: "backlog" });
  const before = await exported(target);
  expect(await cli(target, ["import", file])).toMatchObject({
    code: 6,
    stderr: expect.stringContaining("ISO-1 is another issue"),
  });
  expect(await exported(target)).toEqual(before);
  expect((await target.issue({ status: "backlog" })).identifier).toBe("ISO-2");
});

test("an export replaces only an earlier export, only when it is whole, and names what it left out", async () => {
  const { world, file, talked } = await exportHistory();
  const earlier = readFileSync(file, "utf8");
  const refusing = (request: Request) =>
    request.url.includes("cursor") ? new Response("No", { status: 410 }) : world.app.fetch(request);
  expect((await cli(world, ["export", file], refusing)).code).not.toBe(0);
  expect([readFileSync(file, "utf8") === earlier, readdirSync(join(file, ".."))]).toEqual([
    true,
    ["backup.jsonl"],
  ]);
  expect(await cli(world, ["export", join(file, "../missing/backup")])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Cannot write"),
  });

  await editItem(world.table, keyOf("issue", talked.id), () => ({ data: "{" }));
  expect(await cli(world, ["export", file])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(talked.id),
  });
  writeFileSync(file, "My notes");
  expect((await cli(world, ["export", file])).code).toBe(6);
  expect(readFileSync(file, "utf8")).toBe("My notes");
});
