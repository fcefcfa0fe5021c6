/** The runner's end of the guard. All runners in a process share one, to save its memory. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Writable } from "node:stream";
import { errorFields, type Log } from "../../model/log.js";
import type { Instant } from "../guard/deadline.js";
import type { LeaseIdentity } from "../guard/fence.js";
import { programs } from "./package-files.js";

/** One lease under the guard's watch. */
export interface GuardHandle {
  renew(deadline: Instant): void;
  started(group: number): void;
  ended(group: number): void;
  forget(): void;
}

interface Watched {
  readonly log: Log;
  readonly onUnguarded: () => void;
  /** All that a new guard must be told to take over. */
  orders(): string[];
}

/** The guard does too little to gain from a large nursery or from the optimising compiler. */
const lowMemoryFlags = ["--max-semi-space-size=1", "--no-opt"];

const watched = new Set<Watched>();
let guard: { readonly input: Writable | undefined; readonly ready: Promise<void> } | undefined;

/**
 * `groups` is kept up with the process groups that the lease has started. `onUnguarded` is called
 * if the guard dies and no other can be started.
 */
export async function watchLease(
  { mark, lockDirectory }: LeaseIdentity,
  groups: Set<number>,
  log: Log,
  onUnguarded: () => void,
): Promise<GuardHandle> {
  let watchOrder: string[] = [];
  const orders = (): string[] => [
    ...watchOrder,
    ...[...groups].map((group) => `started ${mark} ${group}`),
  ];
  const entry = { log, onUnguarded, orders };
  watched.add(entry);
  try {
    guard ??= startGuard();
    await guard.ready;
  } catch (error) {
    watched.delete(entry);
    throw error;
  }
  return {
    renew({ monotonicMs, wallMs }) {
      watchOrder = [`watch ${mark} ${monotonicMs} ${wallMs} ${encodeURIComponent(lockDirectory)}`];
      tell(watchOrder);
    },
    started(group) {
      groups.add(group);
      tell([`started ${mark} ${group}`]);
    },
    ended(group) {
      groups.delete(group);
      tell([`ended ${mark} ${group}`]);
    },
    forget() {
      tell([`forget ${mark}`]);
      watched.delete(entry);
      if (watched.size > 0) return;
      guard?.input?.end();
      guard = undefined;
    },
  };
}

function tell(orders: string[]): void {
  for (const order of orders) guard?.input?.write(`${order}\n`);
}

function startGuard(): NonNullable<typeof guard> {
  // In a session of its own, Ctrl-C and Ctrl-Z at the runner's terminal do not reach it.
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
  let lastWords = "";
  let cause: unknown;
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    lastWords = text.trim();
    if (isReady) [...watched][0]?.log.error(lastWords);
  });
  for (const source of [child, child.stdin]) {
    source.on("error", (error) => {
      lastWords ||= error.message;
      cause ??= error;
    });
  }
  const ready = new Promise<void>((resolve, reject) => {
    child.stdout.once("data", () => {
      isReady = true;
      resolve();
    });
    child.once("close", () => {
      reject(new Error(`The guard (${programs.guard}) did not start: ${lastWords}`, { cause }));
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
    for (const entry of watched) tell(entry.orders());
    await guard.ready;
  } catch (error) {
    for (const entry of watched) {
      entry.log.error("No other guard could be started", errorFields(error));
      entry.onUnguarded();
    }
  }
}
