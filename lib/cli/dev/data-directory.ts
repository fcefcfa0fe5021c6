/**
 * Where an instance keeps its store, secrets and worktrees. It lies outside the checkout, where an
 * agent's `git clean` cannot reach it.
 */
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { realPathOf } from "../../system/real-path.js";
import { findAbove } from "../config/find.js";

/** That of the config's folder. With no config, that of a copy made here, else a common one. */
export function defaultDataDirectory(configFile: string | undefined): string {
  const own = ownDataDirectory(configFile);
  return configFile !== undefined || existsSync(own) ? own : join(stateDirectory(), "default");
}

/** A copy may have no config, and then belongs to the git worktree that it is started in. */
export function ownDataDirectory(configFile: string | undefined): string {
  const anchor = configFile ?? findAbove(process.cwd(), [".git"]);
  const folder = realPathOf(anchor === undefined ? process.cwd() : dirname(resolve(anchor)));
  const label =
    basename(folder)
      .replace(/[^\w-]/g, "")
      .slice(0, 24) || "project";
  const hash = createHash("sha256").update(folder).digest("hex").slice(0, 8);
  return join(stateDirectory(), `${label}-${hash}`);
}

function stateDirectory(): string {
  const { XDG_STATE_HOME: state = "" } = process.env;
  return join(isAbsolute(state) ? state : join(homedir(), ".local", "state"), "wakelock");
}
