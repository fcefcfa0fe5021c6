import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { exitCodes } from "../../lib/cli/errors.js";
import { install, installAsProcess, isAlive, scripted } from "../support/installation.js";
import { createRepository, git } from "../support/scratch.js";

const config = { agents: { coder: scripted("hold") } };
const work = { title: "Work", assignee: "coder" };

test("init, dev and issue create --wait finish a run in a new repository, and leave it clean", async () => {
  const wl = await install({ config: {}, runner: false });
  const cwd = createRepository(join(wl.root, "shop"));
  // Without the agent CLIs that this machine may have, so that init writes its stand-in.
  const env = { PATH: git(cwd, "--exec-path") };
  expect(await wl.spawn(["init"], { cwd, env }).finished()).toMatchObject({ code: 0 });
  expect(readFileSync(join(cwd, "wakelock.yaml"), "utf8")).toContain("adapter: process");
  const { dev, url, token } = await wl.spawnDev(["--port", "0"], { cwd });

  const created = await wl.spawn(["issue", "create", "Say hello", "--wait"], { cwd }).finished();

  expect(created).toMatchObject({ code: 0, output: expect.stringContaining("Hello from SHOP-1") });
  expect(dev.output()).toContain(`${url}/#token=${token}`);
  await dev.printed(/SHOP-1.*succeeded/);
  expect(git(cwd, "status", "--porcelain")).toBe("?? wakelock.yaml");
});

test("a data directory or port that is in use is refused, and its owner is unharmed", async () => {
  const wl = await install({ config, runner: false });
  const connection = join(wl.data, "connection.json");
  const dev = (...args: string[]) => wl.spawn(["dev", ...args]).finished();

  const [sameData, samePort] = await Promise.all([
    dev("--data", wl.data, "--port", "0"),
    dev("--data", "other", "--port", new URL(wl.url).port),
  ]);

  expect(sameData).toMatchObject({
    code: exitCodes.conflict,
    output: expect.stringContaining(`already running on ${wl.data}, at ${wl.url}`),
  });
  expect(samePort).toMatchObject({
    code: exitCodes.conflict,
    output: expect.stringContaining("already in use"),
  });
  expect(JSON.parse(readFileSync(connection, "utf8"))).toEqual({ url: wl.url, token: wl.token });
  expect(statSync(connection).mode & 0o777).toBe(0o600);
});

test("a changed config is reloaded, and a wrong one leaves the old in force", async () => {
  const wl = await installAsProcess({ config });
  const agents = async () => (await wl.client.listAgents()).items.map(({ id }) => id);

  writeFileSync(wl.configFile, '{\n"agnets": {}\n}');
  await wl.dev.printed(/Keeping the old config.\s+wakelock.json:2: .*"agents"/);
  expect(await agents()).toEqual(["coder"]);

  writeFileSync(join(wl.root, "AGENT.md"), "Be brief.");
  const reader = scripted("cat", { environment: "second", instructions: "AGENT.md" });
  wl.writeConfig({ environments: { second: { kind: "local" } }, agents: { reader } });
  await wl.dev.printed(/Reloaded the config/);
  expect(await agents()).toEqual(["reader"]);

  writeFileSync(join(wl.root, "AGENT.md"), "Be thorough.");
  await wl.dev.printed(/(Reloaded the config.*){2}/s);
  const run = await wl.run(
    await wl.client.createIssue({ title: "Read", assignee: "reader" }),
    "succeeded",
  );
  expect((await wl.client.readLog(run.id)).text).toContain("Be thorough.");
});

test("an environment that comes through the API gets its runner too", async () => {
  const wl = await install({ config: {} });
  const coder = { adapter: "process" as const, command: ["true"], environment: "second" };
  await wl.client.applyConfig({
    config: { environments: { second: { kind: "local" } }, agents: { coder } },
  });
  expect(await wl.run(await wl.client.createIssue(work), "succeeded")).toMatchObject({
    environment: "second",
  });
});

test("a first signal lets a live run finish, and a second stops it for a free retry", async () => {
  const wl = await installAsProcess({ config });
  const [finishing, stopped] = [
    await wl.client.createIssue(work),
    await wl.client.createIssue(work),
  ];
  const [first, second] = [await wl.started(finishing), await wl.started(stopped)];

  wl.dev.signal("SIGINT");
  await wl.dev.printed(/Letting live runs end/);
  wl.release(first);
  await wl.run(finishing, "succeeded");
  expect(isAlive(second.pid)).toBe(true);
  wl.dev.signal("SIGTERM");

  expect(await wl.dev.finished()).toMatchObject({ code: 0 });
  expect(isAlive(second.pid)).toBe(false);
  expect(existsSync(join(wl.data, "connection.json"))).toBe(false);
  wl.releaseAll();
  const { dev } = await wl.restart();
  expect(await wl.run(stopped, "succeeded")).toMatchObject({
    retryOfRunId: second.runId,
    attempt: 0,
  });
  dev.signal("SIGTERM");
  expect(await dev.finished()).toMatchObject({ code: 0 });
});

test("dev warns when it takes over a table that had another folder's config", async () => {
  const wl = await installAsProcess({ store: "aws", config, runner: false });
  expect(wl.dev.output()).not.toContain("--aws-name");
  await wl.dev.kill();
  const cwd = createRepository(join(wl.root, "other"));
  writeFileSync(join(cwd, "wakelock.yaml"), "agents: {}\n");
  const table = ["--aws-endpoint", wl.aws!.endpoint, "--aws-name", wl.aws!.name];

  const { dev } = await wl.spawnDev(["--port", "0", "--no-runner", ...table], { cwd });

  await dev.printed(/had the config of .*--aws-name/);
  expect(dev.output()).toContain(`of ${wl.root},`);
});
