import type { Environment } from "../../model/config.js";
import { minuteMs } from "../../model/duration.js";
import { errorOutputOf } from "../git/git.js";
import { folderId } from "../machine/data-directories.js";
import { type Env, findProgram, type Launch } from "../machine/programs.js";
import type { RunContext } from "../processes/run-context.js";
import { RunFailure } from "../processes/run-failure.js";
import type { Confinement, EnvironmentDriver, Wrapper } from "./driver.js";
import { findWakelockFiles } from "./installations.js";
import { byDepth, type Mount, readOnly } from "./mounts.js";

const stopTimeoutMs = minuteMs;

/** Wraps each process in the user's own `launcher`. docs/environments.md has its contract. */
export function pluginDriver(settings: Environment<"plugin">): EnvironmentDriver {
  return {
    confine: (context, confinement) => confine(settings, context, confinement),
    async diagnose({ find, showPath }) {
      const [launcher = ""] = settings.launcher ?? [];
      if (find(launcher)) return { message: `Launched by ${showPath(launcher)}` };
      const message = `Its launcher, ${launcher}, was not found or is not executable.`;
      return { message, fix: "Install it, or correct the environment's launcher." };
    },
  };
}

async function confine(
  settings: Environment<"plugin">,
  context: RunContext,
  { cwd, mounts, homeEnv }: Confinement,
): Promise<Wrapper> {
  const { baseEnv, directories } = context;
  const launcher = locate("launcher", settings.launcher ?? [], baseEnv);
  const stopCommand = settings.stopCommand && locate("stopCommand", settings.stopCommand, baseEnv);
  const cliFiles = [directories.binDirectory, ...findWakelockFiles()];
  const contract: Env = {
    WAKELOCK_FOLDER_ID: folderId(cwd),
    WAKELOCK_MOUNTS: describeMounts(byDepth(mounts)),
    WAKELOCK_CLI_MOUNTS: describeMounts(cliFiles.map(readOnly)),
  };

  function wrap({ argv, env }: Launch): Launch {
    // The launcher is not confined, so it must not read its settings from the agent's home.
    const isHome = (name: string): boolean => name in homeEnv;
    const passed = Object.entries(env).filter(([name]) => !isHome(name));
    const moves = Object.keys(homeEnv).map((name) => `${name}=${env[name]}`);
    const names = passed.flatMap(([name, value]) =>
      name === "PATH" || baseEnv[name] === value ? [] : [name],
    );
    const outer = { ...baseEnv, ...Object.fromEntries(passed), ...contract };
    outer.WAKELOCK_ENV_NAMES = names.join(" ");
    return { argv: [...launcher, "env", ...moves, ...argv], cwd, env: outer };
  }

  if (!stopCommand) return wrap;
  const env = { ...baseEnv, ...contract };
  const stopping = { argv: stopCommand, cwd: directories.root, env, timeoutMs: stopTimeoutMs };

  async function stop(): Promise<void> {
    const result = await context.exec({ ...stopping, output: "log" });
    if (result.exitCode === 0) return;
    throw new RunFailure(
      "environment_unavailable",
      `The plugin's stopCommand failed, so something may still be running in ${cwd}: ` +
        `${errorOutputOf(result)}\nIt must also succeed when there is nothing to stop.`,
    );
  }

  // If both a runner and its guard were killed, the last run's container may still be writing.
  await stop();
  const withdraw = context.onFence(stopping);
  context.defer(() => stop().finally(withdraw));
  return wrap;
}

/** One mount to a line, in the form that `docker run --volume` takes. */
function describeMounts(mounts: readonly Mount[]): string {
  return mounts
    .map(({ source, path, writable }) => `${source}:${path}:${writable ? "rw" : "ro"}`)
    .join("\n");
}

/** The program is never looked up in the workspace, where the agent could put one of its own. */
function locate(key: string, [command = "", ...args]: readonly string[], env: Env): string[] {
  const program = findProgram(command, env, "/");
  if (program !== undefined) return [program, ...args];
  throw new RunFailure(
    "environment_unavailable",
    `The plugin's ${key} "${command}" is not an executable file on the runner. ` +
      `Install it, make it executable, or correct the environment's ${key}.`,
  );
}
