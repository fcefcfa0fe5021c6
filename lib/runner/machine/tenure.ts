import { existsSync } from "node:fs";
import { join } from "node:path";
import { runErrand } from "../execution/errand.js";
import type { Berth, Places } from "../execution/job.js";
import { Run, type RunContext } from "../execution/run.js";
import { type Instant, msUntil, systemNow } from "../guard/deadline.js";
import { beaconOf, fence } from "../guard/fence.js";
import { extendMark } from "../guard/marks.js";
import type { Tenure } from "../ports.js";
import { raiseBeacon } from "./beacon.js";
import { type Watch, watchLease } from "./guard-link.js";
import type { KeepAwake } from "./keep-awake.js";
import { preparePlaces, restorePlaces } from "./places.js";
import type { SavedLeases } from "./saved-leases.js";

export interface TenureContext extends RunContext {
  readonly places: Places;
  readonly lockDirectory: string;
  readonly leases: SavedLeases;
  readonly keepAwake: KeepAwake;
}

/** Puts a lease's beacon, guard and record in place, which no process of its runs may precede. */
export async function openTenure(context: TenureContext, leaseId: string): Promise<Tenure> {
  const { places, leases, keepAwake, log } = context;
  preparePlaces(places.dataDirectory);
  const footprint = await raiseBeacon(context.lockDirectory);
  const groups = new Set<number>();
  const liveMarks = new Set<string>();
  let treesMade = 0;
  let deadline: Instant | undefined;
  let closing: Promise<void> | undefined;
  let watch: Watch | undefined;

  function close(): Promise<void> {
    closing ??= fence(footprint, { groups, onTrouble: (message) => log.error(message) }).then(
      () => {
        footprint.close();
        watch?.forget();
      },
    );
    return closing;
  }

  function isIntact(): boolean {
    const isOverdue = deadline !== undefined && msUntil(deadline, systemNow()) <= 0;
    return !closing && !isOverdue && existsSync(beaconOf(footprint));
  }

  try {
    leases.record(leaseId, footprint);
    // The supervisor then finds the lease fenced, and takes another.
    watch = await watchLease(footprint, groups, log, () => void close());
  } catch (error) {
    await close();
    throw error;
  }
  const guarded = watch;

  function takeBerth(): Berth {
    let mark: string;
    do mark = extendMark(footprint.mark, "tree", treesMade++);
    while (liveMarks.has(mark));
    liveMarks.add(mark);
    const scratchDirectory = join(leases.folderOf(leaseId), mark);
    return {
      leaseId,
      places,
      footprint,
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
      restorePlaces(places);
      const berth = takeBerth();
      const run = new Run(context, berth, spec, token, onProgress);
      void keepAwake.during(run.result.then(() => liveMarks.delete(berth.mark)));
      return run;
    },
    runErrand(spec, stop) {
      const berth = takeBerth();
      return runErrand(context, berth, spec, stop).finally(() => liveMarks.delete(berth.mark));
    },
  };
}
