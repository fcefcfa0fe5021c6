import { existsSync } from "node:fs";
import { type Instant, msUntil, systemNow } from "../guard/deadline.js";
import { fence, livenessSocketOf } from "../guard/fence.js";
import { extendMark } from "../guard/marks.js";
import { createDataDirectories, restoreDataDirectories } from "../machine/data-directories.js";
import { GuardHandle } from "../machine/guard-client.js";
import { openLivenessSocket } from "../machine/liveness-socket.js";
import type { LeaseScope } from "../ports.js";
import { RunExecution, type RunnerServices } from "./run-execution.js";
import { runTask } from "./runner-task.js";

/** Sets up a lease's liveness socket, record and guard. No process of the lease may precede them. */
export async function openLeaseScope(runner: RunnerServices, leaseId: string): Promise<LeaseScope> {
  const { leases, keepAwake, lockName, log } = runner;
  const directories = createDataDirectories(runner.dataDirectory);
  const identity = await openLivenessSocket(runner.lockDirectory);
  // If no guard can be kept, the supervisor finds the lease fenced, and takes another.
  const guard = new GuardHandle(identity, log, () => void close());
  const { groups } = guard;
  const liveMarks = new Set<string>();
  let marksMade = 0;
  let deadline: Instant | undefined;
  let closing: Promise<void> | undefined;

  function close(): Promise<void> {
    closing ??= fence(identity, { groups, onTrouble: (message) => log.error(message) }).then(() => {
      identity.close();
      guard.forget();
    });
    return closing;
  }

  function isIntact(): boolean {
    const isOverdue = deadline !== undefined && msUntil(deadline, systemNow()) <= 0;
    return !closing && !isOverdue && existsSync(livenessSocketOf(identity));
  }

  function takeMark(): string {
    const mark = extendMark(identity.mark, "tree", marksMade++);
    if (liveMarks.has(mark)) return takeMark();
    liveMarks.add(mark);
    return mark;
  }

  try {
    leases.record(leaseId, identity);
    await guard.connect();
  } catch (error) {
    await close();
    throw error;
  }
  const folder = leases.folderOf(leaseId);
  const lease = { leaseId, identity, guard, directories, folder, lockName, isIntact, close };

  return {
    isIntact,
    close,
    renew(next) {
      deadline = next;
      guard.renew(next);
    },
    run(spec, token, onProgress, calls) {
      restoreDataDirectories(directories);
      const mark = takeMark();
      const run = new RunExecution(runner, lease, mark, { spec, token, onProgress, calls });
      void keepAwake.during(run.result.then(() => liveMarks.delete(mark)));
      return run;
    },
    runTask(spec, stop) {
      const mark = takeMark();
      return runTask(runner, lease, mark, spec, stop).finally(() => liveMarks.delete(mark));
    },
  };
}
