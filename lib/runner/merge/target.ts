import type { MergeCandidate } from "../../model/change.js";
import type { FetchedTarget, MoveResult } from "./merge-loop.js";

/** The branch that a merge moves: the remote's, or the local one. */
export interface MergeTarget {
  fetch(): Promise<FetchedTarget>;
  /** The real path of the folder whose files a move would change. */
  findFolder(): Promise<string | null>;
  /** `folder` is the one that the control plane has reserved for the run. */
  move(candidate: MergeCandidate, folder: string | null): Promise<MoveResult>;
}
