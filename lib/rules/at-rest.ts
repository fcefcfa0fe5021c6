/** Records as they leave one installation for another: with no lock, timer or token. */
import type { Archived } from "../model/stored/archive.js";
import type { Issue } from "../model/stored/issue.js";
import { withDelivery } from "./delivery.js";

export function atRest(entry: Archived): Archived {
  switch (entry.type) {
    case "issue":
      return { ...entry, record: withoutRuns(entry.record) };
    case "run": {
      const start = entry.record.start && { ...entry.record.start, tokenHash: "" };
      return { ...entry, record: { ...entry.record, start, awaitsRecovery: false, dueAt: null } };
    }
    case "worktree": {
      const state = entry.record.state === "removing" ? "ready" : entry.record.state;
      return { ...entry, record: { ...entry.record, state, dueAt: null } };
    }
    default:
      return entry;
  }
}

/** A review, a merge or a mended conflict that was under way ends with its run. */
function withoutRuns({ dormant: _, ...issue }: Issue): Issue {
  return withDelivery(
    { ...issue, live: null, pending: {}, parked: {} },
    { request: undefined, reviewHead: undefined, conflict: undefined, checksLeft: undefined },
  );
}
