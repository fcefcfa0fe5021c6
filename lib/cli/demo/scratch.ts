/** The demo's repositories and config. */
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Config } from "../../model/config.js";
import { systemCodeOf } from "../../system/os-error.js";
import { CliError } from "../errors.js";
import { libraryFiles, testCommand } from "./library.js";

export const demoNames = {
  agent: "coder",
  project: "app",
  library: "lib",
  account: "team",
} as const;

/** The user's own identity, signing and hooks have no place in a scratch repository. */
const gitSettings = {
  "user.name": "Wakelock demo",
  "user.email": "demo@example.com",
  "commit.gpgsign": "false",
  "core.hooksPath": "/dev/null",
  "core.excludesFile": "/dev/null",
  "core.fsmonitor": "false",
};

export function checkoutIn(folder: string): string {
  return join(folder, demoNames.project);
}

// Inside a git hook, GIT_DIR would point these commands at the user's own repository.
const env = { PATH: process.env.PATH };

function gitIn(cwd: string): (...args: string[]) => string {
  return (...args) => execFileSync("git", args, { cwd, env, stdio: "pipe", encoding: "utf8" });
}

export function createRepositories(folder: string): void {
  createRepository(checkoutIn(folder), { "README.md": "# A scratch repository\n" });
  createRepository(join(folder, demoNames.library), libraryFiles);
}

function createRepository(cwd: string, files: Record<string, string>): void {
  const git = gitIn(cwd);
  mkdirSync(cwd);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  try {
    git("init", "--initial-branch", "main");
  } catch (cause) {
    if (systemCodeOf(cause) !== "ENOENT") throw cause;
    throw new CliError("The demo needs git, which is not on the PATH.", { exit: "failed", cause });
  }
  for (const [name, value] of Object.entries(gitSettings)) git("config", name, value);
  git("add", "--all");
  git("commit", "--message", "Start");
}

/** Runs the library's tests on each commit that its main branch has been at. True is a pass. */
export function testEveryTip(folder: string): boolean[] {
  const [source, cwd] = [join(folder, demoNames.library), join(folder, "tips")];
  gitIn(folder)("clone", source, cwd);
  const tips = gitIn(source)("log", "--walk-reflogs", "--format=%H", "main").trim().split("\n");
  return tips.map((tip) => {
    gitIn(cwd)("checkout", "--detach", tip);
    return spawnSync("sh", ["-c", testCommand], { cwd, env }).status === 0;
  });
}

export function demoConfig(folder: string): Config {
  const { agent, project, library, account } = demoNames;
  const script = fileURLToPath(new URL("agent.js", import.meta.url));
  return Config.parse({
    accounts: { [account]: {} },
    agents: {
      [agent]: { adapter: "process", command: [process.execPath, script, folder], account },
    },
    projects: {
      [project]: {
        workspace: { cwd: checkoutIn(folder) },
        executionWorkspacePolicy: {
          defaultMode: "shared_workspace",
          sharedWorkspaceConcurrency: "exclusive",
        },
      },
      [library]: {
        workspace: { cwd: join(folder, library) },
        verify: { command: testCommand },
        merge: { when: "verified" },
      },
    },
  });
}
