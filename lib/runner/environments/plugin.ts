import { minuteMs } from "../../model/duration.js";
import { errorOutputOf } from "../git/git.js";
import { findProgram, findWakelockFiles } from "../machine/programs.js";
import { type Env, type Launch, RunFailure, type RunHost } from "../processes/launch.js";
import { folderId } from "../workspaces/record.js";
import { byDepth, type Confinement, type Mount, readOnly, type Wrapper } from "./driver.js";

const stopTimeoutMs = minuteMs;

/** The user's own `launcher`. docs/environments.md has its contract. */
export async function openPlugin(host: RunHost, confinement: Confinement): Promise<Wrapper> {
  const { environment, cwd, homeEnv } = confinement;
  const launcher = locate("launcher", environment.launcher ?? [], host);
  const stopCommand =
    environment.stopCommand && locate("stopCommand", environment.stopCommand, host);
  const mounts = byDepth(confinement.mounts);
  const contract: Env = {
    WAKELOCK_FOLDER_ID: folderId(cwd),
    WAKELOCK_MOUNTS: describeMounts(mounts),
    WAKELOCK_CLI_MOUNTS: describeMounts([host.binDirectory, ...findWakelockFiles()].map(readOnly)),
  };

  function wrap({ argv, env }: Launch): Launch {
    // The launcher is not confined, so it must not read its settings from the agent's home.
    const isHome = (name: string): boolean => name in homeEnv;
    const passed = Object.entries(env).filter(([name]) => !isHome(name));
    const moves = Object.keys(homeEnv).map((name) => `${name}=${env[name]}`);
    const names = passed.flatMap(([name, value]) =>
      name === "PATH" || host.baseEnv[name] === value ? [] : [name],
    );
    return {
      argv: [...launcher, "env", ...moves, ...argv],
      cwd,
      env: {
        ...host.baseEnv,
        ...Object.fromEntries(passed),
        ...contract,
        WAKELOCK_ENV_NAMES: names.join(" "),
      },
    };
  }

  if (!stopCommand) return { wrap, stop: async () => {} };
  const env = { ...host.baseEnv, ...contract };
  const stopping = { argv: stopCommand, cwd: host.root, env, timeoutMs: stopTimeoutMs };

  async function stop(): Promise<void> {
    const result = await host.exec({ ...stopping, output: "log" });
    if (result.exitCode === 0) return;
    throw new RunFailure(
      "environment_unavailable",
      `The plugin's stopCommand failed, so something may still be running in ${cwd}: ` +
        `${errorOutputOf(result)}\nIt must also succeed when there is nothing to stop.`,
    );
  }

  // If both a runner and its guard were killed, the last run's container may still be writing.
  await stop();
  const withdraw = host.onFence(stopping);
  return { wrap, stop: () => stop().finally(withdraw) };
}

/** One to a line, as `docker run --volume` takes them. */
function describeMounts(mounts: readonly Mount[]): string {
  return mounts
    .map(({ source, path, writable }) => `${source}:${path}:${writable ? "rw" : "ro"}`)
    .join("\n");
}

/** Never looked up in the workspace, where the agent could put a program of its own. */
function locate(key: string, [command = "", ...args]: readonly string[], host: RunHost): string[] {
  const program = findProgram(command, host.baseEnv, "/");
  if (program !== undefined) return [program, ...args];
  throw new RunFailure(
    "environment_unavailable",
    `The plugin's ${key} "${command}" is not an executable file on the runner. ` +
      `Install it, make it executable, or correct the environment's ${key}.`,
  );
}
