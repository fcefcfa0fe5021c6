import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import type { Agent, Environment } from "../../model/config.js";
import { environmentKinds } from "../../model/environment-kinds.js";
import { type GitData, removeUnsafeFiles } from "../git/git-data.js";
import { ensureLfsHook } from "../git/lfs.js";
import { removeTree, tryLstat } from "../machine/files.js";
import { releasePort, reservePort } from "../machine/loopback-ports.js";
import type { Env, Launch } from "../machine/programs.js";
import type { RunContext } from "../processes/run-context.js";
import { daemonVariables, gradleOptions } from "./daemons.js";
import type { Wrapper } from "./driver.js";
import { driverOf } from "./drivers.js";
import { prepareGitMounts } from "./git-mounts.js";
import { copyUserSettings, gitSettingsEnv } from "./git-settings.js";
import { createHome, isPersonal, planHome } from "./home.js";
import { writable } from "./mounts.js";
import { findManagers, installationVariables } from "./toolchains.js";

/** The home, variables and confinement of every process that runs a workspace's code. */
export interface RunEnvironment {
  readonly context: RunContext;
  readonly cwd: string;
  /** The variables that a process finds inside. A plugin's launcher gets others. */
  readonly env: Env;
  readonly hasUserHome: boolean;
  /** Folders that an agent must be able to write, besides `cwd` and those under TMPDIR. */
  readonly writablePaths: readonly string[];
  /** How to start `argv` here. Throws a `RunFailure` if it is certain not to start. */
  launch(argv: readonly string[], extraEnv?: Env): Launch;
}

interface EnvironmentRequest {
  readonly agentId: string;
  readonly environment: Environment;
  readonly mode: Agent["isolation"];
  readonly cwd: string;
  /** The workspace's `stateDirectory`. */
  readonly state: string;
  readonly gitData: GitData | undefined;
  readonly env: Env;
}

const fallbackPath = "/usr/local/bin:/usr/bin:/bin";

/** In a workspace's state directory: what a confined run gets in place of the git directory. */
const standInName = "git";

/** What it sets up is removed by `context.unwind`. */
export async function openEnvironment(
  context: RunContext,
  request: EnvironmentRequest,
): Promise<RunEnvironment> {
  const { agentId, environment, mode, cwd, state, gitData } = request;
  const { baseEnv, scratchDirectory: run, directories } = context;
  const { confine } = driverOf(environment);
  const lifetimes = { root: directories.root, workspace: state, run };
  const separate = planHome({ agentId, mode, kind: environment.kind }, lifetimes);
  // Not under the data directory: programs put sockets here, whose paths must fit in 104 bytes.
  const temporary = await mkdtemp(join(tmpdir(), "wakelock-"));
  const ephemeral = [temporary, ...(separate?.ephemeral ?? [])];
  for (const path of ephemeral) context.defer(() => removeTree(path));
  const homeFolders = separate && (await createHome(separate, agentId, temporary));
  if (gitData && confine) {
    await removeUnsafeFiles(gitData);
    context.defer(() => removeUnsafeFiles(gitData));
  }
  if (gitData) await ensureLfsHook(gitData, baseEnv);
  const port = await reservePort();
  context.defer(() => releasePort(port));
  const homeEnv = { ...homeFolders, ...daemonVariables(temporary, port, request.env) };
  const inherited = separate ? findInheritedEnv(baseEnv, environment) : baseEnv;
  const given = { ...inherited, ...homeEnv, ...request.env };
  const gitSettings =
    gitData && separate ? await copyUserSettings(context, gitData, temporary) : [];
  const env = {
    ...given,
    ...gradleOptions(temporary, given),
    ...gitSettingsEnv(gitSettings, given),
    PATH: [directories.binDirectory, given.PATH ?? fallbackPath].join(delimiter),
    PWD: cwd,
  };

  const homeDirectories = separate ? [separate.home, separate.cache] : [];
  let wrap: Wrapper = (launch) => launch;
  if (confine) {
    const gitMounts = gitData ? await prepareGitMounts(gitData, join(state, standInName)) : [];
    const mounts = [...[cwd, run, ...homeDirectories, temporary].map(writable), ...gitMounts];
    wrap = await confine(context, { cwd, mounts, env, homeEnv });
  }
  const gitDirectories = gitData ? [gitData.commonDirectory, gitData.gitDirectory] : [];
  return {
    context,
    cwd,
    env,
    hasUserHome: !separate,
    writablePaths: [...new Set([...gitDirectories, ...homeDirectories])],
    launch: (argv, extraEnv) => wrap({ argv, cwd, env: { ...env, ...extraEnv } }),
  };
}

/** Whether a driver has confined a run in the workspace. It works without the workspace's record. */
export async function hasGitStandIn(stateDirectory: string): Promise<boolean> {
  return (await tryLstat(join(stateDirectory, standInName))) !== undefined;
}

/** A separate home has no toolchains, so its run is pointed at the user's, if it can read them. */
function findInheritedEnv(baseEnv: Env, environment: Environment): Env {
  const { hides } = driverOf(environment);
  const { hasRunnerPrograms } = environmentKinds[environment.kind];
  const variables = Object.entries({ ...(hasRunnerPrograms && findManagers(baseEnv)), ...baseEnv });
  const isWithheld = (name: string, value: string): boolean | undefined =>
    isPersonal(name) || (installationVariables.includes(name) && hides?.(value));
  return Object.fromEntries(variables.filter(([name, value]) => !isWithheld(name, value)));
}
