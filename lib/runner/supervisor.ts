/**
 * The runner's lease logic. It holds one `Lease` after another until it is drained, and does no
 * I/O but through its ports.
 */
import { minuteMs, secondMs } from "../model/duration.js";
import { messageOf } from "../model/fields.js";
import { Caller, isLockedOut, sharedAbort } from "./lease/caller.js";
import { Lease } from "./lease/lease.js";
import { deliver } from "./lease/report.js";
import type { RunnerHandle, SupervisorPorts } from "./ports.js";

const defaultDrainMs = 10 * minuteMs;

/** How long a runner that is leaving, and has no process left, goes on trying to report. */
const partingMs = 5 * secondMs;

export function startSupervisor(ports: SupervisorPorts, drainMs = defaultDrainMs): RunnerHandle {
  return new Supervisor(ports, drainMs);
}

class Supervisor implements RunnerHandle {
  readonly ready: Promise<void>;
  readonly done: Promise<void>;
  private readonly caller: Caller;
  private readonly tokenSecret: string;
  private readonly leaving = sharedAbort();
  private readonly giveUp = sharedAbort();
  private lease: Lease | undefined;
  private isStopping = false;
  private fault: unknown;
  private cancelDrain: (() => void) | undefined;
  private cancelParting: (() => void) | undefined;
  private isOver = false;
  private onSynced = (): void => undefined;
  private onIdle = (): void => undefined;

  constructor(
    private readonly ports: SupervisorPorts,
    private readonly drainMs: number,
  ) {
    this.caller = new Caller(ports);
    this.tokenSecret = ports.ids.secret();
    const synced = new Promise<void>((resolve) => {
      this.onSynced = resolve;
    });
    this.done = this.supervise();
    this.ready = Promise.race([synced, this.done]);
    // A caller may wait for either one, and a failure reaches it through that.
    void Promise.allSettled([this.ready, this.done]);
  }

  readonly drain = async (): Promise<void> => {
    if (!this.leaving.signal.aborted && !this.isOver) {
      this.leaving.abort();
      this.cancelDrain = this.ports.clock.after(this.drainMs, this.stop);
      this.lease?.drain();
      this.review();
    }
    await Promise.allSettled([this.done]);
  };

  readonly stop = (): Promise<void> => {
    this.isStopping = true;
    const ended = this.drain();
    this.lease?.workload.stopAll({ outcome: "lost", cause: "drained" });
    this.review();
    return ended;
  };

  private async supervise(): Promise<void> {
    try {
      await this.recover();
      while (!this.leaving.signal.aborted) await this.holdLease();
    } catch (error) {
      const wasCutShort = [this.leaving, this.giveUp].some(({ signal }) => error === signal.reason);
      if (!wasCutShort) this.fault ??= error;
    } finally {
      this.isOver = true;
      this.cancelDrain?.();
      this.cancelParting?.();
    }
    if (this.fault) throw this.fault;
  }

  /** Settles what a dead predecessor left, so that its runs need not wait out its lease. */
  private async recover(): Promise<void> {
    for (const { leaseId, reports, isEmpty } of await this.ports.machine.recover()) {
      for (const report of reports)
        await deliver(this.ports, this.caller, this.giveUp.signal, report);
      if (isEmpty) await this.release(leaseId);
    }
  }

  private async holdLease(): Promise<void> {
    const { ports, caller, tokenSecret } = this;
    const setup = await caller.persist(this.leaving.signal, (options) =>
      ports.client.getRunnerSetup(ports.environment, {}, options),
    );
    const leaseId = ports.ids.uuid();
    const tenure = await ports.machine.openTenure(leaseId);
    const lease = new Lease({
      ports,
      caller,
      leaseId,
      tenure,
      tokenSecret,
      setup,
      giveUp: this.giveUp.signal,
      onSynced: this.onSynced,
      onFatal: (error) => this.onFatal(error),
      onChange: () => this.review(),
    });
    this.lease = lease;
    // Killed runs are reported under their own lease, since only that can refund an attempt.
    await new Promise<void>((resolve) => {
      this.onIdle = resolve;
      this.review();
      lease.syncSoon();
    });
    await tenure.close();
    if (lease.workload.allReported) await this.release(leaseId);
    this.lease = undefined;
  }

  private onFatal(error: unknown): void {
    this.fault = error;
    this.leaving.abort();
    this.lease?.lose("fenced");
  }

  /** Called whenever anything changes that might let the lease, or the runner, end. */
  private review(): void {
    if (this.isOver) return;
    const { lease } = this;
    const isLeaving = this.leaving.signal.aborted;
    const isIdle = lease?.workload.isIdle ?? true;
    if (isLeaving && !lease?.workload.hasProcesses && (isIdle || this.isStopping || lease?.loss)) {
      this.cancelParting ??= this.ports.clock.after(partingMs, () => this.giveUp.abort());
    }
    if (isIdle && isLeaving) lease?.lose("drained");
    if (isIdle && lease?.loss) this.onIdle();
  }

  private async release(leaseId: string): Promise<void> {
    const { client, results, log } = this.ports;
    const { signal } = this.giveUp;
    try {
      await this.caller.persist(signal, (options) => client.releaseLease(leaseId, {}, options));
    } catch (error) {
      if (!this.fault) log.warn("The lease is left to lapse", { leaseId, error: messageOf(error) });
      if (signal.aborted || isLockedOut(error)) return;
    }
    await results.forgetLease(leaseId);
  }
}
