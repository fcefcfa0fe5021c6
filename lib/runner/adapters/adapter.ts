import type { Readable } from "node:stream";
import type { Inspection } from "../../model/change.js";
import type { Agent } from "../../model/config.js";
import type { RunProgress, RunResult, RunSpec } from "../../model/protocol.js";
import type { Usage } from "../../model/run.js";
import type { Target } from "../git/target.js";
import type { Env, Launch } from "../machine/programs.js";
import type { ProcessExit } from "../processes/command.js";
import type { RunContext } from "../processes/run-context.js";

/** Everything that is particular to one kind of agent program. */
export interface Adapter {
  /**
   * The runner's variables that the agent inherits. They are named one by one, because a runner
   * that was started inside the same CLI also has that session's own variables.
   */
  variables(agent: Agent, runnerEnv: NodeJS.ProcessEnv): RegExp[];
  /** Variables that name the CLI's folders in the user's home. A separate home goes without them. */
  readonly homeVariables: readonly string[];
  /** The logins that the CLI can use, which an account's `env` replaces. */
  readonly logins?: readonly Login[];
  readonly output: "json" | "text";
  /** Defined for a known CLI, which `doctor` may run with `--version`. */
  installCommand?(agent: Agent): string | undefined;
  /** Lines of YAML for the agent that `wakelock init` writes. `testCommand` is how the tests start. */
  configLines?(testCommand: string | undefined): string[];
  /** For `doctor`: credentials in the user's shell that the agent would need and not inherit. */
  diagnose?(agent: Agent, shellEnv: NodeJS.ProcessEnv): { message: string; fix: string }[];
  /** For the run's log: why the CLI's login may fail with the variables that the run has. */
  describeLoginGaps?(agent: Agent, env: Env, hasUserHome: boolean): string[];
  invoke(context: AdapterContext): Invocation | Promise<Invocation>;
  /** The command with which a person goes on with a session. Without one, they get a shell. */
  attach?(context: AttachContext, sessionId: string): Interactive | undefined;
  /** The running totals that the CLI has saved, from which it counts on when it is resumed. */
  readTotals?(
    sessionId: string,
    agent: Agent,
    access: CliAccess,
  ): Promise<Partial<Usage> | undefined>;
}

export type AttachContext = Pick<
  AdapterContext,
  "spec" | "env" | "hasUserHome" | "writablePaths" | "resultFile"
>;

export type Interactive = Pick<Invocation, "argv" | "env">;

/** The CLI's variables, and a way to run it where its runs do. */
export interface CliAccess {
  readonly env: Env;
  readonly context: Pick<RunContext, "exec">;
  launch(argv: readonly string[], extraEnv?: Env): Launch;
}

/** The variables that together say who is billed at one provider. */
export interface Login {
  readonly credentials: RegExp;
  /** Names the folder in which the CLI has saved a login. An account may give that instead. */
  readonly folder?: string;
  /** More variables, without which a login in the CLI's own files would outrank the account's. */
  enforce?(accountEnv: Env): Env;
}

export const proxyVariables = /^(https?|all|no)_proxy$/i;

/** Where one of a run's services listens. */
export interface ServiceAddress {
  readonly name: string;
  readonly port: number;
  readonly url: string;
}

/** An issue's worktree, as it is when the agent starts. */
export interface WorktreeBriefing extends Pick<Inspection, "state" | "currentBranch"> {
  readonly target: Target["branch"];
  /** The run's `unmergedBlockers` whose commits the branch does not contain. */
  readonly missingBlockers: NonNullable<RunSpec["unmergedBlockers"]>;
  /** For a reviewer. */
  readonly change?: Inspection | undefined;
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
  readonly briefing?: WorktreeBriefing | undefined;
  readonly resultFile: string;
  /** The environment that the agent gets, before the adapter adds to it. */
  readonly env: Env;
  /** Whether the agent has the user's own home, with the logins and settings in it. */
  readonly hasUserHome: boolean;
  /** Folders outside the working directory that the agent must write, such as its git data. */
  readonly writablePaths: readonly string[];
  /** Set for a follow-up in the same run: the `unfinished` tasks of the start before it. */
  readonly interrupted?: readonly string[];
  /** Adds text to the run's log, as it is. The runner redacts secrets. */
  write(text: string): void;
  /** Call this before shortening text, since half a secret cannot be recognised. */
  redact(text: string): string;
  /** Called when the agent's state changes. It starts as `working`. */
  onState(state: AgentState): void;
  /** Called with this start's session and usage so far, whenever either may have changed. */
  onProgress(progress: RunProgress): void;
}

export type AgentResult = Pick<RunResult, "ending" | "summary" | "usage" | "session"> & {
  /** The stored session could not be resumed. The runner starts the CLI once more, without it. */
  readonly sessionRejected?: boolean;
  /** The background tasks that were cut off when the agent's last turn ended. */
  readonly unfinished?: readonly string[];
  /** The runner ended the agent before it had finished, so `ending` must be ignored. */
  readonly wasStopped: boolean;
};

/** One start of an agent's process. */
export interface Invocation {
  readonly argv: readonly string[];
  /** Added to the run's environment. */
  readonly env: Env;
  readonly stdin: string | Readable;
  /** Takes output as it comes. The text may be cut anywhere, and its total is unbounded. */
  onOutput(stream: "stdout" | "stderr", text: string): void;
  /** Called about once a second, to report the progress that the agent's files show. */
  poll(): void;
  /** Asks the agent to end its turn and exit. The runner waits briefly, and then sends SIGTERM. */
  cancel?(): void;
  /** Called once the tree is empty. `wasStopped` says that a stop or a timeout ended the agent. */
  readResult(exit: ProcessExit, wasStopped: boolean): Promise<AgentResult>;
}
