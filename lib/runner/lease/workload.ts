import { createHmac } from "node:crypto";
import { messageOf } from "../../model/fields.js";
import type { LogFields } from "../../model/log.js";
import type { ClaimRef, Ending, RunResult, SyncReply, SyncRequest } from "../../model/protocol.js";
import { formatToken, hashToken } from "../../model/token.js";
import type { Execution, SupervisorPorts, Tenure } from "../ports.js";
import { type Caller, sharedAbort } from "./caller.js";
import { deliver, runnerError } from "./report.js";

export interface WorkloadContext {
  readonly ports: SupervisorPorts;
  readonly caller: Caller;
  readonly leaseId: string;
  readonly tenure: Tenure;
  readonly tokenSecret: string;
  /** Aborts when the runner gives up on reporting. */
  readonly giveUp: AbortSignal;
  /** Fences the lease if that is due, and gives the ending of its runs if it has been lost. */
  loss(): Ending | undefined;
  onChange(change: "room" | "ended" | "settled"): void;
}

interface Claim extends ClaimRef {
  phase: "starting" | "running" | "reporting";
  /** A sync has listed it as this lease's, where an offer is anyone's. */
  isAssigned: boolean;
  execution?: Execution;
  stop?: Ending;
}

/** Starts under one lease conflict with each other in the store, so only a few go at a time. */
const maxStarting = 8;

/** The runs and errands of one lease: what to start, what to stop and what to report. */
export class Workload {
  private readonly claims = new Map<string, Claim>();
  /** Claims that have had their turn here, with the number of the last sync sent by then. */
  private readonly spent = new Map<string, number>();
  private readonly errands = new Set<string>();
  private readonly halt = sharedAbort();
  private syncsSent = 0;
  private passedOverOffers = false;
  /** False once a result has had to be left on disk. */
  allReported = true;

  constructor(private readonly context: WorkloadContext) {}

  get isIdle(): boolean {
    return this.claims.size + this.errands.size === 0;
  }

  get hasProcesses(): boolean {
    return this.count("running") > 0;
  }

  /** What to tell the sync that is about to be sent. */
  running(): SyncRequest["running"] {
    this.syncsSent++;
    return [...this.claims.values()].map(({ runId, claimId, execution }) => ({
      runId,
      claimId,
      silentForMs: execution?.silentForMs() ?? 0,
    }));
  }

  /** Acts on the reply to the latest sync. A run that it leaves out is left alone. */
  reconcile({ assigned, offered, errands }: SyncReply, draining: boolean): void {
    for (const [claimId, sync] of this.spent) {
      const isListed = assigned.some((claim) => claim.claimId === claimId);
      if (sync < this.syncsSent && !isListed) this.spent.delete(claimId);
    }
    for (const ref of assigned) {
      const stop = ref.stop === null ? undefined : ({ outcome: "stopped" } as const);
      const claim = this.claims.get(ref.claimId);
      if (!claim) this.take(ref, true, stop);
      else if (stop) stopClaim(claim, stop);
    }
    if (draining) return;
    for (const ref of offered) {
      this.passedOverOffers = this.count("starting") >= maxStarting;
      if (!this.passedOverOffers) this.take(ref, false);
    }
    for (const id of errands) if (!this.errands.has(id)) void this.doErrand(id);
  }

  stopAll(ending: Ending): void {
    this.halt.abort();
    for (const claim of this.claims.values()) stopClaim(claim, ending);
  }

  private count(phase: Claim["phase"]): number {
    return [...this.claims.values()].filter((claim) => claim.phase === phase).length;
  }

  private take({ runId, claimId }: ClaimRef, isAssigned: boolean, stop?: Ending): void {
    if (this.claims.has(claimId) || this.spent.has(claimId)) return;
    const claim: Claim = { runId, claimId, phase: "starting", isAssigned, stop };
    this.claims.set(claimId, claim);
    void this.serve(claim);
  }

  private async serve(claim: Claim): Promise<void> {
    const { ports, caller, leaseId, giveUp, onChange } = this.context;
    const { runId, claimId } = claim;
    // Unreported, a run that met a fault of the runner's own would stay live for ever.
    const result = await this.execute(claim).catch((error: unknown) => ({
      ending: runnerError(`The runner failed: ${messageOf(error)}`),
    }));
    if (result) {
      const report = { ...result, runId, claimId, leaseId };
      ports.log.info("Run ended", { runId, outcome: result.ending.outcome });
      ports.results.save(report);
      claim.phase = "reporting";
      onChange("ended");
      await deliver(ports, caller, giveUp, report, claim.execution?.flushLog).catch((error) => {
        this.allReported = false;
        ports.log.warn("Kept a result for the next start", { runId, error: messageOf(error) });
      });
      this.spent.set(claimId, this.syncsSent);
    }
    this.claims.delete(claimId);
    onChange("settled");
  }

  /** Undefined if the claim turns out not to be this runner's. */
  private async execute(claim: Claim): Promise<RunResult | undefined> {
    const { ports, caller, leaseId, tenure, tokenSecret, loss, onChange } = this.context;
    const { runId, claimId } = claim;
    if (claim.stop) return { ending: claim.stop };
    // Derived, so that a start which is repeated after a lost reply sends the same hash.
    const secret = createHmac("sha256", tokenSecret).update(`${runId} ${claimId}`).digest("hex");
    const token = formatToken({ kind: "wlr", id: runId }, secret);
    const request = { leaseId, claimId, tokenHash: hashToken(token) };
    let refusal = "";
    const reply = await caller
      .persist(this.halt.signal, (options) => ports.client.startRun(runId, request, options))
      .catch((error: unknown) => {
        refusal = messageOf(error);
        return this.complain("Could not start a run", { runId }, error);
      });
    if (reply?.spec === null) return undefined;
    // Without a reply the start may still have landed, so a stop is reported all the same.
    const ending = loss() ?? claim.stop;
    if (ending) return { ending };
    // An assigned run is this lease's alone, and would hold its locks until it was reported.
    if (!reply)
      return claim.isAssigned
        ? { ending: runnerError(`The runner cannot start the run: ${refusal}`) }
        : undefined;

    const { spec } = reply;
    ports.log.info("Run started", { runId, agent: spec.agentId, issue: spec.issue?.identifier });
    claim.execution = tenure.run(spec, token);
    claim.phase = "running";
    if (this.passedOverOffers && this.count("starting") === 0) onChange("room");
    const result = await claim.execution.result;
    // Only the lease knows why it was fenced.
    const wasFenced = result.ending.outcome === "lost" && result.ending.cause === "fenced";
    return wasFenced ? { ...result, ending: loss() ?? result.ending } : result;
  }

  private async doErrand(errandId: string): Promise<void> {
    const { ports, caller, leaseId, tenure, giveUp, loss, onChange } = this.context;
    const attemptId = ports.ids.uuid();
    this.errands.add(errandId);
    try {
      const { spec } = await caller.persist(this.halt.signal, (options) =>
        ports.client.takeErrand(errandId, { leaseId, attemptId }, options),
      );
      if (!spec || loss()) return;
      const outcome = await tenure.runErrand(spec, this.halt.signal);
      ports.log[outcome.ok ? "info" : "warn"]("Errand ended", { errandId, ...outcome });
      await caller.persist(giveUp, (options) =>
        ports.client.finishErrand(errandId, { attemptId, ...outcome }, options),
      );
    } catch (error) {
      this.complain("Could not see an errand through", { errandId }, error);
    } finally {
      this.errands.delete(errandId);
      onChange("settled");
    }
  }

  /** Calls that were cut short by a stop are no news. */
  private complain(message: string, fields: LogFields, error: unknown): undefined {
    if (this.halt.signal.aborted) return;
    this.context.ports.log.warn(message, { ...fields, error: messageOf(error) });
  }
}

function stopClaim(claim: Claim, ending: Ending): void {
  if (claim.stop) return;
  claim.stop = ending;
  claim.execution?.stop(ending);
}
