/**
 * Variables that give a run its own copy of each common daemon. These programs keep one server for
 * each user, which does its clients' work. A shared server would run one run's commands in another
 * run's process tree, so they would outlive their own run and be killed with the other.
 */
import { join } from "node:path";
import { shellQuote } from "../../system/shell-quote.js";
import type { Env } from "../machine/programs.js";

/** Where each daemon keeps its socket or registry. `directory` and `port` are the run's own. */
export function daemonVariables(directory: string, port: number, env: Env): Env {
  // Old versions of sccache know only the port. A run that names its own server gets neither.
  const socket = join(directory, "sccache.sock");
  const sccache = { SCCACHE_SERVER_UDS: socket, SCCACHE_SERVER_PORT: String(port) };
  return {
    ...(!env.SCCACHE_SERVER_UDS && !env.SCCACHE_SERVER_PORT && sccache),
    TMUX_TMPDIR: directory,
    SCREENDIR: join(directory, "screen"),
    ZELLIJ_SOCKET_DIR: join(directory, "zellij"),
    PM2_HOME: join(directory, "pm2"),
    MVND_DAEMON_STORAGE: join(directory, "mvnd"),
  };
}

/** Gradle has no variable for its registry. The run's own options come last, to take priority. */
export function gradleOptions(directory: string, { GRADLE_OPTS: own }: Env): Env {
  const registry = shellQuote(`-Dorg.gradle.daemon.registry.base=${join(directory, "gradle")}`);
  return { GRADLE_OPTS: own ? `${registry} ${own}` : registry };
}
