/** What a run does when another holds its folder. */
import type { Concurrency } from "../model/config.js";
import type { Holder } from "../model/stored/resources.js";
import type { Placement, Run } from "../model/stored/run.js";
import { type Failed, misconfigured, type Wait, waitIn } from "./decisions.js";
import { folderIdOf } from "./placement.js";
import { isAhead, type Waiter, waitQueues } from "./wait-queues.js";

/** This limit keeps the folder's item small. Further runs wait. */
const maxHolders = 200;

export interface FolderFacts {
  readonly placement: Placement;
  /** `exclusive` for a worktree. */
  readonly policy: Concurrency;
  /** The run's environment is `sandbox`, `plugin` or `kubernetes`. */
  readonly confined: boolean;
  readonly holders: readonly Holder[];
  readonly head: Waiter | undefined;
  readonly beingRemoved: boolean;
  /** The merge that is about to move the branch that is checked out in the folder. */
  readonly reservedBy?: string;
}

/** Returns the holder that is reported to a waiting run. */
export function mainHolderOf(holders: readonly Holder[]): Holder | undefined {
  return (
    holders.find((each) => each.exclusive) ?? holders.find((each) => !each.stale) ?? holders[0]
  );
}

export type Sharing = "shares" | "waits" | "waits_unless_stale" | "fails";

/** What a run does about a holder. Admission and the policy editor's words both come from here. */
export function sharingOf(policy: Concurrency, confined: boolean): Sharing {
  if (policy === "exclusive") return "waits";
  if (!confined) return "shares";
  return policy === "allow" ? "fails" : "waits_unless_stale";
}

/** Returns undefined if the run may have the folder, alone or alongside its holders. */
export function decideFolder(run: Run, facts: FolderFacts): Wait | Failed | undefined {
  const { placement, policy, confined, holders } = facts;
  const holder = mainHolderOf(holders);
  const others = (placement.otherFolders ?? []).map(waitQueues.folder);
  const wait = waitIn(waitQueues.folder(folderIdOf(placement)), ...others);

  if (holder) {
    const sharing = sharingOf(policy, confined);
    if (sharing === "waits") return wait;
    if (sharing === "fails") return cannotShare(placement, holder);
    if (sharing === "waits_unless_stale")
      return holders.some((each) => !each.stale) ? wait : behindStaleHolder(placement, holder);
    if (holder.exclusive || holders.length >= maxHolders) return wait;
  }
  // The worktree may be on another volume than this folder, so its removal has its own queue.
  const removal = waitQueues.teardown(placement.workspaceId);
  if (facts.beingRemoved) return waitIn(wait.waitingFor, removal);
  return facts.reservedBy || isAhead(facts.head, run) ? wait : undefined;
}

function describe({ runId, agent, issueIdentifier }: Holder): string {
  return `Run ${runId} (${[agent, issueIdentifier].filter(Boolean).join(", ")})`;
}

function cannotShare(placement: Placement, holder: Holder): Failed {
  return misconfigured(
    "shared_realization_unsupported",
    `${describe(holder)} holds ${placement.path}, and this environment cannot share a folder. ` +
      "Change sharedWorkspaceConcurrency from `allow` to `auto` so that runs wait, " +
      "or give the issue an isolated workspace.",
  );
}

function behindStaleHolder(placement: Placement, holder: Holder): Failed {
  return misconfigured(
    "shared_realization_unsupported",
    `${describe(holder)} holds ${placement.path} and has gone silent, and this environment cannot ` +
      `share a folder. Look at it with \`wakelock logs ${holder.runId}\`, and if it is stuck, ` +
      `end it with \`wakelock run cancel ${holder.runId}\`.`,
    true,
  );
}
