/** Moves work that has not started, when one of an environment's several hosts comes or goes. */
import { limits } from "../../model/limits.js";
import type { Lease } from "../../model/stored/resources.js";
import { wasClaimed } from "../../model/stored/run.js";
import { waitQueues } from "../../rules/wait-queues.js";
import type { Plane } from "../ports/plane.js";
import { withdrawClaim } from "../runs/withdraw.js";
import { Effects } from "../store/effects.js";
import { kinds } from "../store/kinds.js";
import { lists } from "../store/lists.js";
import { readEach } from "../store/read.js";
import { readRows, readRunners, rows } from "../store/rows.js";
import { step } from "../store/step.js";

/** It follows a change to `lease`. If it is lost, the runs' own timers do the same later. */
export async function rebalance(plane: Plane, lease: Lease): Promise<void> {
  const { environment } = lease;
  const runners = await readRunners(plane.table, environment);
  const others = runners.filter(({ site }) => site.volume !== lease.site.volume);
  if (others.length === 0) return;
  const takesWork = runners.some(
    ({ site, draining, shortage }) => site.volume === lease.site.volume && !draining && !shortage,
  );

  const effects = new Effects(plane);
  if (takesWork) {
    // A run that waits for a folder on another volume may be able to use this volume's.
    const prefixes = others.map(({ site }) => waitQueues.folder(`${site.volume}:`));
    for await (const { id } of readEach(plane.table, kinds.waitQueueTimer, lists.waitQueues)) {
      if (prefixes.some((prefix) => id.startsWith(prefix))) effects.admitAllIn(id);
    }
  } else {
    await withdrawOffers(plane, lease);
    // The runs that wait for this volume start to count its absence.
    if (lease.revoked) effects.admitAllIn(waitQueues.otherRunner(environment));
  }
  await effects.flush();
}

async function withdrawOffers(plane: Plane, { environment, site }: Lease): Promise<void> {
  const page = { limit: limits.concurrentRuns };
  for (const offer of await readRows(plane.table, rows.offer, environment, page)) {
    if (!("runId" in offer) || offer.volume !== site.volume) continue;
    await step(plane, async (tx) => {
      const run = await tx.get(kinds.run, offer.runId);
      const isOnOffer = run?.status === "claimed" && run.stop === null && wasClaimed(run);
      if (isOnOffer && run.claim.id === offer.claimId)
        await withdrawClaim(tx, run, "runner_offline");
    });
  }
}
