import { delimiter, join } from "node:path";
import type { Agent, Environment } from "../../model/config.js";
import type { WorkspaceSpec } from "../../model/protocol.js";
import { type Isolation, isolate } from "../isolation.js";
import type { Env, Launch, RunHost } from "../run-host.js";
import { type GitData, removeTraps } from "../workspaces/git-data.js";
import { stateDirectory } from "../workspaces/record.js";
import { gitMounts } from "./git-mounts.js";
import { openHome } from "./home.js";
import { openPlugin } from "./plugin.js";
import { openSandbox } from "./sandbox.js";
import { type Wrapper, writable } from "./wrapper.js";

/** The surroundings of every process that runs a workspace's code: its home and its confinement. */
export interface Enclosure {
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

/** On `ssh` and `kubernetes` the whole runner is elsewhere, and starts its agents directly. */
export function isWrapped({ kind }: Environment): boolean {
  return kind === "sandbox" || kind === "plugin";
}

export async function openEnclosure(host: RunHost, request: EnclosureRequest): Promise<Enclosure> {
  const { environment, gitData } = request;
  const state = stateDirectory(host, request.workspace);
  const directories = { root: host.root, workspace: state, run: host.scratchDirectory };
  const isolation = isolate({ ...request, environment: environment.kind, directories });
  const { cwd } = isolation;
  const home = await openHome(isolation, request.agentId, host.baseEnv);
  const searchPath = request.env.PATH ?? host.baseEnv.PATH ?? fallbackPath;
  const PATH = [host.binDirectory, searchPath].join(delimiter);
  const env = { ...home.inherited, ...home.env, ...request.env, PATH, PWD: cwd };
  const gitDirectories = gitData ? [gitData.commonDirectory, gitData.gitDirectory] : [];
  const writablePaths = [...new Set([...gitDirectories, ...home.directories])];
  if (!isWrapped(environment)) {
    return {
      isolation,
      env,
      writablePaths,
      launch: (argv, extraEnv) => ({ argv, cwd, env: { ...env, ...extraEnv } }),
      close: home.close,
    };
  }

  let wrapper: Wrapper;
  try {
    if (gitData) await removeTraps(gitData);
    const folders = [cwd, host.scratchDirectory, ...home.directories];
    const mounts = [
      ...folders.map(writable),
      ...(gitData ? await gitMounts(gitData, join(state, "git")) : []),
    ];
    const open = environment.kind === "sandbox" ? openSandbox : openPlugin;
    wrapper = await open(host, { environment, cwd, mounts, env, homeEnv: home.env });
  } catch (error) {
    await home.close();
    throw error;
  }
  return {
    isolation,
    env,
    writablePaths,
    launch: (argv, extraEnv) => wrapper.wrap({ argv, cwd, env: { ...env, ...extraEnv } }),
    async close() {
      try {
        await wrapper.stop();
      } finally {
        if (gitData) await removeTraps(gitData);
        await home.close();
      }
    },
  };
}
