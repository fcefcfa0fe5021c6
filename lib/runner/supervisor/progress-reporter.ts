import { secondMs } from "../../model/duration.js";
import type { ClaimRef, RunProgress } from "../../model/protocol.js";
import type { SupervisorPorts } from "../ports.js";

/** A run that ends within this time reports once, with its result. */
const firstDelayMs = secondMs;
/** Usage changes with every request to the model, and each report costs a transaction. */
const usageDelayMs = 15 * secondMs;

/** Keeps a live run's session and usage on disk and in the control plane, in case of a crash. */
export class ProgressReporter {
  private latest: RunProgress = {};
  private sent: RunProgress | undefined;
  private timer: { readonly delayMs: number; cancel(): void } | undefined;
  private readonly ended = new AbortController();

  constructor(
    private readonly ports: Pick<SupervisorPorts, "client" | "clock" | "results">,
    private readonly claim: ClaimRef & { readonly leaseId: string },
  ) {}

  readonly update = (progress: RunProgress): void => {
    if (this.ended.signal.aborted) return;
    this.latest = { ...this.latest, ...progress };
    const ending = { outcome: "lost", cause: "crashed" } as const;
    this.ports.results.save({ ...this.claim, ...this.latest, ending }, "provisional");
    const isOnlyUsage = this.sent && this.sent.session?.id === this.latest.session?.id;
    this.sendWithin(isOnlyUsage ? usageDelayMs : firstDelayMs);
  };

  close(): void {
    this.ended.abort();
    this.timer?.cancel();
  }

  private sendWithin(delayMs: number): void {
    if (this.ended.signal.aborted || (this.timer && this.timer.delayMs <= delayMs)) return;
    this.timer?.cancel();
    this.timer = { delayMs, cancel: this.ports.clock.after(delayMs, () => this.send()) };
  }

  private send(): void {
    const { runId, ...claim } = this.claim;
    const { signal } = this.ended;
    this.timer = undefined;
    this.sent = this.latest;
    // The sync loop logs outages, so a failure here is only retried.
    this.ports.client
      .reportProgress(runId, { ...claim, ...this.latest }, { signal })
      .catch(() => this.sendWithin(usageDelayMs));
  }
}
