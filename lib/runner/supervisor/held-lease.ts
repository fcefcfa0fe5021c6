import { ApiError } from "../../client/transport.js";
import { secondMs } from "../../model/duration.js";
import {
  type Ending,
  fenceFraction,
  protocolVersion,
  type RunnerSetup,
  type SyncReply,
} from "../../model/protocol.js";
import { sharedAbort } from "../../system/shared-abort.js";
import { type Instant, msUntil } from "../guard/deadline.js";
import { NotificationListener } from "./notification-listener.js";
import { isLockedOut } from "./retrier.js";
import { Workload, type WorkloadContext } from "./workload.js";

export interface LeaseContext extends Omit<WorkloadContext, "loss" | "onChange"> {
  readonly setup: RunnerSetup;
  onSynced(): void;
  /** The control plane refuses the runner's token or protocol. */
  onFatal(error: unknown): void;
  /** Something has started, ended or been reported, or the lease has been lost. */
  onChange(): void;
}

const longestSyncMs = 5 * secondMs;
/** An idle runner that would be notified of work syncs this often. A lost message costs as much. */
const quietSyncMs = 20 * secondMs;
/** How long a sync may go unanswered before another is sent. */
const longestPatienceMs = 10 * secondMs;
/** A waiting run is usually claimed just after a run ends, so a polling runner syncs sooner. */
const eager = { forMs: 2 * secondMs, leastGapMs: 150 };
/** A larger gap between the wall clock and the monotonic clock means that the machine slept. */
const sleepGapMs = secondMs;

/** One lease, from its first sync until it is lost or let go: the sync loop and the fence. */
export class HeldLease {
  readonly workload: Workload;
  /** The ending of the lease's runs, set for good when the lease is revoked or fenced. */
  loss: Ending | undefined;
  private readonly over = sharedAbort();
  private readonly listener: NotificationListener;
  private setup: RunnerSetup;
  /** From the latest sync that was acknowledged. */
  private renewal: { sentAt: Instant; leaseMs: number; deadline: Instant } | undefined;
  private latestSync = 0;
  /** The number of the newest sync whose reply has been acted on. */
  private latestReply = 0;
  private failures = 0;
  /** The last sync failed because the control plane's own disk is full or gone. */
  private isStoreDown = false;
  private isAwaitingReply = false;
  private wantsSync = false;
  private isDraining = false;
  private isFetchingSetup = false;
  private isLongPolling = false;
  private settledAtMs = Number.NEGATIVE_INFINITY;
  private nextSyncAtMs = Number.POSITIVE_INFINITY;
  private cancelSync = (): void => undefined;
  private cancelFence = (): void => undefined;

  constructor(private readonly context: LeaseContext) {
    this.setup = context.setup;
    this.listener = new NotificationListener(context.ports, () => this.syncSoon());
    this.workload = new Workload({
      ...context,
      loss: () => this.checkFence(),
      onChange: (change) => {
        if (change === "room") this.syncSoon();
        if (change === "settled") this.beEager();
        context.onChange();
      },
    });
  }

  /** Syncs at once or, if a sync is under way or backing off, after its reply. */
  syncSoon(): void {
    if (this.isAwaitingReply || this.failures > 0) this.wantsSync = true;
    else void this.sync();
  }

  drain(): void {
    if (this.isDraining) return;
    this.isDraining = true;
    this.syncSoon();
  }

  /** Ends the loop, and kills whatever still runs. */
  lose(cause: (Ending & { outcome: "lost" })["cause"]): void {
    if (this.loss) return;
    this.loss = { outcome: "lost", cause };
    this.over.abort();
    this.listener.update(undefined);
    this.cancelSync();
    this.cancelFence();
    void this.context.scope.close();
    this.workload.stopAll(this.loss);
    this.context.onChange();
  }

  private get intervalMs(): number {
    const idleMs = this.listener.isQuiet ? quietSyncMs : this.context.ports.idleSyncMs;
    const longestMs = (this.workload.isIdle && idleMs) || longestSyncMs;
    return Math.min(longestMs, (this.renewal?.leaseMs ?? Number.POSITIVE_INFINITY) / 4);
  }

  private get isNotified(): boolean {
    return this.isLongPolling || this.listener.isListening;
  }

  private async sync(): Promise<void> {
    if (this.checkFence()) return;
    const { ports, retrier, leaseId, pause } = this.context;
    const number = ++this.latestSync;
    const sentAt = ports.clock.now();
    this.isAwaitingReply = true;
    this.wantsSync = false;
    this.syncIn(
      this.renewal ? Math.min(longestPatienceMs, this.renewal.leaseMs / 3) : longestPatienceMs,
    );
    let reply: SyncReply;
    try {
      const request = {
        ...ports.machine.describe(this.setup.paths),
        protocol: protocolVersion,
        environment: ports.environment,
        leaseId,
        draining: this.isDraining,
        shortage: pause.reason,
        running: this.workload.running(number),
      };
      reply = await ports.client.sync(request, { signal: this.over.signal });
    } catch (error) {
      if (isLockedOut(error)) this.context.onFatal(error);
      else if (!this.loss && number === this.latestSync) this.onFailure(error);
      return;
    }
    // A reply after the deadline renews nothing, since the guard may have killed the runs.
    if (this.checkFence()) return;
    retrier.succeeded();
    if (reply.revoked) return this.fence("The lease was revoked");
    this.renew(sentAt, reply.leaseMs);
    // Any reply proves a renewal, but one that arrives after a newer one may be out of date.
    if (!this.checkFence() && number > this.latestReply) this.onReply(reply, number, sentAt);
  }

  /** A failed sync is only retried. The lease is lost when its deadline passes, and not before. */
  private onFailure(error: unknown): void {
    const { retrier, ports } = this.context;
    retrier.failed(error);
    // A runner that cannot sync leaves the messages to those that can.
    this.listener.update(undefined);
    this.isStoreDown = error instanceof ApiError && error.code === "store_unavailable";
    this.isAwaitingReply = false;
    // A long `Retry-After` must leave time for more tries before the fence.
    const leftMs = this.renewal ? msUntil(this.renewal.deadline, ports.clock.now()) : Infinity;
    const waitMs = retrier.backoffMs(this.failures++, error, this.intervalMs);
    this.syncIn(Math.min(waitMs, Math.max(this.intervalMs, leftMs / 2)));
  }

  private onReply(reply: SyncReply, number: number, sentAt: Instant): void {
    const { ports, pause, onSynced } = this.context;
    this.latestReply = number;
    this.isStoreDown = false;
    onSynced();
    this.workload.reconcile(reply, number, !this.isDraining && pause.reason === undefined);
    this.listener.update(reply.notifications);
    if (reply.revision !== this.setup.revision) void this.refreshSetup();
    // If a later sync is under way, as on a slow link, that one schedules the next.
    if (number < this.latestSync) return;
    this.isAwaitingReply = false;
    this.failures = 0;
    if (reply.rings !== null) void this.longPoll(reply.rings);
    if (this.wantsSync) void this.sync();
    else this.syncIn(this.pauseMs(ports.clock.now().monotonicMs - sentAt.monotonicMs));
  }

  private pauseMs(sinceSentMs: number): number {
    const usualMs = Math.max(0, this.intervalMs - sinceSentMs);
    const sinceSettledMs = this.context.ports.clock.now().monotonicMs - this.settledAtMs;
    if (this.isNotified || sinceSettledMs > eager.forMs) return usualMs;
    return Math.min(usualMs, Math.max(eager.leastGapMs, sinceSettledMs));
  }

  private beEager(): void {
    const nowMs = this.context.ports.clock.now().monotonicMs;
    this.settledAtMs = nowMs;
    if (this.loss || this.isAwaitingReply || this.failures > 0 || !this.renewal) return;
    // A sync at once would come before the next claim. A sync that is due sooner is kept.
    const isDueSooner = this.nextSyncAtMs <= nowMs + eager.leastGapMs;
    if (!this.isNotified && !isDueSooner) this.syncIn(eager.leastGapMs);
  }

  private syncIn(ms: number): void {
    const { clock } = this.context.ports;
    this.cancelSync();
    this.nextSyncAtMs = clock.now().monotonicMs + ms;
    if (!this.loss) this.cancelSync = clock.after(ms, () => void this.sync());
  }

  private renew(sentAt: Instant, leaseMs: number): void {
    if (this.renewal && this.renewal.sentAt.monotonicMs > sentAt.monotonicMs) return;
    const { ports, scope } = this.context;
    const lifeMs = leaseMs * fenceFraction;
    const deadline = { monotonicMs: sentAt.monotonicMs + lifeMs, wallMs: sentAt.wallMs + lifeMs };
    this.renewal = { sentAt, leaseMs, deadline };
    scope.renew(deadline);
    const watch = (): void => {
      const leftMs = Math.max(1, msUntil(deadline, ports.clock.now()));
      this.cancelFence = ports.clock.after(leftMs, () => this.checkFence() ?? watch());
    };
    this.cancelFence();
    watch();
  }

  private checkFence(): Ending | undefined {
    const { ports, scope } = this.context;
    if (this.loss) return this.loss;
    if (this.renewal && msUntil(this.renewal.deadline, ports.clock.now()) <= 0) {
      this.fence("The lease could not be renewed in time");
    } else if (!scope.isIntact()) this.fence("The lease was fenced on this machine");
    return this.loss;
  }

  private fence(why: string): void {
    const { ports, leaseId } = this.context;
    const now = ports.clock.now();
    const since = this.renewal?.sentAt ?? now;
    const gapMs = now.wallMs - since.wallMs - (now.monotonicMs - since.monotonicMs);
    const slept = gapMs > sleepGapMs || ports.clock.wokeSince?.(since.wallMs);
    const cause = slept ? "slept" : this.isStoreDown ? "store_unavailable" : "fenced";
    if (this.workload.isIdle) ports.log.info(`${why}. Taking another`, { leaseId, cause });
    else ports.log.warn(`${why}. Killing its runs`, { leaseId, cause });
    this.lose(cause);
  }

  /** Runs beside the sync loop, so it never delays a renewal. The next reply retries a failure. */
  private async refreshSetup(): Promise<void> {
    if (this.isFetchingSetup) return;
    const { client, environment } = this.context.ports;
    this.isFetchingSetup = true;
    try {
      const before = this.setup.revision;
      this.setup = await client.getRunnerSetup(environment, {}, { signal: this.over.signal });
      if (this.setup.revision !== before) this.syncSoon();
    } catch (error) {
      if (!this.loss) this.context.retrier.failed(error);
    } finally {
      this.isFetchingSetup = false;
    }
  }

  /** Syncs when the server notifies. If this fails, the timer still syncs, and starts it again. */
  private async longPoll(after: number): Promise<void> {
    if (this.isLongPolling) return;
    const { client, environment } = this.context.ports;
    this.isLongPolling = true;
    try {
      const { signal } = this.over;
      const { rings } = await client.awaitDoorbell(environment, { after }, { signal });
      this.isLongPolling = false;
      // A closing server answers at once with the same count, which must not cause a busy loop.
      if (rings !== after) this.syncSoon();
      else if (!this.isAwaitingReply && this.failures === 0) this.syncIn(eager.leastGapMs);
    } catch (error) {
      this.isLongPolling = false;
      if (!this.loss) this.context.retrier.failed(error);
    }
  }
}
