/** What the simulated processes do. A seed improvises it, and a scenario writes it down. */
import type { Client } from "../../../lib/client/client.js";
import type {
  RunnerTaskSpec,
  RunProgress,
  RunResult,
  RunSpec,
} from "../../../lib/model/protocol.js";
import type { TaskOutcome } from "../../../lib/runner/ports.js";

export interface Script<T> {
  readonly forMs: number;
  /** Asked for when the time is up. */
  result(): T;
}

export interface AgentCall {
  readonly atMs: number;
  /** As if the token had leaked to something that outlives the run. */
  readonly evenIfDead?: boolean;
  act(client: Client): Promise<unknown>;
}

export interface AgentScript extends Script<RunResult> {
  /** Something outside the installation holds the folder's operating-system lock. */
  readonly findsFolderLocked?: boolean;
  readonly isSilent?: boolean;
  /** What the adapter knows half-way through. */
  readonly progress?: RunProgress;
  readonly stopsInMs?: number;
  readonly calls?: readonly AgentCall[];
}

export interface Cast {
  agent(spec: RunSpec, canInspect: boolean): AgentScript;
  errand(spec: RunnerTaskSpec): Script<TaskOutcome>;
}

export function succeedsAfter(forMs: number): AgentScript {
  return { forMs, result: () => ({ ending: { outcome: "succeeded" } }) };
}
