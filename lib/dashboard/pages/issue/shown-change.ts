/** Loads the change that is on show. It stays at one commit, whatever the branch does. */
import type { Client } from "../../../client/client.js";
import { ApiError } from "../../../client/transport.js";
import type { ChangeDetailView } from "../../../model/change.js";
import type { IssueView } from "../../../model/issue.js";
import { type FileDiff, parseDiff } from "../../diff.js";

export interface ShownChange {
  readonly change: ChangeDetailView;
  readonly files: FileDiff[];
  /** Why there is no diff, if there is none. */
  readonly missing?: string;
  /** The issue as it was when `change` was read. */
  readonly readAt: string;
}

export async function loadShownChange(
  client: Client,
  issue: IssueView,
  shown: ShownChange | undefined,
): Promise<ShownChange> {
  const readAt = JSON.stringify([issue.updatedAt, issue.change]);
  // Its place in the merge queue is the one thing that changes while the issue does not.
  if (shown?.readAt === readAt && issue.stage !== "merge") return shown;
  const change = await client.getChange(issue.id);
  if (shown) return { ...shown, readAt, ...(change.head === shown.change.head && { change }) };
  try {
    const patch = await client.readDiff(issue.id, { head: change.head });
    return { change, readAt, files: parseDiff(patch, change.diffIsCut) };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.code === "head_moved") return loadShownChange(client, issue, undefined);
    if (error.code !== "diff_not_found") throw error;
    return { change, readAt, files: [], missing: error.message };
  }
}

export function isSuperseded(
  { head, measuredAt }: ChangeDetailView,
  { change }: IssueView,
): boolean {
  return change !== null && change.head !== head && change.measuredAt > measuredAt;
}
