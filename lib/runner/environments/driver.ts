import type { Log } from "../../model/log.js";
import type { Env, Launch } from "../machine/programs.js";
import type { RunnerHandle } from "../ports.js";
import type { RunContext } from "../processes/run-context.js";
import type { Mount } from "./mounts.js";

/** What one environment does differently from `local`. `environmentKinds` has its capabilities. */
export interface EnvironmentDriver {
  /** Starts a runner on another machine, in place of one in this process. */
  launchRunner?(options: LaunchOptions): RunnerHandle;
  /** Prepares to wrap each of a run's processes. Without this, they start directly. */
  confine?(context: RunContext, confinement: Confinement): Promise<Wrapper>;
  /** Wraps a confined command that is to run in a person's terminal. */
  isolateTerminal?(launch: Launch): Launch;
  /** Whether a folder of the runner's machine is hidden from confined processes. */
  hides?(path: string): boolean;
  /** Confined processes cannot reach the runner's loopback interface. */
  readonly isOffline?: boolean;
  /** Checks this machine, for `doctor`. */
  diagnose?(tools: DiagnosticTools): Promise<Diagnosis | undefined>;
}

/** A check that failed has a `fix`. */
export type Diagnosis = { readonly message: string; readonly fix?: string };

export interface LaunchOptions {
  readonly url: string;
  readonly token: string;
  readonly environment: string;
  readonly log: Log;
  /** Gives the token for each launch, in case `token` has been revoked. */
  readonly renewToken?: () => Promise<string>;
}

export interface DiagnosticTools {
  /** The environment's runs take place on this machine. */
  readonly isHere: boolean;
  find(command: string): string | undefined;
  probe(program: string, ...args: string[]): Promise<{ ok: boolean; line: string }>;
  showPath(path: string): string;
}

/** The files and variables of the processes that a driver confines. */
export interface Confinement {
  readonly cwd: string;
  /** The run's own files. Where two overlap, the longer path decides. */
  readonly mounts: readonly Mount[];
  /** What every confined process gets. */
  readonly env: Env;
  /** The part of `env` that names folders which the agent can write. */
  readonly homeEnv: Env;
}

/** Turns a command into the command that runs it confined. */
export type Wrapper = (launch: Launch) => Launch;
