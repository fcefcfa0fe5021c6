/** Checks P1, P2, P3 and P6 in the table. `Processes` checks the first two among processes. */

import type { Config } from "../../../lib/model/config.js";
import { isMerge } from "../../../lib/model/run.js";
import type { Run } from "../../../lib/model/stored/run.js";
import { realPathOf } from "../world/machine.js";
import type { World } from "../world/world.js";
import type { Findings } from "./findings.js";
import type { Commit, Ledger } from "./ledger.js";

const moves: Record<string, string[]> = {
  new: ["queued"],
  queued: ["deferred", "claimed", "cancelled", "failed"],
  deferred: ["claimed", "cancelled", "failed"],
  claimed: ["running", "deferred", "cancelled"],
  running: ["deferred", "succeeded", "failed", "timed_out", "cancelled", "lost", "parked"],
};

export function folderOf({ place }: Run): string {
  if (place?.targetId !== undefined) return `target:${place.targetId}`;
  return `${place?.volume}:${realPathOf(place?.path ?? "")}`;
}

export function shareFolder(first: Run, second: Run): boolean {
  return Boolean(first.place && second.place) && folderOf(first) === folderOf(second);
}

export function* checkLocks({ ledger, skewMs }: World, commit: Commit): Findings {
  for (const run of commit.became("claimed")) yield* checkClaim(ledger, run, skewMs);

  for (const [run, before] of commit.puts("run")) {
    const from = before?.status ?? "new";
    const isFinal = !(from in moves);
    const isRewritten = isFinal && run.finishedAt !== before?.finishedAt;
    if (isRewritten || (run.status !== from && !moves[from]?.includes(run.status))) {
      yield ["P6", `${run.id} went from ${from} to ${run.status}.`];
    }
  }
  if (["run", "issue", "folder", "slot"].some((kind) => commit.changes.has(kind))) {
    yield* checkHoldings(ledger, commit);
  }
}

function* checkClaim(ledger: Ledger, run: Run, skewMs: number): Findings {
  const others = ledger.liveWhere(({ id }) => id !== run.id);
  for (const other of others) {
    if (run.issueId !== null && other.issueId === run.issueId) {
      yield ["P1", `${run.id} and ${other.id} are both live on ${run.issueIdentifier}.`];
    }
    if (shareFolder(other, run) && (run.place?.exclusive || other.place?.exclusive)) {
      yield ["P2", `${run.id} and ${other.id} both hold ${folderOf(run)}, and one exclusively.`];
    }
  }
  if (run.place?.exclusive === false && mustBeAlone(ledger, run)) {
    yield ["P2", `${run.id} holds ${folderOf(run)} shared, against its policy.`];
  }
  if (!isMerge(run) && ledger.get("worktree", run.place?.workspaceId)?.state === "removing") {
    yield ["P2", `${run.id} was claimed while ${folderOf(run)} was being removed.`];
  }

  for (const field of ["agent", "environment"] as const) {
    if (field === "agent" && isMerge(run)) continue;
    const limitIn = (config: Config) => config[`${field}s`][run[field] ?? ""]?.maxConcurrentRuns;
    const peers = [run, ...others.filter((other) => other[field] === run[field])];
    // A claim that was under way beside this one may have been admitted under another limit.
    const concurrent = peers.filter(
      ({ id }) => ledger.claimedAt.get(id)! >= run.claim!.at - skewMs,
    );
    const limits = concurrent.map(({ claim }) => limitIn(ledger.configOf(claim?.revision)) ?? 0);
    if (peers.length > Math.max(...limits)) {
      yield ["P3", `With ${run.id}, ${field} ${run[field]} has ${peers.length} live runs.`];
    }
  }
}

function mustBeAlone(ledger: Ledger, { issueId, project, place, claim }: Run): boolean {
  const policy = ledger.configOf(claim?.revision).projects[project ?? ""]?.executionWorkspacePolicy;
  const own = ledger.get("issue", issueId)?.settings?.sharedWorkspaceConcurrency;
  return place?.kind === "worktree" || (own ?? policy?.sharedWorkspaceConcurrency) === "exclusive";
}

/** The locks in the table are exactly those of the live runs. */
function* checkHoldings(ledger: Ledger, commit: Commit): Findings {
  const held = new Map<string, string[]>();
  const hold = (runId: string, lock: string) => held.set(runId, [...(held.get(runId) ?? []), lock]);
  for (const { id, runId } of ledger.all("slot")) hold(runId, id.slice(0, id.lastIndexOf("/")));
  for (const { id, holders, reservedBy } of ledger.all("folder")) {
    if (reservedBy) hold(reservedBy, `reserved:${id}`);
    for (const { runId } of holders) hold(runId, `folder:${id}`);
  }
  const runs = [...ledger.live.values(), ...commit.puts("run").map(([run]) => run)];
  const issueIds = [...runs.map((run) => run.issueId), ...commit.puts("issue").map(([i]) => i.id)];
  for (const id of new Set(issueIds)) {
    const runId = ledger.get("issue", id)?.live?.runId;
    if (runId) hold(runId, `issue:${id}`);
  }

  for (const runId of new Set([...held.keys(), ...ledger.live.keys()])) {
    const run = ledger.live.get(runId);
    const [has, needs] = [held.get(runId) ?? [], run ? locksOf(run) : []];
    if (has.length !== needs.length || !needs.every((lock) => has.includes(lock))) {
      yield ["P6", `${runId} holds [${has}], and should hold [${needs}].`];
    }
  }
}

function locksOf(run: Run): string[] {
  return [
    !isMerge(run) && `agent:${run.agent}`,
    `environment:${run.environment}`,
    `folder:${folderOf(run)}`,
    run.issueId && `issue:${run.issueId}`,
    run.claim?.reservedFolder && `reserved:${run.claim.reservedFolder}`,
  ].filter((lock) => typeof lock === "string");
}
