/** P10, P11 and P12, checked in the repository each time that a run moves a target. */

import type { MergeCandidate } from "../../../lib/model/change.js";
import type { RunSpec } from "../../../lib/model/protocol.js";
import type { Machine } from "../world/machine.js";
import type { World } from "../world/world.js";
import type { Findings } from "./findings.js";
import type { Commit } from "./ledger.js";

interface Move {
  readonly spec: RunSpec;
  readonly target: string;
  readonly candidate: MergeCandidate;
  /** Where the target is checked out, with its volume. */
  readonly folder: string | null;
}

interface Request {
  readonly issueId: string;
  /** The commit that the person saw. Without one, they ask for whatever the branch has. */
  readonly head?: string;
  readonly auto?: boolean;
}

export class Merges {
  /** What people have asked for, whether or not the call was granted. */
  readonly requests: Request[] = [];
  /** Is called just before a move, which is the worst moment for a cancel or a crash. */
  onRecorded = (_runId: string, _machine: Machine): void => undefined;
  private readonly moves: Move[] = [];
  private readonly reported = new Set<string | null>();

  constructor(private readonly world: World) {}

  moving(move: Move): void {
    const { stage } = this.world;
    stage.note(
      `${move.target} moves to ${move.candidate.commit.slice(0, 8)}, for ${move.spec.runId}`,
    );
    for (const [rule, message] of this.checkMove(move)) stage.fail(rule, message);
    this.moves.push(move);
  }

  private *checkMove({ spec, target, candidate, folder }: Move): Findings {
    const { repository, ledger, processes } = this.world;
    const { runId, project, issue } = spec;
    const [tip, { head, commit }] = [repository.tip(target)!, candidate];
    const config = ledger.configOf(ledger.get("run", runId)?.claim?.revision);
    if (!repository.contains(commit, tip))
      yield ["P10", `${runId} dropped commits from ${target}.`];
    if (config.projects[project!]?.verify && !repository.passes(commit)) {
      yield ["P10", `${runId} moved ${target} to a commit that fails.`];
    }
    if (repository.contains(tip, head))
      yield ["P11", `${runId} merged what ${target} had already.`];
    if (!this.isAllowed(issue!.id, project!, head)) {
      yield ["P12", `${runId} merged ${head.slice(0, 8)}, which nobody approved or requested.`];
    }
    if (folder && processes.findIn(folder)) yield ["P2", `${runId} changed ${folder} under a run.`];
  }

  /** A request outlives a change of config, so any config so far may have allowed it. */
  private isAllowed(issueId: string, project: string, head: string): boolean {
    const { ledger } = this.world;
    const requests = this.requests.filter((request) => request.issueId === issueId);
    if (requests.some((request) => (request.head ?? head) === head)) return true;
    const isApproved = ledger
      .all("comment")
      .some(
        ({ issueId: id, review }) =>
          id === issueId && review?.verdict === "approve" && review.head === head,
      );
    return ledger.all("revision").some(({ config }) => {
      const { review, merge } = config.projects[project] ?? {};
      const isWanted = requests.some(({ auto }) => auto) || merge?.when === "verified";
      return isApproved ? isWanted || merge?.when === "approved" : isWanted && !review;
    });
  }

  /** An issue says that it was merged only if it was. */
  *checkCommit(commit: Commit): Findings {
    for (const [{ identifier, delivery }, before] of commit.puts("issue")) {
      const { merged } = delivery ?? {};
      if (!merged?.commit || merged.commit === before?.delivery?.merged?.commit) continue;
      this.reported.add(merged.commit);
      const isOwn = this.moves.some(({ candidate }) => candidate.commit === merged.commit);
      if (
        !this.world.repository.contains(merged.commit, merged.head) ||
        (merged.verified && !isOwn)
      ) {
        yield ["P11", `${identifier} tells of a merge that did not happen.`];
      }
    }
  }

  /** Once all work has ended, each merge has been reported, and no stage is left without a run. */
  *checkAtRest(): Findings {
    for (const { spec, candidate } of this.moves) {
      if (this.reported.has(candidate.commit)) continue;
      yield ["P11", `${spec.runId} merged ${spec.issue?.identifier}, which does not say so.`];
    }
    for (const { identifier, delivery = {} } of this.world.ledger.all("issue")) {
      const stage = (["request", "reviewHead", "checksLeft"] as const).find((key) => delivery[key]);
      if (stage) yield ["P7", `${identifier} has a ${stage}, and no run for it.`];
    }
  }
}
