import { mkdirSync, readdirSync, readlinkSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Config } from "../../../lib/model/config.js";
import { checkConfig } from "../../../lib/model/config-checks.js";
import { git } from "../../support/scratch.js";
import { commit, createMachine, write } from "../../support/site.js";
import { describeWith } from "../../support/tools.js";

async function withIgnored(...names: string[]) {
  const machine = await createMachine();
  commit(machine.checkout, ".gitignore", ".env*\nlocal\n");
  for (const name of names) write(machine.checkout, name, name, 0o600);
  return machine;
}
const copying = (...copyFiles: string[]) => ({ strategy: { copyFiles } });
const listIgnored = "git ls-files --others";

test("files, folders and globs are there for provisionCommand, with their modes", async () => {
  const machine = await withIgnored(".env", ".env.prod", "apps/é b/.env", "local/a/b", "x/.env");
  const copyFiles = ["./.env", "apps/*/.env", "local/"];
  await machine.run("true", { strategy: { copyFiles, provisionCommand: "test -f .env" } });
  const copied = git(machine.pathOf(), "ls-files", "-z", "--others").split("\0");
  expect(copied).toEqual([".env", "apps/é b/.env", "local/a/b", ""]);
  expect(statSync(join(machine.pathOf(), ".env")).mode & 0o777).toBe(0o600);
});

test("an existing worktree gets what is added, and keeps its agent's edits and deletions", async () => {
  const machine = await withIgnored(".env", ".env.a", ".env.b");
  await machine.run("echo mine > .env");
  await machine.run("rm .env.a", copying(".env*"));
  expect(await machine.run("cat .env*", copying(".env*"))).toBe("mine\n.env.b");
});

test("a file that is missing, tracked or not ignored is named, and copied once it can be", async () => {
  const machine = await withIgnored("notes");
  write(machine.checkout, "README.md", "Uncommitted");
  const options = copying(".env", "README.md", "notes");
  expect(await machine.run(`${listIgnored}; cat README.md`, options)).toBe("# Scratch");
  expect(machine.log().match(/\S+(?= matches no file)/g)).toEqual(options.strategy.copyFiles);
  write(machine.checkout, ".env");
  expect(await machine.run(listIgnored, options)).toBe(".env");
});

test("a file that the worktree's branch would commit is left out", async () => {
  const machine = await createMachine();
  write(machine.checkout, ".gitignore", ".env\n");
  write(machine.checkout, ".env");
  expect(await machine.run(listIgnored, copying(".env"))).toBe("");
  expect(machine.log()).toContain(".env is not ignored on this branch");
});

test("husky's folder, which ignores itself, brings the hooks along", async () => {
  const machine = await createMachine();
  write(machine.checkout, ".husky/_/.gitignore", "*");
  write(machine.checkout, ".husky/_/pre-commit", "#!/bin/sh\necho Refused >&2; exit 1", 0o755);
  git(machine.checkout, "config", "core.hooksPath", ".husky/_");
  const committing = machine.run("git commit --allow-empty -m A", copying(".husky/_"));
  await expect(committing).rejects.toThrow("Refused");
});

test("a link leads to the worktree's copy of its target, or else to the same file", async () => {
  const machine = await withIgnored(".env.local");
  symlinkSync(".env.local", join(machine.checkout, ".env"));
  symlinkSync("../home/.gitconfig", join(machine.checkout, ".env.outside"));
  await machine.run("true", copying(".env*"));
  const targets = [".env", ".env.outside"].map((name) =>
    readlinkSync(join(machine.pathOf(), name)),
  );
  expect(targets).toEqual([".env.local", join(machine.home, ".gitconfig")]);
});

describeWith("bubblewrap", "copyFiles for a sandbox", () => {
  const environment = { kind: "sandbox" } as const;

  test("writes through no link that the agent left", async () => {
    const machine = await withIgnored(".env", "local/key");
    const outside = join(machine.top, "outside");
    mkdirSync(outside);
    await machine.run(`ln -s ${outside} local; ln -s ${outside}/env .env`, { environment });
    await machine.run("true", { environment, ...copying(".env", "local") });
    expect(readdirSync(outside)).toEqual([]);
    expect(machine.log()).toContain("local/key is behind a link");
  });

  test("reads through no link that an agent left in the checkout", async () => {
    const machine = await withIgnored(".env.plain");
    const key = write(machine.home, "key", "private");
    const plant = `ln -s ${key} .env; ln -s ${machine.home} local`;
    await machine.run(plant, { environment, kind: "shared" });
    const options = { environment, ...copying(".env*", "local/key") };
    expect(await machine.run("cat .env* local/key || true", options)).toBe(".env.plain");
  });
});

test("the config refuses paths outside the checkout, and stores the key only when it is set", () => {
  const parse = (workspaceStrategy: object, more = {}) => {
    const executionWorkspacePolicy = { defaultMode: "isolated_workspace", workspaceStrategy };
    const app = { workspace: { cwd: "/src/app" }, executionWorkspacePolicy, ...more };
    return Config.parse({ projects: { app } });
  };
  const refused = ["/etc/passwd", "~/.npmrc", "../.env", "a/../../b", ".", ".git/config", "!.env"];
  const { errors } = checkConfig(parse({ copyFiles: [...refused, ".env", "..env"] }));
  expect(errors.map(({ message }) => message.split('"')[1])).toEqual(refused);
  expect(JSON.stringify(parse({}))).not.toContain("copyFiles");

  const doubtful = { trust: "untrusted", workspace: { repoUrl: "/remote" } };
  const { warnings } = checkConfig(parse({ copyFiles: [".env"] }, doubtful));
  expect(warnings.map(({ message }) => message).join()).toMatch(/own clone.*untrusted/);
});
