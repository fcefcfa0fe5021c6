import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { adaptToSeed } from "../../lib/cli/dev/seed.js";
import { exitCodes } from "../../lib/cli/errors.js";
import { createClient } from "../../lib/client/client.js";
import { Config } from "../../lib/model/config.js";
import { isFinal } from "../../lib/model/run.js";
import { openSecrets } from "../../lib/runner/machine/secrets.js";
import { install, isAlive, scripted } from "../support/installation.js";
import { observe } from "../support/installation-waits.js";
import { git, scratchDirectory } from "../support/scratch.js";
import { exclusiveProject } from "./projects.js";

const env = { KEY: { secret: "KEY" } };
const agents = {
  coder: scripted("hold"),
  checker: scripted('[ "$KEY" = open-sesame ]', { env }),
};

test("a seeded instance has the source's issues and secrets, works in its own worktree, and leaves the source alone", async () => {
  const source = await install({ config: { agents, projects: { app: exclusiveProject("app") } } });
  await openSecrets(source.data).set("KEY", "open-sesame");
  const work = { title: "Work", project: "app", assignee: "coder" };
  const live = await source.client.createIssue(work);
  const holder = await source.started(live);
  const waiting = await source.client.createIssue(work);
  await source.run(waiting, "workspace_busy");
  const worktree = join(source.root, "experiment");
  git(join(source.root, "app"), "worktree", "add", worktree);
  const args = ["--data", join(source.root, "copy"), "--port", "0"];

  const seeded = await source.spawnDev([...args, "--seed-from", source.data], { cwd: worktree });

  const client = createClient(seeded);
  const copy = observe(client, source.control);
  expect((await copy.runs()).map(({ status }) => isFinal(status))).toEqual([true, true]);
  await expect(createClient({ ...seeded, token: source.token }).getCaller()).rejects.toMatchObject({
    status: 401,
  });
  const fresh = await client.createIssue({ ...work, assignee: "checker" });
  expect(fresh.identifier).toBe("APP-3");
  expect(await copy.settled(1, fresh)).toMatchObject([{ status: "succeeded", cwd: worktree }]);

  seeded.dev.signal("SIGTERM");
  await seeded.dev.finished();
  const again = createClient(await source.spawnDev(args, { cwd: worktree }));
  expect((await again.listProjects()).items).toMatchObject([{ cwd: worktree }]);
  const wake = await again.createWake({ agent: "coder" });
  const runId = await copy.eventually(
    "the wake's run",
    async () => (await again.getWake(wake.id)).runId,
  );
  expect((await again.getRun(runId)).issueId).toBeNull();

  expect(isAlive(holder.pid)).toBe(true);
  source.releaseAll();
  expect(await source.settled(2)).toMatchObject([{ status: "succeeded" }, { status: "succeeded" }]);
  expect((await source.client.listIssues()).items).toHaveLength(2);
});

test("copies without a config each have their own data and branches, and are found only in their worktree", async () => {
  const source = await install({
    config: { agents: { coder: scripted() }, projects: { app: { workspace: { cwd: "app" } } } },
  });
  const work = { title: "Work", project: "app", assignee: "coder" };
  const old = await source.client.createIssue(work);
  await source.settled(1);
  // Apart from the source's folder, whose config would be found from below.
  const outside = scratchDirectory();
  const cli = (cwd: string, ...args: string[]) => source.spawn(args, { cwd }).finished();

  for (const name of ["one", "two"]) {
    const cwd = join(outside, name);
    git(join(source.root, "app"), "worktree", "add", cwd);
    const { dev } = await source.spawnDev(["--port", "0", "--seed-from", source.data], { cwd });
    dev.signal("SIGTERM");
    await dev.finished();
    await source.spawnDev(["--port", "0"], { cwd });
    mkdirSync(join(cwd, "deep"));
    expect(await cli(join(cwd, "deep"), "issue", "retry", old.id, "--wait")).toMatchObject({
      code: 0,
    });
    expect(await cli(cwd, "issue", "create", "Work", "--wait")).toMatchObject({
      code: 0,
      output: expect.stringContaining("APP-2"),
    });
  }

  expect(await cli(outside, "status")).toMatchObject({ code: exitCodes.unreachable });
  const next = await source.client.createIssue(work);
  expect(await source.settled(1, next)).toMatchObject([
    { status: "succeeded", issueIdentifier: "APP-2" },
  ]);
});

test("a copy's runners on other hosts get data of their own, however often it is adapted", async () => {
  const ssh = { kind: "ssh", host: "builder" };
  const original = Config.parse({
    environments: { a: ssh, b: { ...ssh, remoteData: "/srv/wl/" } },
  });
  const seed = { from: "/source", here: [], at: "1970-01-01T00:00:00.035Z" };
  const config = await adaptToSeed(original, seed);
  expect(config.environments).toMatchObject({
    a: { remoteData: "~/.local/state/wakelock/copy-z" },
    b: { remoteData: "/srv/wl/copy-z" },
  });
  expect(await adaptToSeed(config, seed)).toEqual(config);
});

test("a copy does not merge by itself, or push", async () => {
  const merge = { when: "verified", push: true };
  const app = { workspace: { cwd: scratchDirectory() }, verify: { command: "true" }, merge };
  const seed = { from: "/source", here: [], at: "1970-01-01T00:00:00.035Z" };
  const { projects } = await adaptToSeed(Config.parse({ projects: { app } }), seed);
  expect(projects.app).toMatchObject({ verify: { command: "true" } });
  expect(projects.app?.merge).toBeUndefined();
});

test("a copy never replaces an instance, and needs one to copy", async () => {
  const source = await install({ config: {}, runner: false });
  const other = await source.spawnDev(["--data", "other", "--port", "0", "--no-runner"]);
  await other.dev.kill();
  const seed = (from: string) =>
    source.spawn(["dev", "--data", "other", "--port", "0", "--seed-from", from]).finished();

  expect(await seed(source.data)).toMatchObject({
    code: exitCodes.conflict,
    output: expect.stringContaining("already holds an instance"),
  });
  expect(await seed("nowhere")).toMatchObject({
    code: exitCodes.usage,
    output: expect.stringContaining("no instance in"),
  });
});
