/** What every part of a simulated world shares: time, chance, faults and the record. */
import { type Call, Faults, type Injection, injected } from "./faults.js";
import { Random } from "./random.js";
import { Timeline } from "./timeline.js";

export interface Violation {
  /** A promise, such as `P1`, or another thing that must hold. */
  readonly rule: string;
  readonly message: string;
}

export class Stage {
  readonly random: Random;
  readonly time: Timeline;
  readonly faults: Faults;
  readonly reached = new Map<string, number>();
  readonly trace: [ms: number, text: string][] = [];
  violation: Violation | undefined;
  /** Calls to the table and the queues, which is what AWS bills. */
  requests = 0;
  lastInjectedConflictAt = Number.NEGATIVE_INFINITY;
  onIdle = (): void => undefined;
  private busy = 0;

  constructor(
    seed: number,
    readonly startedAt: number,
    readonly isTraced: boolean,
  ) {
    this.random = new Random(seed);
    this.time = new Timeline(startedAt);
    this.faults = new Faults(this.random, (fault, target) => {
      if (fault === "conflict") this.lastInjectedConflictAt = this.time.now;
      this.reach(`fault: ${fault}`);
      this.note(`! ${fault}: ${target}`);
    });
  }

  note(text: string): void {
    if (this.isTraced) this.trace.push([this.time.now - this.startedAt, text]);
  }

  reach(what: string): void {
    this.reached.set(what, (this.reached.get(what) ?? 0) + 1);
  }

  /** Ends the simulation. */
  fail(rule: string, message: string): void {
    this.violation ??= { rule, message };
    this.time.stop();
  }

  /** Counts the control plane as busy until the returned function is called. */
  work(): () => void {
    this.busy++;
    return () => {
      if (--this.busy === 0) this.onIdle();
    };
  }

  /**
   * A call to a port takes time, so other steps run meanwhile. In a crash it never returns, which
   * is all that anyone else can tell of a process that died.
   */
  call<T>(call: Call, effect: (injection: Injection | undefined) => T | Promise<T>): Promise<T> {
    this.requests++;
    const injection = this.faults.injectionFor(call);
    const fault = injection?.fault;
    const isHeldUp = injection && (fault === undefined || fault === "stall");
    return new Promise((resolve, reject) => {
      if (fault === "crash before a call") return;
      this.time.after(isHeldUp ? injection.ms : this.faults.latencyMs(), () => {
        if (fault === "call fails") return reject(new Error(injected));
        const result = effect(injection);
        if (fault !== "crash after a call") resolve(result);
      });
    });
  }
}
