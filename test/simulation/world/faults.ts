/** What can go wrong with a call, and the choice of when it does. */
import type { Commit } from "../../../lib/plane/ports/table.js";
import type { Random } from "./random.js";

const anyPort = ["call fails", "crash before a call", "crash after a call", "stall"] as const;

/** The faults, by the kind of call that they can affect. */
const faultsOf = {
  get: anyPort,
  query: [...anyPort, "torn read"],
  index: [...anyPort, "lagging index"],
  commit: [...anyPort, "conflict", "commit's reply lost", "commit lands late"],
  send: anyPort,
  message: ["message lost", "message late", "message repeated"],
  http: ["request lost", "request late", "reply lost", "reply late", "foreign reply"],
  push: ["push lost", "push's reply lost", "push lands late"],
} as const;

export const callFaults = [...new Set(Object.values(faultsOf).flat())];
export const machineFaults = [
  "runner killed",
  "runner paused",
  "runner cut off",
  "machine asleep",
  "proxy answers",
  "slow link",
  "disk full",
  "clock skew",
] as const;

export type CallFault = (typeof callFaults)[number];
export type Fault = CallFault | (typeof machineFaults)[number];

/** Each fault's chance per call in an average seed. Faults of reads are rare, as reads are many. */
const usualRates: Record<CallFault, number> = {
  "call fails": 0.006,
  "crash before a call": 0.003,
  "crash after a call": 0.003,
  stall: 0.004,
  "torn read": 0.2,
  "lagging index": 0.3,
  conflict: 0.12,
  "commit's reply lost": 0.06,
  "commit lands late": 0.05,
  "message lost": 0.06,
  "message late": 0.08,
  "message repeated": 0.1,
  "request lost": 0.03,
  "request late": 0.04,
  "reply lost": 0.04,
  "reply late": 0.04,
  "foreign reply": 0.03,
  "push lost": 0.15,
  "push's reply lost": 0.15,
  "push lands late": 0.35,
};

export interface Call {
  readonly kind: keyof typeof faultsOf;
  /** A partition key, a queue, a message's body or a URL. */
  readonly target: string;
  readonly commit?: Commit;
}

export interface Injection {
  /** Without a fault, the call is only slow. */
  readonly fault?: CallFault;
  /** How long the fault holds things up, if it is of that sort. */
  readonly ms: number;
  /** A foreign reply with this body is a 200, and the request never arrives. */
  readonly body?: string;
}

/** Marks the errors that the control plane may log. */
export const injected = "An injected fault";

export class Faults {
  /** How many faults have been injected. With none, nothing may wait for a timer. */
  injectedCount = 0;
  private rates = new Map<string, [CallFault, number][]>();
  private readonly planned: { match(call: Call): boolean; injection: Injection; times: number }[] =
    [];

  constructor(
    private readonly random: Random,
    private readonly onStrike: (fault: Fault, target: string) => void,
  ) {}

  /** Injects these faults at random, and no others. */
  allow(faults: readonly Fault[], severity: number): void {
    const entries = Object.entries(faultsOf).map(([kind, possible]) => {
      const chosen = possible.filter((fault) => faults.includes(fault));
      return [kind, chosen.map((fault) => [fault, usualRates[fault] * severity])];
    });
    this.rates = new Map(entries as [string, [CallFault, number][]][]);
  }

  /** Plans a fault for the next calls that match. */
  plan(match: (call: Call) => boolean, injection: Partial<Injection>, times = 1): void {
    this.planned.push({ match, injection: { ms: 0, ...injection }, times });
  }

  forgetPlans(): void {
    this.planned.length = 0;
  }

  /** Whether every planned fault has met its call, so that a scenario did what it says. */
  get isPlanSpent(): boolean {
    return this.planned.every(({ times }) => times === 0 || times === Infinity);
  }

  record(fault: Fault, target: string): void {
    this.injectedCount++;
    this.onStrike(fault, target);
  }

  injectionFor(call: Call): Injection | undefined {
    const injection = this.plannedInjection(call) ?? this.randomInjection(call);
    if (injection?.fault) this.record(injection.fault, call.target);
    return injection;
  }

  /** The long tail is what lets one step pass between two calls of another. */
  latencyMs(): number {
    const draw = this.random.next();
    return draw < 0.97 ? 1 + draw * 8 : this.random.between(10, 250);
  }

  private plannedInjection(call: Call): Injection | undefined {
    for (const plan of this.planned) {
      if (plan.times === 0 || !plan.match(call)) continue;
      plan.times--;
      return plan.injection;
    }
    return undefined;
  }

  private randomInjection({ kind }: Call): Injection | undefined {
    let draw = this.random.next();
    for (const [fault, rate] of this.rates.get(kind) ?? []) {
      draw -= rate;
      if (draw >= 0) continue;
      return { fault, ms: this.random.between(1, this.random.pick([100, 2_000, 25_000])) };
    }
    return undefined;
  }
}
