/**
 * The guard: a process of its own that fences a lease when its deadline passes or its runner dies.
 * It idles beside every runner, so it imports next to nothing. Its orders are lines on stdin:
 *
 *     watch MARK MONOTONIC_MS WALL_MS LOCK_DIRECTORY
 *     started MARK PID
 *     ended MARK PID
 *     forget MARK
 */
import { type Instant, msUntil, systemNow } from "./deadline.js";
import { fence, type LeaseIdentity } from "./fence.js";

interface WatchedLease extends LeaseIdentity {
  readonly deadline: Instant;
  readonly groups: Set<number>;
}

/** Timers follow only the monotonic clock, so the wall clock is checked this often. */
const wallCheckMs = 250;

const watches = new Map<string, WatchedLease>();
let timer: NodeJS.Timeout | undefined;
let runnerIsGone = false;

function obey(line: string): void {
  const [order, mark = "", first, second, directory = ""] = line.split(" ");
  const groups = watches.get(mark)?.groups ?? new Set();
  if (order === "started") groups.add(Number(first));
  if (order === "ended") groups.delete(Number(first));
  if (order === "forget") watches.delete(mark);
  if (order === "watch") {
    const deadline = { monotonicMs: Number(first), wallMs: Number(second) };
    watches.set(mark, { mark, lockDirectory: decodeURIComponent(directory), deadline, groups });
  }
}

function check(): void {
  clearTimeout(timer);
  let waitMs = wallCheckMs;
  for (const watch of watches.values()) {
    const leftMs = runnerIsGone ? 0 : msUntil(watch.deadline, systemNow());
    if (leftMs > 0) waitMs = Math.min(waitMs, leftMs);
    else enforce(watch);
  }
  if (watches.size > 0) timer = setTimeout(check, waitMs);
}

function enforce(watch: WatchedLease): void {
  watches.delete(watch.mark);
  void fence(watch, { groups: watch.groups, onTrouble: console.error });
}

// A signal to the whole service must not end the guard before the runs.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => undefined);

let partialLine = "";
process.stdin.setEncoding("utf8");
process.stdin.on("data", (text: string) => {
  const lines = (partialLine + text).split("\n");
  partialLine = lines.pop() ?? "";
  lines.forEach(obey);
  check();
});
for (const event of ["end", "error"]) {
  process.stdin.on(event, () => {
    runnerIsGone = true;
    check();
  });
}
// Unlike a bare write, `console.log` does not throw if the runner has already died.
console.log("ready");
