import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Instant, msUntil, systemNow } from "../guard/deadline.js";
import { fence, livenessSocketOf } from "../guard/fence.js";
import { extendMark } from "../guard/marks.js";
import { createDataDirectories, restoreDataDirectories } from "../machine/data-directories.js";
import { type GuardHandle, watchLease } from "../machine/guard-client.js";
import type { KeepAwake } from "../machine/keep-awake.js";
import { openLivenessSocket } from "../machine/liveness-socket.js";
import type { SavedLeases } from "../machine/saved-leases.js";
import type { LeaseScope } from "../ports.js";
import type { Berth, DataDirectories } from "../processes/run-context.js";
import { type RunContext, RunExecution } from "./run-execution.js";
import { runTask } from "./runner-task.js";

export interface TenureContext extends RunContext {
  readonly directories: DataDirectories;
  readonly lockDirectory: string;
  readonly leases: SavedLeases;
  readonly keepAwake: KeepAwake;
}

/** Puts a lease's beacon, guard and record in place, which no process of its runs may precede. */
export async function openLeaseScope(context: TenureContext, leaseId: string): Promise<LeaseScope> {
  const { directories, leases, keepAwake, log } = context;
  createDataDirectories(directories.dataDirectory);
  const identity = await openLivenessSocket(context.lockDirectory);
  const groups = new Set<number>();
  const liveMarks = new Set<string>();
  let treesMade = 0;
  let deadline: Instant | undefined;
  let closing: Promise<void> | undefined;
  let watch: GuardHandle | undefined;

  function close(): Promise<void> {
    closing ??= fence(identity, { groups, onTrouble: (message) => log.error(message) }).then(() => {
      identity.close();
      watch?.forget();
    });
    return closing;
  }

  function isIntact(): boolean {
    const isOverdue = deadline !== undefined && msUntil(deadline, systemNow()) <= 0;
    return !closing && !isOverdue && existsSync(livenessSocketOf(identity));
  }

  try {
    leases.record(leaseId, identity);
    // The supervisor then finds the lease fenced, and takes another.
    watch = await watchLease(identity, groups, log, () => void close());
  } catch (error) {
    await close();
    throw error;
  }
  const guarded = watch;

  function takeBerth(): Berth {
    let mark: string;
    do mark = extendMark(identity.mark, "tree", treesMade++);
    while (liveMarks.has(mark));
    liveMarks.add(mark);
    const scratchDirectory = join(leases.folderOf(leaseId), mark);
    return {
      leaseId,
      directories,
      identity,
      watch: guarded,
      mark,
      scratchDirectory,
      isIntact,
      fence: close,
    };
  }

  return {
    isIntact,
    close,
    renew(next) {
      deadline = next;
      guarded.renew(next);
    },
    run(spec, token, onProgress) {
      restoreDataDirectories(directories);
      const berth = takeBerth();
      const run = new RunExecution(context, berth, spec, token, onProgress);
      void keepAwake.during(run.result.then(() => liveMarks.delete(berth.mark)));
      return run;
    },
    runTask(spec, stop) {
      const berth = takeBerth();
      return runTask(context, berth, spec, stop).finally(() => liveMarks.delete(berth.mark));
    },
  };
}
