/** Checks P4 in the table: a run writes only under its lease, and keeps it while it renews. */
import type { World } from "../world/world.js";
import type { Findings } from "./findings.js";
import type { Commit } from "./ledger.js";

/** An update records no author, so simulated agents sign the titles that they set. */
export const signature = "Edited by ";

export function* checkLeases({ processes }: World, commit: Commit): Findings {
  for (const runId of writersOf(commit)) {
    const run = commit.was("run", runId);
    const hasLease = commit.was("lease", run?.start?.leaseId)?.revoked === false;
    if (run?.status !== "running" || run.stop !== null || !hasLease) {
      yield ["P4", `${runId} wrote to an issue after its token had died.`];
    }
  }

  for (const [lease, before] of commit.puts("lease")) {
    if (before?.revoked && !lease.revoked) yield ["P4", `${lease.id} came back.`];
    const survivor = lease.revoked && processes.find(({ leaseId }) => leaseId === lease.id);
    if (survivor) yield ["P4", `${lease.id} was revoked while it had a process.`];
  }

  for (const [run, before] of commit.puts("run")) {
    const isRevoked = commit.was("lease", (before?.start ?? run.start)?.leaseId)?.revoked;
    if (run.status === before?.status) {
      if (run.start?.leaseId !== before.start?.leaseId) yield ["P4", `${run.id} changed leases.`];
    } else if (run.status === "running") {
      if (isRevoked !== false) yield ["P4", `${run.id} started under a revoked lease.`];
    } else if (before?.status === "running") {
      if (processes.find(({ spec }) => "runId" in spec && spec.runId === run.id)) {
        yield ["P4", `${run.id} became ${run.status} and freed its locks while its process ran.`];
      }
      if (isRevoked && run.status !== "lost" && (run.stop === null || run.status === "succeeded")) {
        yield ["P4", `${run.id} became ${run.status} on a report under a revoked lease.`];
      }
    }
  }
}

function writersOf(commit: Commit): string[] {
  const commenters = commit.puts("comment").map(([{ author }]) => author.runId);
  const editors = commit.puts("issue").map(([{ title, author }, before]) => {
    if (!before) return author.runId;
    const isSigned = title !== before.title && title.startsWith(signature);
    return isSigned ? title.slice(signature.length) : null;
  });
  return [...commenters, ...editors].filter((runId) => runId !== null);
}
