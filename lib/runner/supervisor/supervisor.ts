/** Holds one lease after another until it is drained. All its I/O goes through its ports. */
import { minuteMs, secondMs } from "../../model/duration.js";
import { clipBytes, messageOf } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import { sharedAbort } from "../../system/shared-abort.js";
import type { AbandonedLease, LeaseScope, RunnerHandle, SupervisorPorts } from "../ports.js";
import { deliverResult } from "./deliver-result.js";
import { HeldLease } from "./held-lease.js";
import { isLockedOut, isOutage, isRejected, Retrier } from "./retrier.js";
import { ShortagePause } from "./shortage-pause.js";

const defaultDrainMs = 10 * minuteMs;

/** How long an exiting runner keeps trying to report, after its last process has ended. */
const partingMs = 5 * secondMs;

/** For a lease that is held only to report a shortage, and so can start no process. */
const emptyScope: LeaseScope = {
  renew: () => undefined,
  isIntact: () => true,
  close: async () => undefined,
  run() {
    throw new Error("This lease has no guard");
  },
  runTask: async () => ({ ok: false, message: "This lease has no guard." }),
};

export function startSupervisor(ports: SupervisorPorts, drainMs = defaultDrainMs): RunnerHandle {
  return new Supervisor(ports, drainMs);
}

class Supervisor implements RunnerHandle {
  readonly ready: Promise<void>;
  readonly done: Promise<void>;
  private readonly retrier: Retrier;
  private readonly tokenSecret: string;
  private readonly pause: ShortagePause;
  private readonly leaving = sharedAbort();
  private readonly giveUp = sharedAbort();
  private lease: HeldLease | undefined;
  private hasRecovered = false;
  private hasSynced = false;
  private isStopping = false;
  private fault: unknown;
  private cancelDrain: (() => void) | undefined;
  private cancelParting: (() => void) | undefined;
  private isOver = false;
  private onSynced = (): void => undefined;
  private onPauseChange = (): void => undefined;
  private onIdle = (): void => undefined;

  constructor(
    private readonly ports: SupervisorPorts,
    private readonly drainMs: number,
  ) {
    this.retrier = new Retrier(ports);
    this.tokenSecret = ports.ids.secret();
    this.pause = new ShortagePause(ports, () => this.onPauseChange());
    const synced = new Promise<void>((resolve) => {
      this.onSynced = () => {
        this.hasSynced = true;
        resolve();
      };
    });
    this.done = this.supervise();
    this.ready = Promise.race([synced, this.done]);
    // A caller may await only one of the two, so neither may be an unhandled rejection.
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
      while (!this.leaving.signal.aborted) await this.holdLease();
    } catch (error) {
      const wasCutShort = [this.leaving, this.giveUp].some(({ signal }) => error === signal.reason);
      if (!wasCutShort) this.fault ??= error;
    } finally {
      this.isOver = true;
      this.pause.close();
      this.cancelDrain?.();
      this.cancelParting?.();
    }
    if (this.fault) throw this.fault;
  }

  /** Reports a dead predecessor's results and releases its leases, so retries start at once. */
  private async settle(abandoned: readonly AbandonedLease[]): Promise<void> {
    for (const { leaseId, reports, isEmpty } of abandoned) {
      for (const report of reports)
        await deliverResult(this.ports, this.retrier, this.giveUp.signal, report);
      if (isEmpty) await this.release(leaseId);
    }
  }

  private async holdLease(): Promise<void> {
    const { ports, retrier, tokenSecret, pause } = this;
    if (!this.hasRecovered) {
      const abandoned = await this.unlessMachineFails(() => ports.machine.recover());
      this.hasRecovered = abandoned !== undefined;
      await this.settle(abandoned ?? []);
    }
    const setup = await retrier.retry(
      this.leaving.signal,
      (options) => ports.client.getRunnerSetup(ports.environment, {}, options),
      // An unknown environment is an error at the start. One that is removed later may return.
      (error) => isOutage(error) || (this.hasSynced && isRejected(error)),
    );
    const leaseId = ports.ids.uuid();
    const opened = this.hasRecovered
      ? await this.unlessMachineFails(() => ports.machine.openLeaseScope(leaseId))
      : undefined;
    const scope = opened ?? emptyScope;
    const lease = new HeldLease({
      ports,
      retrier,
      leaseId,
      scope,
      tokenSecret,
      pause,
      setup,
      giveUp: this.giveUp.signal,
      onSynced: this.onSynced,
      onFatal: (error) => this.onFatal(error),
      onChange: () => this.review(),
    });
    this.lease = lease;
    this.onPauseChange = () => {
      if (opened || pause.reason !== undefined) lease.syncSoon();
      else lease.lose("drained");
    };
    // Wait for killed runs to be reported, since only their own lease can refund an attempt.
    await new Promise<void>((resolve) => {
      this.onIdle = resolve;
      this.review();
      this.onPauseChange();
    });
    await scope.close();
    if (lease.workload.allReported) await this.release(leaseId);
    this.lease = undefined;
  }

  /** A fault of the machine pauses the runner. Before the first sync, only a shortage does. */
  private async unlessMachineFails<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      const shortage = this.ports.machine.findShortage(error);
      if (shortage === undefined && !this.hasSynced) throw error;
      const why = `The runner cannot prepare its machine: ${messageOf(error)}`;
      this.pause.begin(shortage ?? clipBytes(why, limits.errorMessageCharacters));
      return undefined;
    }
  }

  private onFatal(error: unknown): void {
    this.fault = error;
    this.leaving.abort();
    this.lease?.lose("fenced");
  }

  /** Checks whether the lease, or the runner, can end. Call it after every change. */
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
      await this.retrier.retry(signal, (options) => client.releaseLease(leaseId, {}, options));
    } catch (error) {
      if (!this.fault) log.warn("The lease is left to lapse", { leaseId, error: messageOf(error) });
      if (signal.aborted || isLockedOut(error)) return;
    }
    await results.forgetLease(leaseId);
  }
}
