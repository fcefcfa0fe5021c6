/** The demo's repository and config. */
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Config } from "../../model/config.js";
import { systemCodeOf } from "../../system/os-error.js";
import { CliError } from "../errors.js";

export const demoNames = { agent: "coder", project: "app", account: "team" } as const;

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

export function createRepository(folder: string): void {
  const cwd = checkoutIn(folder);
  // Inside a git hook, GIT_DIR would point these commands at the user's own repository.
  const git = (...args: string[]): unknown =>
    execFileSync("git", args, { cwd, env: { PATH: process.env.PATH }, stdio: "pipe" });
  mkdirSync(cwd);
  writeFileSync(join(cwd, "README.md"), "# A scratch repository\n");
  try {
    git("init");
  } catch (cause) {
    if (systemCodeOf(cause) !== "ENOENT") throw cause;
    throw new CliError("The demo needs git, which is not on the PATH.", { exit: "failed", cause });
  }
  for (const [name, value] of Object.entries(gitSettings)) git("config", name, value);
  git("add", "README.md");
  git("commit", "--message", "Start");
}

export function demoConfig(folder: string): Config {
  const { agent, project, account } = demoNames;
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
    },
  });
}
