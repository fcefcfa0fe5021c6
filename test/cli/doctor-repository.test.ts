import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { checkMachine } from "../../lib/cli/doctor/machine.js";
import { Config, type ConfigInput } from "../../lib/model/config.js";
import { createRepository, git, scratchDirectory } from "../support/scratch.js";
import { write } from "../support/site.js";

afterEach(() => vi.unstubAllEnvs());

const realGit = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();

/** What `doctor` finds amiss, on a machine that has git and only these other programs. */
async function findings(config: ConfigInput, programs: string[] = []) {
  const bin = scratchDirectory();
  symlinkSync(realGit, join(bin, "git"));
  for (const program of programs) write(bin, program, "#!/bin/sh\n", 0o755);
  vi.stubEnv("PATH", bin);
  vi.stubEnv("GIT_CONFIG_NOSYSTEM", "1");
  vi.stubEnv("GIT_CONFIG_GLOBAL", "/dev/null");
  const machine = { dataDirectory: bin, environment: undefined, dataFlag: "" };
  const checks = await checkMachine({ ...machine, config: Config.parse(config) });
  return checks.flatMap(({ state, message, fix }) => (state === "ok" ? [] : `${message} ${fix}`));
}

function repositoryWith(committed: Record<string, string>) {
  const cwd = createRepository(scratchDirectory());
  for (const [name, text] of Object.entries(committed)) write(cwd, name, text);
  git(cwd, "add", ".");
  git(cwd, "commit", "--message", "Files");
  return cwd;
}

function project(cwd: string, workspaceStrategy = {}, defaultMode = "isolated_workspace") {
  const executionWorkspacePolicy = { defaultMode, workspaceStrategy };
  return { projects: { app: { workspace: { cwd }, executionWorkspacePolicy } } } as ConfigInput;
}

const matching = (...patterns: RegExp[]) => patterns.map((each) => expect.stringMatching(each));

test("what a worktree would lack is named with what to add, until it is added", async () => {
  const cwd = repositoryWith({
    ".gitmodules": "",
    ".gitignore": ".env\n",
    "pnpm-lock.yaml": "",
    "package.json": '{ "scripts": { "prepare": "husky" } }',
    "setup.sh": "git submodule update --init && pnpm install",
  });
  write(cwd, ".env");
  write(cwd, ".husky/_/.gitignore", "*");
  git(cwd, "config", "core.hooksPath", ".husky/_");
  expect(await findings(project(cwd))).toEqual(
    matching(
      /pnpm is not on the PATH.*pnpm install/,
      /submodules.*git submodule update --init --recursive/,
      /copyFiles: \[\.env\]/,
      /core\.hooksPath.*Add \.husky\/_ to copyFiles/,
    ),
  );
  const strategy = { copyFiles: [".env"], provisionCommand: "sh ./setup.sh" };
  expect(await findings(project(cwd, strategy), ["pnpm"])).toEqual([]);
  expect(await findings(project(cwd, {}, "shared_workspace"))).toEqual([]);
});

test("committed hooks need nothing, and an entry of copyFiles that copies nothing is named", async () => {
  const cwd = repositoryWith({ "hooks/pre-commit": "" });
  git(cwd, "config", "core.hooksPath", "hooks");
  expect(await findings(project(cwd, { copyFiles: [".evn"] }))).toEqual(matching(/^\.evn, of/));
});

test("a baseRef that the checkout does not know is named", async () => {
  const cwd = repositoryWith({ "a.txt": "" });
  git(cwd, "update-ref", "refs/remotes/origin/release/2", "HEAD");
  for (const baseRef of ["HEAD", "release/2", "origin/release/2"])
    expect(await findings(project(cwd, { baseRef }))).toEqual([]);
  expect(await findings(project(cwd, { baseRef: "mian" }))).toEqual(matching(/baseRef, mian,/));
});

test("Git LFS and git-crypt are named while they are missing, not set up or locked", async () => {
  const cwd = repositoryWith({
    ".gitattributes": "*.bin filter=lfs -text\n# *.old filter=git-crypt-old\n",
    "keys/.gitattributes": "*.pem filter=git-crypt\n",
  });
  expect(await findings(project(cwd))).toEqual(matching(/Install git-lfs/, /install git-crypt/));
  const programs = ["git-lfs", "git-crypt"];
  expect(await findings(project(cwd), programs)).toEqual(
    matching(/Run `git lfs install`/, /run `git-crypt unlock`/),
  );
  for (const name of ["lfs", "git-crypt"]) git(cwd, "config", `filter.${name}.clean`, "cat");
  write(cwd, ".git/git-crypt/keys/default");
  expect(await findings(project(cwd), programs)).toEqual([]);
});

test("AWS access keys that Bedrock would not get are named", async () => {
  const agents = (env = {}) => ({ agents: { coder: { adapter: "claude" as const, env } } });
  expect(await findings(agents(), ["claude"])).toEqual([]);
  vi.stubEnv("CLAUDE_CODE_USE_BEDROCK", "1");
  expect(await findings(agents(), ["claude"])).toEqual(
    matching(/not inherit AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY,.*fromEnv/),
  );
  const bound = agents({ AWS_ACCESS_KEY_ID: { fromEnv: "AWS_ACCESS_KEY_ID" } });
  expect(await findings(bound, ["claude"])).toEqual([]);
});

test("a toolchain manager that a sandbox hides is named", async () => {
  const asdf = join(scratchDirectory(), "asdf");
  mkdirSync(asdf);
  vi.stubEnv("ASDF_DATA_DIR", asdf);
  const said = async (readOnlyPaths: string[]) => {
    const environments = { box: { kind: "sandbox" as const, readOnlyPaths } };
    const agents = { coder: { adapter: "claude" as const, environment: "box" } };
    return (await findings({ environments, agents }, ["claude", "bwrap"])).join();
  };
  expect(await said([])).toContain(`readOnlyPaths: [${asdf}`);
  expect(await said([asdf])).not.toContain(asdf);
});
