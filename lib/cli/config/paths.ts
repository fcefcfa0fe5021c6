/** Makes a config's paths absolute, so that it means the same wherever it is read. */
import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import type { Config } from "../../model/config.js";

const interpreter = /^(node|tsx|bun|sh|bash|dash|zsh|python[\d.]*|ruby|perl|php)$/;
const explicitPath = /^(\.\.?|~)(\/|$)/;
const loginFolders = ["CLAUDE_CONFIG_DIR", "CODEX_HOME"];

export function absolutePath(folder: string, path: string): string {
  return resolve(folder, path.replace(/^~(?=\/|$)/, homedir));
}

export function withAbsolutePaths(written: Config, folder: string): Config {
  const config = structuredClone(written);
  const path = (value: string): string => absolutePath(folder, value);
  const ifExplicit = (value: string): string => (explicitPath.test(value) ? path(value) : value);
  const command = (argv: string[]): string[] => absoluteCommand(folder, argv);
  const directory = path(config.directory ?? ".");
  config.directory = directory;
  for (const environment of Object.values(config.environments)) {
    environment.launcher &&= command(environment.launcher);
    environment.stopCommand &&= command(environment.stopCommand);
    environment.readOnlyPaths &&= environment.readOnlyPaths.map(path);
    environment.sshArgs &&= environment.sshArgs.map(ifExplicit);
  }
  for (const account of Object.values(config.accounts)) {
    // No shell expands these, and a relative one would lead into each run's own folder.
    for (const name of loginFolders) {
      const value = account.env?.[name];
      if (account.env && typeof value === "string") account.env[name] = path(value);
    }
    // The hook runs in `directory`, but the shell would look for a bare name only on the PATH.
    const [, bareName] = /^([\w-]+\.\w+)(\s|$)/.exec(account.quotaHook ?? "") ?? [];
    if (bareName && isFile(join(directory, bareName))) account.quotaHook = `./${account.quotaHook}`;
  }
  for (const agent of Object.values(config.agents)) {
    agent.command &&= command(agent.command);
  }
  for (const { workspace, executionWorkspacePolicy } of Object.values(config.projects)) {
    if (workspace?.cwd) workspace.cwd = path(workspace.cwd);
    if (workspace?.repoUrl) workspace.repoUrl = ifExplicit(workspace.repoUrl);
    const strategy = executionWorkspacePolicy?.workspaceStrategy;
    if (strategy?.worktreeParentDir) strategy.worktreeParentDir = path(strategy.worktreeParentDir);
  }
  return config;
}

/**
 * Only the program, and an interpreter's script, are resolved. Any other argument may name what
 * the agent is to work on, and must keep meaning the run's own workspace.
 */
function absoluteCommand(folder: string, [program = "", ...args]: string[]): string[] {
  const script = absolutePath(folder, args[0] ?? ".");
  if (interpreter.test(basename(program)) && isFile(script)) args[0] = script;
  return [program.includes("/") ? absolutePath(folder, program) : program, ...args];
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}
