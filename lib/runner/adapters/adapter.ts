import type { RunResult, RunSpec } from "../../model/protocol.js";
import type { Env } from "../run-host.js";

/** A runtime service that is up for the run. */
export interface ServiceAddress {
  readonly name: string;
  readonly port: number;
  readonly url: string;
}

export interface AdapterContext {
  /** Its `session` is null unless it may be resumed: same adapter and directory, and kept. */
  readonly spec: RunSpec;
  readonly services: readonly ServiceAddress[];
  readonly resultFile: string;
  /** The environment that the agent gets, before the adapter adds to it. */
  readonly env: Env;
  /** Folders outside the working directory that the agent must write, such as its git data. */
  readonly writablePaths: readonly string[];
  /** Adds text to the run's log, as it is. The runner redacts secrets. */
  write(text: string): void;
  /** For text that is about to be shortened, since half a secret can no longer be recognised. */
  redact(text: string): string;
  /** Ends the process tree: `finished` after a short grace, `abort` at once. */
  end(why: "finished" | "abort"): void;
}

export interface Exit {
  readonly exitCode: number | null;
  readonly signal: string | null;
}

export type Verdict = Omit<RunResult, "worktreeMade"> & {
  /** The CLI does not know the session. The runner starts it once more, without one. */
  readonly sessionRejected?: boolean;
};

/** One start of an agent's process. */
export interface Invocation {
  readonly argv: readonly string[];
  /** Added to the run's environment. */
  readonly env: Env;
  readonly stdin: string;
  /** Output as it comes: valid text, cut anywhere, and without bound in total. */
  onOutput(stream: "stdout" | "stderr", text: string): void;
  /** Called once the tree is empty. If the runner stopped the run, it overrides the `ending`. */
  verdict(exit: Exit): Promise<Verdict>;
}

export type Adapter = (context: AdapterContext) => Invocation;
