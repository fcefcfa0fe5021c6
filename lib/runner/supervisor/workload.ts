import { createHmac } from "node:crypto";
import { ApiError } from "../../client/transport.js";
import { messageOf } from "../../model/fields.js";
import { errorFields, type LogFields } from "../../model/log.js";
import type { ClaimRef, Ending, RunResult, SyncReply, SyncRequest } from "../../model/protocol.js";
import { formatToken, hashToken } from "../../model/token.js";
import { sharedAbort } from "../../system/shared-abort.js";
import type { Execution, LeaseScope, RunCalls, RunReport, SupervisorPorts } from "../ports.js";
import { deliverResult, runnerError } from "./deliver-result.js";
import { ProgressReporter } from "./progress-reporter.js";
import { isOutage, type Retrier } from "./retrier.js";
import type { ShortagePause } from "./shortage-pause.js";

export interface WorkloadContext {
  readonly ports: SupervisorPorts;
  readonly retrier: Retrier;
  readonly leaseId: string;
  readonly scope: LeaseScope;
  readonly tokenSecret: string;
  readonly pause: ShortagePause;
  /** Aborts when the runner gives up on reporting. */
  readonly giveUp: AbortSignal;
  /** Fences the lease if that is due, and gives the ending of its runs if it has been lost. */
  loss(): Ending | undefined;
  onChange(change: "room" | "ended" | "settled"): void;
}

interface ActiveClaim extends ClaimRef {
  phase: "starting" | "running" | "reporting";
  /** A sync listed the run under this lease. Otherwise it was only offered, to any runner. */
  isAssigned: boolean;
  execution?: Execution;
  stop?: Ending;
}

/** Starts under one lease conflict in the store, so only this many are sent at a time. */
const maxStarting = 8;

/** The ending of an assigned run that cannot be started. It is ignored if the run has ended. */
const vanished = { outcome: "lost", cause: "crashed" } as const;

/** The runs and runner tasks of one lease: what to start, what to stop and what to report. */
export class Workload {
  private readonly claims = new Map<string, ActiveClaim>();
  /** The claims that have been reported, each with the number of the last sync sent by then. */
  private readonly reported = new Map<string, { report: RunReport; afterSync: number }>();
  private readonly tasks = new Set<string>();
  private readonly halt = sharedAbort();
  private syncsSent = 0;
  private passedOverOffers = false;
  private takesLogWithResult = false;
  /** False once a result has had to be left on disk. */
  allReported = true;

  constructor(private readonly context: WorkloadContext) {}

  get isIdle(): boolean {
    return this.claims.size + this.tasks.size === 0;
  }

  get hasProcesses(): boolean {
    return this.count("running") > 0;
  }

  /** The `running` field of the sync that is about to be sent. Syncs are numbered from 1. */
  running(syncNumber: number): SyncRequest["running"] {
    this.syncsSent = syncNumber;
    return [...this.claims.values()].map(({ runId, claimId, execution }) => ({
      runId,
      claimId,
      silentForMs: execution?.silentForMs() ?? 0,
    }));
  }

  /** Acts on the newest reply so far. A run that the reply does not mention is left alone. */
  reconcile(reply: SyncReply, syncNumber: number, takesWork: boolean): void {
    const { assigned, offered, errands: tasks } = reply;
    this.takesLogWithResult = reply.takesLogWithResult ?? false;
    for (const [claimId, { report, afterSync }] of this.reported) {
      if (syncNumber <= afterSync || this.claims.has(claimId)) continue;
      this.reported.delete(claimId);
      // If the run is still assigned, a proxy gave the acknowledgement, so report it again.
      const ref = assigned.find((claim) => claim.claimId === claimId);
      const again = { phase: "reporting", isAssigned: true, stop: undefined } as const;
      if (ref) void this.serve({ ...ref, ...again }, report);
    }
    for (const ref of assigned) {
      const stop = ref.stop === null ? undefined : ({ outcome: "stopped" } as const);
      const claim = this.claims.get(ref.claimId);
      if (!claim) this.take(ref, true, stop);
      else if (stop) stopClaim(claim, stop);
    }
    if (!takesWork) return;
    for (const ref of offered) {
      this.passedOverOffers = this.count("starting") >= maxStarting;
      if (!this.passedOverOffers) this.take(ref, false);
    }
    for (const id of tasks) if (!this.tasks.has(id)) void this.performTask(id);
  }

  stopAll(ending: Ending): void {
    this.halt.abort();
    for (const claim of this.claims.values()) stopClaim(claim, ending);
  }

  private count(phase: ActiveClaim["phase"]): number {
    return [...this.claims.values()].filter((claim) => claim.phase === phase).length;
  }

  private take({ runId, claimId }: ClaimRef, isAssigned: boolean, stop?: Ending): void {
    if (this.claims.has(claimId) || this.reported.has(claimId)) return;
    void this.serve({ runId, claimId, phase: "starting", isAssigned, stop });
  }

  /** Runs the claim, unless its result is `known` already, and reports it. */
  private async serve(claim: ActiveClaim, known?: RunResult): Promise<void> {
    this.claims.set(claim.claimId, claim);
    const result = known ?? (await this.execute(claim).catch((error) => this.resultOfFault(error)));
    if (result) await this.report(claim, result);
    this.claims.delete(claim.claimId);
    this.context.onChange("settled");
  }

  /** Turns the runner's own fault into a result. Without one, the run would stay live for ever. */
  private resultOfFault(error: unknown): RunResult {
    const { machine, log } = this.context.ports;
    const message = machine.findShortage(error);
    if (message) return { ending: { outcome: "shortage", message, agentStarted: false } };
    log.error("The runner failed to start a run", errorFields(error));
    return { ending: runnerError(`The runner failed: ${messageOf(error)}`) };
  }

  private async report(claim: ActiveClaim, result: RunResult): Promise<void> {
    const { ports, retrier, leaseId, giveUp, pause, onChange } = this.context;
    const { runId, claimId } = claim;
    const report = { ...result, runId, claimId, leaseId };
    ports.log.info("Run ended", { runId, outcome: result.ending.outcome });
    if (result.ending.outcome === "shortage") pause.begin(result.ending.message);
    ports.results.save(report);
    claim.phase = "reporting";
    onChange("ended");
    const { upload, diff } = claim.execution ?? {};
    const uploads = { upload, diff, takesLogWithResult: this.takesLogWithResult };
    await deliverResult(ports, retrier, giveUp, report, uploads).catch((error) => {
      this.allReported = false;
      ports.log.warn("Kept a result for the next start", { runId, error: messageOf(error) });
    });
    this.reported.set(claimId, { report, afterSync: this.syncsSent });
  }

  /** Undefined if the claim turns out not to be this runner's. */
  private async execute(claim: ActiveClaim): Promise<RunResult | undefined> {
    const { ports, retrier, leaseId, scope, tokenSecret, loss, onChange } = this.context;
    const { runId, claimId } = claim;
    if (claim.stop) return { ending: claim.stop };
    // The secret is derived, so a start that is repeated after a lost reply sends the same hash.
    const secret = createHmac("sha256", tokenSecret).update(`${runId} ${claimId}`).digest("hex");
    const token = formatToken({ kind: "wlr", id: runId }, secret);
    const request = { leaseId, claimId, tokenHash: hashToken(token) };
    let refusal = "";
    const reply = await retrier
      .retry(
        this.halt.signal,
        (options) => ports.client.startRun(runId, request, options),
        mayStartLater,
      )
      .catch((error: unknown) => {
        refusal = messageOf(error);
        return this.warnUnlessStopped("Could not start a run", { runId }, error);
      });
    if (reply?.spec === null) return claim.isAssigned ? { ending: vanished } : undefined;
    // Without a reply the start may still have landed, so a stop is reported all the same.
    const ending = loss() ?? claim.stop;
    if (ending) return { ending };
    // No other runner can start an assigned run, so it holds its locks until it is reported.
    const failed = { ending: runnerError(`The runner cannot start the run: ${refusal}`) };
    if (!reply) return claim.isAssigned ? failed : undefined;

    const { spec } = reply;
    ports.log.info("Run started", { runId, agent: spec.agentId, issue: spec.issue?.identifier });
    const progress = new ProgressReporter(ports, { runId, claimId, leaseId });
    claim.execution = scope.run(spec, token, progress.update, this.callsOf(claim));
    claim.phase = "running";
    if (this.passedOverOffers && this.count("starting") === 0) onChange("room");
    const result = await claim.execution.result;
    progress.close();
    // Only the lease knows why it was fenced.
    const wasFenced = result.ending.outcome === "lost" && result.ending.cause === "fenced";
    return wasFenced ? { ...result, ending: loss() ?? result.ending } : result;
  }

  private callsOf({ runId, claimId }: ClaimRef): RunCalls {
    const { ports, retrier, leaseId } = this.context;
    return {
      recordCandidate: async (candidate, signal) => {
        const { outcome } = await retrier.retry(
          AbortSignal.any([signal, this.halt.signal]),
          (options) =>
            ports.client.recordCandidate(runId, { ...candidate, leaseId, claimId }, options),
        );
        return outcome;
      },
    };
  }

  private async performTask(taskId: string): Promise<void> {
    const { ports, retrier, leaseId, scope, giveUp, loss, onChange } = this.context;
    const attemptId = ports.ids.uuid();
    this.tasks.add(taskId);
    try {
      const { spec } = await retrier.retry(this.halt.signal, (options) =>
        ports.client.takeErrand(taskId, { leaseId, attemptId }, options),
      );
      if (!spec || loss()) return;
      const outcome = await scope.runTask(spec, this.halt.signal);
      ports.log[outcome.ok ? "info" : "warn"]("Runner task ended", { taskId, ...outcome });
      await retrier.retry(giveUp, (options) =>
        ports.client.finishErrand(taskId, { attemptId, ...outcome }, options),
      );
    } catch (error) {
      this.warnUnlessStopped("Could not complete a runner task", { taskId }, error);
    } finally {
      this.tasks.delete(taskId);
      onChange("settled");
    }
  }

  private warnUnlessStopped(message: string, fields: LogFields, error: unknown): undefined {
    if (this.halt.signal.aborted) return;
    this.context.ports.log.warn(message, { ...fields, error: messageOf(error) });
  }
}

function stopClaim(claim: ActiveClaim, ending: Ending): void {
  if (claim.stop) return;
  claim.stop = ending;
  claim.execution?.stop(ending);
}

/** An outage may pass, but a spec from Wakelock that this runner cannot parse never will. */
function mayStartLater(error: unknown): boolean {
  const isUnreadable = error instanceof ApiError && error.fromEndpoint && error.status < 300;
  return isOutage(error) && !isUnreadable;
}
