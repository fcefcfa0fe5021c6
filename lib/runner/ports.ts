/** The supervisor's interfaces to the outside world. The simulator replaces all of them. */
import type { RunnerClient } from "../client/runner-client.js";
import type { Log } from "../model/log.js";
import type {
  CandidateReply,
  CandidateRequest,
  Ending,
  FinishRequest,
  RunnerTaskResult,
  RunnerTaskSpec,
  RunProgress,
  RunResult,
  RunSpec,
  SignedRequest,
  SyncRequest,
} from "../model/protocol.js";
import type { Instant } from "./guard/deadline.js";

export interface Clock {
  now(): Instant;
  /** Calls back after `ms` on the monotonic clock. Returns a function that cancels the timer. */
  after(ms: number, callback: () => void): () => void;
  /** Whether the machine has woken from sleep since then. For clocks that do not show a gap. */
  wokeSince?(wallMs: number): boolean;
}

export interface Ids {
  uuid(): string;
  /** At least 0, and below 1. */
  random(): number;
  /** At least 32 hexadecimal digits that nobody can guess. The supervisor calls this once. */
  secret(): string;
}

export interface RunLog {
  /**
   * Tries once to send the rest of the log, and rejects if a later try may work. With
   * `leavesLastChunk`, it returns the last chunk instead of sending it.
   */
  flush(leavesLastChunk?: boolean): Promise<FinishRequest["log"]>;
}

export interface Execution {
  /** Resolves once the run's process tree is empty. It never rejects. */
  readonly result: Promise<RunResult>;
  /** Stops the run gracefully. The first call's `ending` is the one that is reported. */
  stop(ending: Ending): void;
  silentForMs(): number;
  readonly upload?: RunLog;
  /** The diff that the result's `change` describes. It is read once `result` has resolved. */
  readonly diff?: string | undefined;
}

/** The calls that a run makes to the control plane, under its lease and its claim. */
export interface RunCalls {
  /**
   * Retries through an outage. It rejects if `signal` aborts, the lease is lost or the runner
   * stops, and the candidate may have been recorded even then.
   */
  recordCandidate(
    candidate: Omit<CandidateRequest, "leaseId" | "claimId">,
    signal: AbortSignal,
  ): Promise<CandidateReply["outcome"]>;
}

export type TaskOutcome = Omit<RunnerTaskResult, "attemptId">;

/** Starts, and kills, the processes of one lease. */
export interface LeaseScope {
  /** Sets the moment at which the guard kills the processes. */
  renew(deadline: Instant): void;
  /** False once the lease has been fenced, by this runner, its guard or another runner. */
  isIntact(): boolean;
  run(
    spec: RunSpec,
    token: string,
    onProgress: (progress: RunProgress) => void,
    calls: RunCalls,
  ): Execution;
  /** It never rejects. */
  runTask(spec: RunnerTaskSpec, stop: AbortSignal): Promise<TaskOutcome>;
  /** Kills the processes, so their runs end `lost`. Resolves when none is left. Never rejects. */
  close(): Promise<void>;
}

export interface RunReport extends FinishRequest {
  readonly runId: string;
}

/** A lease that an earlier runner process left behind. */
export interface AbandonedLease {
  readonly leaseId: string;
  readonly reports: readonly RunReport[];
  /** Its processes are known to be gone. Otherwise it must not be released, and lapses. */
  readonly isEmpty: boolean;
}

export interface RunnerMachine {
  describe(
    paths: readonly string[],
  ): Pick<SyncRequest, "host" | "volume" | "root" | "realPaths" | "capabilities">;
  openLeaseScope(leaseId: string): Promise<LeaseScope>;
  /** Kills what dead predecessors left running, and returns their leases. */
  recover(): Promise<AbandonedLease[]>;
  /** What the machine is short of, as a sentence: what caused `error`, or what a probe finds. */
  findShortage(error?: unknown): string | undefined;
}

/** Keeps results across a crash, until the control plane has acknowledged them. */
export interface ResultStore {
  /** A `provisional` report is what a successor sends if this runner dies before the run ends. */
  save(report: RunReport, kind?: "result" | "provisional"): void;
  remove(report: RunReport): void;
  /** Removes what was saved for a lease that has been released. */
  forgetLease(leaseId: string): Promise<void>;
}

/** Waits for one message on a notification queue. It never rejects. */
export type ReceiveNotification = (
  request: SignedRequest,
  signal: AbortSignal,
) => Promise<"notified" | "empty" | "failed">;

export interface SupervisorPorts {
  readonly environment: string;
  readonly client: RunnerClient;
  readonly clock: Clock;
  readonly ids: Ids;
  readonly machine: RunnerMachine;
  readonly results: ResultStore;
  /** Without this, the runner polls a control plane that has no long poll. */
  readonly receiveNotification?: ReceiveNotification;
  /** How often to sync while there is no run, if that is to be more often than usual. */
  readonly idleSyncMs?: number;
  readonly log: Log;
}

export interface RunnerHandle {
  /** Resolves at the first acknowledged sync. Rejects if the runner cannot start. */
  readonly ready: Promise<void>;
  /** Takes no more work, and ends after its runs. Runs that outlast the deadline are stopped. */
  drain(): Promise<void>;
  /** Stops its runs, which are retried without using an attempt, and ends. */
  stop(): Promise<void>;
  /** Settles when no process is left. Rejects if the runner had to give up. */
  readonly done: Promise<void>;
}
