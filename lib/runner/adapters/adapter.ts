import type { RunProgress, RunResult, RunSpec } from "../../model/protocol.js";
import type { Env } from "../processes/launch.js";

/** A runtime service that is up for the run. */
export interface ServiceAddress {
  readonly name: string;
  readonly port: number;
  readonly url: string;
}

/**
 * What an adapter knows of its agent. In any state but `working`, the runner ends the agent's
 * process tree after a delay, unless the agent exits or its state changes first.
 * - `waiting`: its turn has ended, and its background tasks have not.
 * - `finished`: it has given its last result.
 * - `refused`: it has reported a refusal that parks the run.
 * - `over_limit`: it has used its turns or its budget.
 */
export type AgentState = "working" | "waiting" | "finished" | "refused" | "over_limit";

export interface AdapterContext {
  /** Its `session` is null unless it may be resumed: same adapter and directory, and kept. */
  readonly spec: RunSpec;
  readonly services: readonly ServiceAddress[];
  readonly resultFile: string;
  /** The environment that the agent gets, before the adapter adds to it. */
  readonly env: Env;
  /** Folders outside the working directory that the agent must write, such as its git data. */
  readonly writablePaths: readonly string[];
  /** Set for a follow-up in the same run: the `unfinished` tasks of the start before it. */
  readonly interrupted?: readonly string[];
  /** Adds text to the run's log, as it is. The runner redacts secrets. */
  write(text: string): void;
  /** For text that is about to be shortened, since half a secret can no longer be recognised. */
  redact(text: string): string;
  /** Called when the agent's state changes. It starts as `working`. */
  onState(state: AgentState): void;
  /** Called with this start's session and usage so far, whenever either may have changed. */
  onProgress(progress: RunProgress): void;
}

export interface ProcessExit {
  readonly exitCode: number | null;
  readonly signal: string | null;
}

export type AgentResult = Omit<RunResult, "worktreeMade"> & {
  /** The stored session could not be resumed. The runner starts the CLI once more, without it. */
  readonly sessionRejected?: boolean;
  /** The background tasks that were cut off when the agent's last turn ended. */
  readonly unfinished?: readonly string[];
  /** The runner ended the agent before it had finished, so `ending` says nothing. */
  readonly wasStopped: boolean;
};

/** One start of an agent's process. */
export interface Invocation {
  readonly argv: readonly string[];
  /** Added to the run's environment. */
  readonly env: Env;
  readonly stdin: string;
  /** Output as it comes: valid text, cut anywhere, and without bound in total. */
  onOutput(stream: "stdout" | "stderr", text: string): void;
  /** Called about once a second, to report the progress that the agent's files show. */
  poll(): void;
  /** Called once the tree is empty. `wasStopped` says that a stop or a timeout ended the agent. */
  readResult(exit: ProcessExit, wasStopped: boolean): Promise<AgentResult>;
}

export type Adapter = (context: AdapterContext) => Invocation;
