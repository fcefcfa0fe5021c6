import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { settingKeys as keys } from "../../../lib/model/policy.js";
import { install, stores } from "../../support/installation.js";
import { against } from "../wakelock.js";

const original = `# Our agents
agents:
  coder:
    adapter: process
    command: [sh, agent.sh]
    instructions: AGENT.md
    env: { KEY: s3cret }   # rotate monthly
projects:
  app:
    workspace: { cwd: . }
    executionWorkspacePolicy:
      defaultMode: isolated_workspace
      workspaceStrategy:
        baseRef: main      # the trunk
        worktreeParentDir: ../trees
`;

/** An installation with no file of its own, as on AWS, to which `laptop` has applied. */
async function prepare(store: "sqlite" | "aws" = "sqlite", text = original) {
  const wl = await install({ store, config: {}, runner: false });
  function checkout(name: string, start: string | null = text) {
    const cwd = join(wl.root, name, "repo");
    const file = join(cwd, "wakelock.yaml");
    mkdirSync(cwd, { recursive: true });
    for (const other of ["agent.sh", "AGENT.md"]) writeFileSync(join(cwd, other), "true");
    if (start !== null) writeFileSync(file, start);
    const run = (...args: string[]) => against(() => wl)(args, { cwd });
    const read = () => readFileSync(file, "utf8");
    return {
      cwd,
      file,
      read,
      change: (from: string, to: string) => writeFileSync(file, read().replace(from, to)),
      apply: (...flags: string[]) => run("apply", ...flags),
      pull: (...flags: string[]) => run("config", "pull", ...flags),
    };
  }
  async function edit(settings: object) {
    const { revision: ifRevision } = await wl.client.getPolicy("app");
    return (await wl.client.updatePolicy("app", { ifRevision, settings })).revision;
  }
  const laptop = checkout("laptop");
  expect(await laptop.apply()).toMatchObject({ code: 0 });
  const baseRef = async () => (await wl.client.getPolicy("app")).settings[keys.baseRef];
  return { wl, checkout, laptop, edit, baseRef };
}

describe.each(stores)("on %s", (store) => {
  test("no checkout overwrites an edit until it has the pulled file", async () => {
    const { checkout, laptop, edit, baseRef } = await prepare(store);
    const revision = await edit({ [keys.baseRef]: "next", [keys.verifyCommand]: "npm test" });
    const stale = checkout("stale");
    for (const { apply } of [laptop, stale]) {
      const { code, stderr } = await apply();
      expect([code, stderr]).toEqual([
        6,
        expect.stringMatching(/dev changed baseRef.*config pull/s),
      ]);
    }

    expect((await laptop.pull("--dry-run")).stdout).toContain("Would pull");
    expect(laptop.read()).toBe(original);
    expect(await laptop.pull()).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("baseRef: main → next"),
    });
    const pulled = `${original.replace("main ", "next ")}    verify:\n      command: npm test\npulledRevision: ${revision}\n`;
    expect(laptop.read()).toBe(pulled);
    expect((await laptop.pull()).stdout).toContain("nothing to pull");
    expect((await laptop.apply()).stdout).toContain("Nothing changed");
    expect((await stale.apply()).code).toBe(6);

    const ci = checkout("ci", pulled.replace("next ", "release "));
    expect((await ci.apply()).code).toBe(0);
    expect(await baseRef()).toBe("release");
  });
});

test("apply --force overwrites an edit, and says whose", async () => {
  const { laptop, edit, baseRef } = await prepare();
  await edit({ [keys.baseRef]: "next" });
  expect(await laptop.apply("--force")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("Overwrote an edit: dev changed baseRef"),
  });
  expect(await baseRef()).toBe("main");
});

test("a pull in another checkout keeps its relative paths and its own changes", async () => {
  const { checkout, edit } = await prepare();
  const revision = await edit({ [keys.worktreeParentDir]: "/mnt/trees", [keys.baseRef]: null });
  const own = original.replace("s3cret", "s3cret2").replace("  app:\n", "  app:\n    review: {}\n");
  const other = checkout("other", own);
  const { code, stdout, stderr } = await other.pull();
  expect(code).toBe(0);
  expect(other.read()).toBe(
    `${own.replace(/ +baseRef.*\n/, "").replace("../trees", "/mnt/trees")}pulledRevision: ${revision}\n`,
  );
  expect(stdout).toMatch(/keeps these differences.*env.KEY: \(hidden\).*review.rounds/s);
  expect(stdout + stderr).not.toContain("s3cret");
});

test("a setting that both have changed stays as each has it, and the edit stays protected", async () => {
  const { laptop, edit, baseRef } = await prepare();
  await edit({ [keys.baseRef]: "next", [keys.finishCommand]: "make" });
  laptop.change("main ", "mine ");
  expect(await laptop.pull()).toMatchObject({
    code: 6,
    stdout: expect.stringContaining("baseRef: next → mine"),
    stderr: expect.stringMatching(/Not pulled.*changed baseRef of/),
  });
  expect(laptop.read()).toBe(`${original.replace("main ", "mine ")}        finishCommand: make\n`);
  expect([(await laptop.apply()).code, await baseRef()]).toEqual([6, "next"]);

  laptop.change("mine ", "next ");
  expect((await laptop.pull()).code).toBe(0);
  // Once it has seen the edit, the file may undo it, and a pull leaves that alone.
  laptop.change("next ", "main ");
  expect((await laptop.pull()).stdout).toContain("nothing to pull");
  expect([(await laptop.apply()).code, await baseRef()]).toEqual([0, "main"]);
});

test("a pull brings an edit that the file lacks, though it has a later one", async () => {
  const { laptop, edit } = await prepare();
  await edit({ [keys.finishCommand]: "make" });
  await edit({ [keys.baseRef]: "next" });
  laptop.change("main ", "next ");
  expect((await laptop.pull()).code).toBe(0);
  expect(laptop.read()).toContain("finishCommand: make");
});

test("a pull that would make the file invalid writes nothing", async () => {
  const verify = "    verify: { command: make }\n";
  const { laptop, edit } = await prepare("sqlite", original + verify);
  await edit({ [keys.mergeWhen]: "verified" });
  laptop.change(verify, "");
  expect(await laptop.pull()).toMatchObject({
    code: 6,
    stderr: expect.stringMatching(/Nothing was pulled.*merge.when/s),
  });
  expect(laptop.read()).toBe(original);
});

test("a pull also brings what another checkout applied, but not that checkout's paths", async () => {
  const { checkout, laptop } = await prepare();
  const theirs = original.replace(
    "projects:",
    "    timeout: 1h\n  second:\n    adapter: codex\nprojects:",
  );
  const ci = checkout("ci", theirs);
  writeFileSync(join(ci.cwd, "AGENT.md"), "Other words");
  await ci.apply();
  expect((await laptop.pull()).stdout).toMatch(
    /Pulled 2 changes.*keeps these differences.*instructions/s,
  );
  expect(laptop.read()).toBe(theirs);
});

test("with no file, a pull writes one that applies without a change", async () => {
  const { wl, checkout, edit } = await prepare();
  await edit({ [keys.baseRef]: "next" });
  const fresh = checkout("fresh", null);
  // The installation's own file is in a folder above, and would be found first.
  const { stdout } = await fresh.pull("--config", fresh.file, "--dry-run");
  expect(stdout).not.toContain("s3cret");
  expect(stdout).not.toMatch(/: ?$/m);
  expect(existsSync(fresh.file)).toBe(false);
  await fresh.pull("--config", fresh.file);
  expect(statSync(fresh.file).mode & 0o777).toBe(0o600);
  expect((await fresh.apply()).stdout).toContain(`applied to ${wl.url} already`);
});
