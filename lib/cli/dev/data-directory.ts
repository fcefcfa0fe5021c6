import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { realPathOf } from "../../system/real-path.js";

/**
 * Where an instance keeps its store, secrets and worktrees: one directory for each folder that
 * has a config. It lies outside the checkout, where an agent's `git clean` cannot reach it.
 */
export function defaultDataDirectory(configFile: string | undefined): string {
  const { XDG_STATE_HOME: state = "" } = process.env;
  const parent = join(isAbsolute(state) ? state : join(homedir(), ".local", "state"), "wakelock");
  if (configFile === undefined) return join(parent, "default");
  const folder = realPathOf(dirname(resolve(configFile)));
  const label =
    basename(folder)
      .replace(/[^\w-]/g, "")
      .slice(0, 24) || "project";
  return join(parent, `${label}-${createHash("sha256").update(folder).digest("hex").slice(0, 8)}`);
}
