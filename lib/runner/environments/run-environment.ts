import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import type { Agent, Environment } from "../../model/config.js";
import type { WorkspaceSpec } from "../../model/protocol.js";
import { type GitData, removeUnsafeFiles } from "../git/git-data.js";
import { ensureLfsHook } from "../git/lfs.js";
import { removeTree, tryLstat } from "../machine/files.js";
import { releasePort, reservePort } from "../machine/loopback-ports.js";
import type { Env, Launch, RunHost } from "../processes/launch.js";
import { stateDirectory } from "../workspaces/record.js";
import { daemonDirectories, gradleOptions, sccacheAddress } from "./daemons.js";
import { writable } from "./driver.js";
import { prepareGitMounts } from "./git-mounts.js";
import { copyUserSettings, gitSettingsEnv } from "./git-settings.js";
import { type Home, openHome } from "./home.js";
import { type Isolation, isolate } from "./isolation.js";
import { openPlugin } from "./plugin.js";
import { isReadableIn, openSandbox } from "./sandbox.js";
import { findManagers, installationVariables } from "./toolchains.js";

/** The surroundings of every process that runs a workspace's code: its home and its confinement. */
export interface RunEnvironment {
  readonly isolation: Isolation;
  /** What a process finds inside. A launcher itself gets other variables. */
  readonly env: Env;
  /** Outside the working directory. */
  readonly writablePaths: readonly string[];
  launch(argv: readonly string[], extraEnv?: Env): Launch;
  close(): Promise<void>;
}

interface EnclosureRequest {
  readonly agentId: string;
  readonly environment: Environment;
  readonly mode: Agent["isolation"];
  readonly workspace: WorkspaceSpec;
  readonly gitData: GitData | undefined;
  readonly env: Env;
}

const fallbackPath = "/usr/local/bin:/usr/bin:/bin";

/** In a workspace's state directory: what a confined run gets in place of the git directory. */
const standInName = "git";

/** On `ssh` and `kubernetes` the whole runner is elsewhere, and starts its agents directly. */
export function isWrapped({ kind }: Environment): boolean {
  return kind === "sandbox" || kind === "plugin";
}

export async function openEnvironment(
  host: RunHost,
  request: EnclosureRequest,
): Promise<RunEnvironment> {
  const { environment, gitData } = request;
  const state = stateDirectory(host, request.workspace);
  const directories = { root: host.root, workspace: state, run: host.scratchDirectory };
  const isolation = isolate({ ...request, environment: environment.kind, directories });
  const { cwd } = isolation;
  const cleanUps: (() => Promise<void>)[] = [];
  /** Takes every step, the last one first, even if an earlier step throws. */
  async function close(): Promise<void> {
    const cleanUp = cleanUps.pop();
    if (cleanUp) await cleanUp().finally(close);
  }

  try {
    // Not under the data directory: programs put sockets here, whose paths must fit in 104 bytes.
    const temporary = await mkdtemp(join(tmpdir(), "wakelock-"));
    cleanUps.push(() => removeTree(temporary));
    const home = await openHome(isolation, request.agentId, host.baseEnv, temporary);
    cleanUps.push(home.close);
    if (gitData && isWrapped(environment)) {
      await removeUnsafeFiles(gitData);
      cleanUps.push(() => removeUnsafeFiles(gitData));
    }
    if (gitData) await ensureLfsHook(gitData, host.baseEnv);
    const port = await reservePort();
    cleanUps.push(async () => releasePort(port));
    const sccache = sccacheAddress(temporary, port, request.env);
    const homeEnv = { ...home.env, ...daemonDirectories(temporary), ...sccache };
    const given = { ...inheritedEnv(host, home, environment), ...homeEnv, ...request.env };
    const gitSettings =
      gitData && home.isSeparate ? await copyUserSettings(host, gitData, temporary) : [];
    const env = {
      ...given,
      ...gradleOptions(temporary, given),
      ...gitSettingsEnv(gitSettings, given),
      PATH: [host.binDirectory, given.PATH ?? fallbackPath].join(delimiter),
      PWD: cwd,
    };

    const ownDirectories = [...home.directories, temporary];
    let wrap = (launch: Launch): Launch => launch;
    if (isWrapped(environment)) {
      const mounts = [
        ...[cwd, host.scratchDirectory, ...ownDirectories].map(writable),
        ...(gitData ? await prepareGitMounts(gitData, join(state, standInName)) : []),
      ];
      const open = environment.kind === "sandbox" ? openSandbox : openPlugin;
      const wrapper = await open(host, { environment, cwd, mounts, env, homeEnv });
      cleanUps.push(() => wrapper.stop());
      wrap = (launch) => wrapper.wrap(launch);
    }
    const gitDirectories = gitData ? [gitData.commonDirectory, gitData.gitDirectory] : [];
    return {
      isolation,
      env,
      writablePaths: [...new Set([...gitDirectories, ...ownDirectories])],
      launch: (argv, extraEnv) => wrap({ argv, cwd, env: { ...env, ...extraEnv } }),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Whether a sandbox or plugin has had the worktree, going by what it left and not by the record. */
export async function wasConfined(host: RunHost, spec: WorkspaceSpec): Promise<boolean> {
  return (await tryLstat(join(stateDirectory(host, spec), standInName))) !== undefined;
}

/** A separate home has no toolchains, so the run is pointed at those of the user's that it can read. */
function inheritedEnv({ baseEnv }: RunHost, home: Home, environment: Environment): Env {
  if (!home.isSeparate || environment.kind === "plugin") return home.inherited;
  const variables = Object.entries({ ...findManagers(baseEnv), ...home.inherited });
  const isHidden = (name: string, path: string): boolean =>
    environment.kind === "sandbox" &&
    installationVariables.includes(name) &&
    !isReadableIn(environment, path);
  return Object.fromEntries(variables.filter(([name, value]) => !isHidden(name, value)));
}
