import { minuteMs, secondMs } from "../../model/duration.js";
import type { SignedRequest } from "../../model/protocol.js";
import type { SupervisorPorts } from "../ports.js";

/** How long the runner only polls after a receive has failed. */
const pauseMs = minuteMs;
/** An empty answer that comes sooner than this is no long poll, and repeating it would spin. */
const shortestWaitMs = secondMs;

/** Keeps one receive open on the environment's notification queue, for as long as syncs allow. */
export class NotificationListener {
  /** The last receive waited its whole time for nothing. So the queue works, and no work is near. */
  isQuiet = false;
  private request: SignedRequest | undefined;
  private listening: AbortController | undefined;
  private pausedUntilMs = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly ports: Pick<SupervisorPorts, "clock" | "receiveNotification">,
    private readonly sync: () => void,
  ) {}

  get isListening(): boolean {
    return this.listening !== undefined;
  }

  /** Takes each sync's request, since a signature lasts five minutes. Without one, it stops. */
  update(request: SignedRequest | undefined): void {
    // Another body names another queue, which a new config has given the environment.
    if (request?.body !== this.request?.body) this.stop();
    this.request = request;
    const isPaused = this.ports.clock.now().monotonicMs < this.pausedUntilMs;
    if (request && !this.listening && !isPaused) void this.listen();
  }

  private stop(): void {
    this.listening?.abort();
    this.listening = undefined;
    this.isQuiet = false;
  }

  private async listen(): Promise<void> {
    const { clock, receiveNotification } = this.ports;
    if (!receiveNotification) return;
    this.listening = new AbortController();
    const { signal } = this.listening;
    while (this.request && !signal.aborted) {
      const sentAtMs = clock.now().monotonicMs;
      const outcome = await receiveNotification(this.request, signal);
      if (signal.aborted) return;
      const nowMs = clock.now().monotonicMs;
      const wasQuiet = this.isQuiet;
      this.isQuiet = outcome === "empty";
      const hasFailed = outcome === "failed" || (this.isQuiet && nowMs - sentAtMs < shortestWaitMs);
      if (hasFailed) {
        this.pausedUntilMs = nowMs + pauseMs;
        this.stop();
      }
      // After a failure, a sync brings a quiet runner back to its usual pace.
      if (outcome === "notified" || (hasFailed && wasQuiet)) this.sync();
    }
  }
}
