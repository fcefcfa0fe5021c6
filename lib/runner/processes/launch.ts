import type { Ending, FailureCode } from "../../model/protocol.js";
import type { StopCommand } from "../guard/stop-commands.js";

export type Env = Readonly<Record<string, string>>;

/** A process to start. `env` is all that it gets. */
export interface Launch {
  readonly argv: readonly string[];
  readonly cwd: string;
  readonly env: Env;
}

export interface ExecOptions extends Launch {
  readonly stdin?: string;
  readonly timeoutMs?: number;
  /** Ends the command early, as a timeout does. */
  readonly signal?: AbortSignal;
  /** `log` sends both streams to the run's log. `capture` only returns them. */
  readonly output: "log" | "capture";
}

export interface ExecResult {
  /** Null if a signal ended it. As in a shell, 127 if there is no such command. */
  readonly exitCode: number | null;
  readonly timedOut: boolean;
  /** Whole when captured, up to a bound of some MiB. When logged, only the last lines. */
  readonly stdout: string;
  readonly stderr: string;
}

/** What workspaces, environments and services may ask of the run or errand that they serve. */
export interface RunHost {
  /** The runner's data directory, which holds its token and secrets. Hidden from a sandbox. */
  readonly dataDirectory: string;
  /** Under the data directory: homes, caches, managed directories, clones and worktrees. */
  readonly root: string;
  /** This run's own directory, for the context and result files. Removed afterwards. */
  readonly scratchDirectory: string;
  /** Holds the `wakelock` that goes on an agent's PATH. */
  readonly binDirectory: string;
  /** The allow-listed part of the runner's environment, with the user's real home. */
  readonly baseEnv: Env;
  /** Aborts when the run is to stop. */
  readonly signal: AbortSignal;
  /** Adds a line of Wakelock's own to the run's log. */
  log(line: string): void;
  /**
   * Runs a command as part of the run's process tree, under the guard. Once the run is to stop
   * this throws `signal.reason`, until clean-up begins. Once the lease is lost it always does.
   */
  exec(options: ExecOptions): Promise<ExecResult>;
  /** Runs `work` under an exclusive operating-system lock on `name`, waiting for it if need be. */
  withLock<T>(name: string, work: () => Promise<T>): Promise<T>;
  /** Runs `work` with sole use of another folder, or does nothing if anyone holds that now. */
  ifFolderIsFree(path: string, work: () => Promise<void>): Promise<void>;
  /** Has `command` run if the lease is fenced. Gives a function that withdraws it. */
  onFence(command: StopCommand): () => void;
  /** Records that the run's worktree exists on this volume, however the run ends. */
  worktreeMade(): void;
}

/** Thrown while a run is set up or wound down, for a cause that its user can mend. */
export class RunFailure extends Error {
  override readonly name = "RunFailure";

  /** `message` names the cause and the fix, and becomes the notice. */
  constructor(
    readonly code: FailureCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  get ending(): Ending {
    return { outcome: "failed", code: this.code, message: this.message };
  }
}
