/** Loads the state of a folder, and picks among the copies that several volumes have of one. */
import { isConfined } from "../../model/config.js";
import { lookUp } from "../../model/fields.js";
import type { Placement } from "../../model/stored/run.js";
import { decideFolder, type FolderFacts } from "../../rules/folder-sharing.js";
import { folderIdOf, policyOf } from "../../rules/placement.js";
import { waitQueues } from "../../rules/wait-queues.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import type { RunCandidate } from "./check.js";

/** Joining a wait queue takes up to three of a commit's actions. */
const maxFoldersAwaited = 8;

export function runsConfined({ config, environment }: RunCandidate): boolean {
  const settings = lookUp(config.environments, environment);
  return settings !== undefined && isConfined(settings.kind);
}

export async function loadFolderFacts(
  tx: Transaction,
  candidate: RunCandidate,
  placement: Placement,
): Promise<FolderFacts> {
  const usesWorktree = placement.kind === "worktree" && placement.targetId === undefined;
  const [folder, head, worktree] = await Promise.all([
    tx.peek(kinds.folder, folderIdOf(placement)),
    tx.head(waitQueues.folder(folderIdOf(placement))),
    usesWorktree ? tx.peek(kinds.worktree, placement.workspaceId) : undefined,
  ]);
  return {
    placement,
    policy: placement.exclusive ? "exclusive" : policyOf(candidate.config, candidate.issue),
    confined: runsConfined(candidate),
    holders: folder?.holders ?? [],
    head,
    reservedBy: folder?.reservedBy,
    beingRemoved: worktree?.state === "removing",
  };
}

/**
 * Returns the first of `places` whose folder the run may have. If all are busy, it returns one with
 * `otherFolders`, and the run waits for whichever comes free first.
 */
export async function pickFolder(
  tx: Transaction,
  candidate: RunCandidate,
  places: readonly Placement[],
): Promise<Placement | undefined> {
  const { run } = candidate;
  const [best] = places;
  if (places.length === 1 || best?.kind === "worktree" || best?.kind === "ephemeral") return best;

  const folders = await Promise.all(places.map((each) => tx.peek(kinds.folder, folderIdOf(each))));
  const busy: Placement[] = [];
  for (const [index, place] of places.entries()) {
    // The wait queue of a folder that is plainly taken need not be read.
    const isTaken = place.exclusive && folders[index] !== undefined;
    const objection = isTaken || decideFolder(run, await loadFolderFacts(tx, candidate, place));
    if (!objection) return place;
    if (objection === true || objection.outcome === "wait") busy.push(place);
  }
  // The choice must not change from one check to the next, and must differ between runs.
  busy.sort((a, b) => (a.volume < b.volume ? -1 : 1));
  const from = busy.length > maxFoldersAwaited ? run.requestedAt % busy.length : 0;
  const [first = best, ...others] = [...busy.slice(from), ...busy.slice(0, from)];
  const otherFolders = others.slice(0, maxFoldersAwaited - 1).map(folderIdOf);
  return first && { ...first, otherFolders };
}
