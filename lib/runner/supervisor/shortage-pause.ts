import { exponentialBackoff } from "../../model/backoff.js";
import { minuteMs, secondMs } from "../../model/duration.js";
import type { SupervisorPorts } from "../ports.js";

const probeEveryMs = secondMs;
const firstProbeMsAfter = exponentialBackoff(probeEveryMs, 30 * secondMs);
/** A shortage that returns within this time counts as the same one, and the pause gets longer. */
const relapseMs = minuteMs;

/** Keeps a runner from taking work while its machine is short of something. */
export class ShortagePause {
  /** What the machine is short of, as a sentence. Undefined while the runner takes work. */
  reason: string | undefined;
  private relapses = 0;
  private resumedAtMs = Number.NEGATIVE_INFINITY;
  private cancelProbe = (): void => undefined;

  constructor(
    private readonly ports: Pick<SupervisorPorts, "clock" | "machine" | "log">,
    private readonly onChange: () => void,
  ) {}

  begin(reason: string): void {
    if (this.reason !== undefined) return;
    const { clock, log } = this.ports;
    const isRelapse = clock.now().monotonicMs - this.resumedAtMs < relapseMs;
    this.relapses = isRelapse ? this.relapses + 1 : 0;
    this.reason = reason;
    log.warn(`${reason} The runner takes no work until that passes`);
    this.probeIn(firstProbeMsAfter(this.relapses));
    this.onChange();
  }

  close(): void {
    this.cancelProbe();
  }

  private probeIn(ms: number): void {
    const { clock, machine, log } = this.ports;
    this.cancelProbe = clock.after(ms, () => {
      if (machine.findShortage() !== undefined) return this.probeIn(probeEveryMs);
      this.reason = undefined;
      this.resumedAtMs = clock.now().monotonicMs;
      log.info("The runner takes work again");
      this.onChange();
    });
  }
}
