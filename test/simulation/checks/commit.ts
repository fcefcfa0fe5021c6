/** The checks that follow every commit. They share no code with the rules that they judge. */
import type { World } from "../world/world.js";
import { checkLeases } from "./leases.js";
import type { Commit } from "./ledger.js";
import { checkLocks } from "./locks.js";
import { checkQuota } from "./quota.js";
import { checkWaits } from "./waits.js";
import { checkWakes } from "./wakes.js";

const checkMerges = ({ merges }: World, commit: Commit) => merges.checkCommit(commit);

export function checkCommit(world: World, commit: Commit): void {
  for (const check of [checkLocks, checkLeases, checkWakes, checkWaits, checkQuota, checkMerges]) {
    for (const [rule, message] of check(world, commit)) world.stage.fail(rule, message);
  }
}
