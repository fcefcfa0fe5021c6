import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createClient } from "../../lib/client/client.js";
import { install, installAsProcess, isAlive, scripted } from "../support/installation.js";
import { describeWith } from "../support/tools.js";
import { until } from "../support/until.js";

const config = { agents: { coder: scripted(), holder: scripted("hold") } };
const work = { title: "Work", assignee: "coder" };

test("once the data directory is deleted, a write is refused with the reason", async () => {
  const wl = await install({ config, runner: false });
  rmSync(wl.data, { recursive: true });
  await expect(wl.client.createIssue(work)).rejects.toMatchObject({
    status: 503,
    code: "store_unavailable",
    fromEndpoint: true,
    message: expect.stringContaining(`${wl.data}/wakelock.db was deleted`),
  });
});

test("a runner whose token is revoked comes back with another, even if dev's is revoked", async () => {
  const wl = await install({ config: { ...config, settings: { lease: "5s" } } });
  const { token } = await wl.client.createToken({ name: "mine", role: "admin" });
  const client = createClient({ url: wl.url, token });
  for (const { id, name } of (await client.listTokens()).items) {
    if (name !== "mine") await client.revokeToken(id);
  }
  await wl.apply({
    agents: { coder: scripted(), far: scripted("", { environment: "second" }) },
    environments: { second: { kind: "local" } },
  });
  for (const assignee of ["coder", "far"]) {
    const { id } = await client.createIssue({ title: "Work", assignee });
    await until(`${assignee} to succeed`, async () =>
      (await client.listRuns({ issue: id })).items.some(({ status }) => status === "succeeded"),
    );
  }
  expect(wl.logs).toContainEqual(
    expect.objectContaining({ message: "The runner of local stopped" }),
  );
});

test("a runner that could not start is started when it can be", async () => {
  const wl = await install({
    config(root) {
      mkdirSync(join(root, "data"));
      writeFileSync(join(root, "data/bin"), "In the way");
      return config;
    },
  });
  const issue = await wl.client.createIssue(work);
  rmSync(join(wl.data, "bin"));
  expect(await wl.run(issue, "succeeded")).toMatchObject({ attempt: 0 });
});

test("damaged tokens and locks are mended, and an emptied store is named", async () => {
  const wl = await installAsProcess({ config, runner: false });
  await wl.dev.kill();
  for (const name of ["tokens.json", "connection.json", "dev.lock", "wakelock.db.lock"]) {
    writeFileSync(join(wl.data, name), '{"half'.repeat(100));
  }
  writeFileSync(join(wl.data, "wakelock.db"), "");

  const { dev, url, token } = await wl.restart();

  await dev.printed(/tokens\.json is damaged/);
  await dev.printed(/wakelock\.db is missing or empty/);
  expect(await createClient({ url, token }).getCaller()).toMatchObject({ role: "admin" });
});

test("an uncaught error is logged with its stack, and live and new runs go on", async () => {
  const wl = await installAsProcess({ config });
  await wl.dev.kill();
  const preload = join(wl.root, "stray.cjs");
  const stray = 'Promise.reject(new Error("Stray rejection")); throw new Error("Stray throw");';
  writeFileSync(preload, `process.on("SIGUSR2", () => { ${stray} });`);
  const { dev } = await wl.spawnDev(["--data", wl.data, "--port", new URL(wl.url).port], {
    env: { NODE_OPTIONS: `--require ${preload}` },
  });
  const held = await wl.client.createIssue({ title: "Live", assignee: "holder" });
  const live = await wl.started(held);

  dev.signal("SIGUSR2");

  await dev.printed(/Stray throw\n +at .*stray\.cjs/);
  await dev.printed(/Stray rejection\n +at .*stray\.cjs/);
  await dev.printed(/The runner of local is being replaced/);
  await wl.run(await wl.client.createIssue(work), "succeeded");
  expect(isAlive(live.pid)).toBe(true);
  wl.release(live);
  expect(await wl.run(held, "succeeded")).toMatchObject({ id: live.runId });
});

describeWith("util-linux", "when the machine runs short", () => {
  const limit = (pid, setting) => execFileSync("prlimit", ["--pid", `${pid}`, setting]);

  test("of disk, writes are refused with the reason, and waiting work goes on after", async () => {
    const wl = await installAsProcess({ config, runner: false });
    const waiting = await wl.client.createIssue(work);
    limit(wl.dev.pid, "--fsize=0:");
    await expect(wl.client.createIssue(work)).rejects.toMatchObject({
      status: 503,
      message: expect.stringMatching(/wakelock\.db.*space/),
    });
    limit(wl.dev.pid, "--fsize=unlimited:");
    await wl.spawnRunner();
    expect(await wl.run(waiting, "succeeded")).toMatchObject({ attempt: 0 });
  });

  test("of descriptors, a config that was saved meanwhile is applied after", async () => {
    const wl = await installAsProcess({ config, runner: false });
    const [, before] = /open files +(\d+)/.exec(readFileSync(`/proc/${wl.dev.pid}/limits`, "utf8"));
    limit(wl.dev.pid, "--nofile=3:");
    wl.writeConfig({ agents: { other: scripted() } });
    await wl.dev.printed(/EMFILE/);
    limit(wl.dev.pid, `--nofile=${before}:`);
    await wl.dev.printed(/Reloaded the config/);
    expect((await wl.client.listAgents()).items).toMatchObject([{ id: "other" }]);
  });
});

describe("the history of a folder", () => {
  async function setUp() {
    const wl = await install({ config: {}, runner: false });
    const [old, moved] = [join(wl.root, "app"), join(wl.root, "shop")];
    mkdirSync(old);
    writeFileSync(join(old, "wakelock.yaml"), "agents: {}\n");
    async function visit(cwd, flags = [], title?: string) {
      const { dev, url, token } = await wl.spawnDev(["--port=0", "--no-runner", ...flags], { cwd });
      const client = createClient({ url, token });
      if (title) await client.createIssue({ title });
      const titles = (await client.listIssues()).items.map((issue) => issue.title);
      dev.signal("SIGTERM");
      const { output } = await dev.finished();
      return { titles, output, data: /^ +Data +(.+)$/m.exec(output)[1] };
    }
    return { old, moved, visit, data: (await visit(old, [], "Earlier")).data };
  }

  test("follows it when it is renamed", async () => {
    const { old, moved, visit } = await setUp();
    renameSync(old, moved);
    expect(await visit(moved)).toMatchObject({ titles: ["Earlier"] });
  });

  test("is one command away when nothing ties the two, as after a move between disks", async () => {
    const { old, moved, visit, data } = await setUp();
    rmSync(join(data, "owner.json"));
    cpSync(old, moved, { recursive: true });
    rmSync(old, { recursive: true });

    expect((await visit(moved)).output).toContain(`wakelock dev --data '${data}'`);
    await visit(moved, ["--data", data]);

    expect(await visit(moved)).toMatchObject({ titles: ["Earlier"] });
  });
});
