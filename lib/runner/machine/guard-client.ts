/** Starts the guard and sends it orders. All runners in a process share one, to save memory. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Writable } from "node:stream";
import { errorFields, type Log } from "../../model/log.js";
import type { Instant } from "../guard/deadline.js";
import type { LeaseIdentity } from "../guard/fence.js";
import { programs } from "./package-files.js";

/** The guard does too little to gain from a large nursery or from the optimising compiler. */
const lowMemoryFlags = ["--max-semi-space-size=1", "--no-opt"];

const watched = new Set<GuardHandle>();
let guard: { readonly input: Writable | undefined; readonly ready: Promise<void> } | undefined;

/** One lease under the guard's watch. */
export class GuardHandle {
  /** The process groups that the lease has started, and that have not ended. */
  readonly groups = new Set<number>();
  private watchOrder: string[] = [];

  /** `onUnguarded` is called if the guard dies and no other can be started. */
  constructor(
    private readonly lease: LeaseIdentity,
    readonly log: Log,
    readonly onUnguarded: () => void,
  ) {}

  /** Resolves when the guard is up. Call `forget` afterwards, even if this rejects. */
  async connect(): Promise<void> {
    watched.add(this);
    guard ??= startGuard();
    await guard.ready;
  }

  renew({ monotonicMs, wallMs }: Instant): void {
    const directory = encodeURIComponent(this.lease.lockDirectory);
    this.watchOrder = [`watch ${this.lease.mark} ${monotonicMs} ${wallMs} ${directory}`];
    tell(this.watchOrder);
  }

  started(group: number): void {
    this.groups.add(group);
    tell([`started ${this.lease.mark} ${group}`]);
  }

  ended(group: number): void {
    this.groups.delete(group);
    tell([`ended ${this.lease.mark} ${group}`]);
  }

  /** Tells a new guard all that it needs to take over. */
  repeatOrders(): void {
    tell(this.watchOrder);
    for (const group of this.groups) this.started(group);
  }

  forget(): void {
    tell([`forget ${this.lease.mark}`]);
    watched.delete(this);
    if (watched.size > 0) return;
    guard?.input?.end();
    guard = undefined;
  }
}

function tell(orders: string[]): void {
  for (const order of orders) guard?.input?.write(`${order}\n`);
}

function startGuard(): NonNullable<typeof guard> {
  // The guard is detached, so Ctrl-C and Ctrl-Z at the runner's terminal do not reach it.
  const child = spawn(process.execPath, [...lowMemoryFlags, programs.guard], {
    cwd: "/",
    env: {},
    detached: true,
  });
  // With no descriptor left Node makes no pipes, and reports that only in an event.
  if (!child.stdin) {
    const ready = once(child, "spawn").then(() => undefined);
    ready.catch(() => {
      guard = undefined;
    });
    return { input: undefined, ready };
  }
  let isReady = false;
  let lastOutput = "";
  let cause: unknown;
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    lastOutput = text.trim();
    if (isReady) [...watched][0]?.log.error(lastOutput);
  });
  for (const source of [child, child.stdin]) {
    source.on("error", (error) => {
      lastOutput ||= error.message;
      cause ??= error;
    });
  }
  const ready = new Promise<void>((resolve, reject) => {
    child.stdout.once("data", () => {
      isReady = true;
      resolve();
    });
    child.once("close", () => {
      reject(new Error(`The guard (${programs.guard}) did not start: ${lastOutput}`, { cause }));
      if (guard?.input !== child.stdin) return;
      guard = undefined;
      if (isReady) void replaceGuard();
    });
  });
  return { input: child.stdin, ready };
}

async function replaceGuard(): Promise<void> {
  [...watched][0]?.log.warn("The guard died. Starting another");
  try {
    guard = startGuard();
    for (const entry of watched) entry.repeatOrders();
    await guard.ready;
  } catch (error) {
    for (const entry of watched) {
      entry.log.error("No other guard could be started", errorFields(error));
      entry.onUnguarded();
    }
  }
}
