/** The git settings that every process of a run gets, on top of its home's and its repository's. */
import { copyFile } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import { minuteMs } from "../../model/duration.js";
import { shellQuote } from "../../system/shell-quote.js";
import { GitCli, noMaintenance } from "../git/git.js";
import type { GitData } from "../git/git-data.js";
import { type Env, isFile } from "../machine/programs.js";
import type { RunContext } from "../processes/run-context.js";

/** The settings that decide which files git sees, and what it stores for them. */
const contentKeys = "^(core\\.(excludesfile|autocrlf|eol)|filter\\.lfs\\..*)$";

/**
 * `GIT_CONFIG_PARAMETERS` is how `git -c` reaches git's own children. `GIT_CONFIG_KEY_0` will not
 * do: an agent's `env` may use it, and a CLI that hides names with KEY in them would break git.
 */
export function gitSettingsEnv(settings: readonly string[], runEnv: Env): Env {
  const quoted = [...noMaintenance, ...settings].map(shellQuote);
  return {
    GIT_CONFIG_PARAMETERS: [...quoted, runEnv.GIT_CONFIG_PARAMETERS].filter(Boolean).join(" "),
  };
}

/**
 * The user's global settings that a run with a home of its own still needs, since the runner checks
 * files out under them. The ignore file is copied into `directory`, which the run can read.
 */
export async function copyUserSettings(
  context: RunContext,
  { workTree }: GitData,
  directory: string,
): Promise<string[]> {
  const { stdout } = await new GitCli(context, workTree).attempt(
    ["config", "-z", "--show-scope", "--type=path", "--get-regexp", contentKeys],
    { timeoutMs: minuteMs },
  );
  const settings = new Map<string, string | undefined>();
  const usualIgnoreFile = usualIgnoreFileOf(context.baseEnv);
  if (usualIgnoreFile) settings.set("core.excludesfile", usualIgnoreFile);
  for (const [, scope, key = "", value] of stdout.matchAll(/(\w+)\0([^\n\0]+)\n([^\0]*)\0/g)) {
    // The run reads the other scopes for itself, and an agent may have written the repository's.
    settings.set(key, scope === "global" ? value : undefined);
  }

  const ignoreFile = settings.get("core.excludesfile");
  if (ignoreFile !== undefined && isAbsolute(ignoreFile)) {
    const copy = isFile(ignoreFile) ? join(directory, "gitignore") : undefined;
    if (copy) await copyFile(ignoreFile, copy);
    settings.set("core.excludesfile", copy);
  }
  return [...settings].flatMap(([key, value]) => (value === undefined ? [] : [`${key}=${value}`]));
}

function usualIgnoreFileOf({ XDG_CONFIG_HOME, HOME }: Env): string | undefined {
  const configHome = XDG_CONFIG_HOME || (HOME && join(HOME, ".config"));
  return configHome && join(configHome, "git/ignore");
}
