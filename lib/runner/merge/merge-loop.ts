/** The algorithm of a merge run. It has no I/O of its own, so the simulator runs it too. */
import { type MergeCandidate, type MergeResult, mergeTries } from "../../model/change.js";
import { secondMs } from "../../model/duration.js";
import type { CandidateReply, MergeSpec } from "../../model/protocol.js";

type ResultOf<Outcome> = Extract<MergeResult, { outcome: Outcome }>;

/** Only a person can change the cause. */
export type MergeRefusal = ResultOf<"refused">;

/** The cause may pass, so the control plane tries the merge again. */
export interface TransientFailure {
  readonly outcome: "transient";
  readonly message: string;
}

export type FetchedTarget =
  { readonly outcome: "found"; readonly commit: string } | MergeRefusal | TransientFailure;

export type BuiltCandidate =
  | { readonly outcome: "built"; readonly commit: string }
  | { readonly outcome: "conflict"; readonly files: string[] }
  | MergeRefusal;

export type CandidateVerification =
  | { readonly outcome: "passed" | "not_configured" }
  | { readonly outcome: "failed"; readonly output: string }
  | TransientFailure;

/**
 * - `busy`: the target's folder is in use, and nothing was tried.
 * - `refused`: the target was certainly not moved. A lost compare-and-swap may be reported so.
 * - `transient`: the move may have landed, or may land yet.
 */
export type MoveResult = { readonly outcome: "moved" | "busy" } | MergeRefusal | TransientFailure;

/** What the loop needs of git and the control plane. A step may throw after a stop or a fence. */
export interface MergeSteps {
  /** Reads the target's tip from where merges move it, and never from a stale copy. */
  fetchTarget(): Promise<FetchedTarget>;
  /** Whether `commit` is `tip` or an ancestor of it. False for a commit that is not here. */
  contains(tip: string, commit: string): Promise<boolean>;
  /** The tip of the branch. Undefined if the branch is gone. */
  readBranchTip(): Promise<string | undefined>;
  buildCandidate(oldTarget: string, head: string): Promise<BuiltCandidate>;
  verify(commit: string): Promise<CandidateVerification>;
  record(candidate: MergeCandidate): Promise<CandidateReply["outcome"]>;
  /** Moves the target to the candidate, only if it is at `oldTarget`. */
  move(candidate: MergeCandidate): Promise<MoveResult>;
  /** A stop does not interrupt the steps that `work` calls. A fence does. */
  withoutStop<T>(work: () => Promise<T>): Promise<T>;
  sleep(ms: number): Promise<void>;
  isStopped(): boolean;
}

/** `stopped` also stands for a candidate that the control plane refused to record. */
export type MergeOutcome = MergeResult | TransientFailure | { readonly outcome: "stopped" };

type TryOutcome = MergeOutcome | { readonly outcome: "target_moved" };

const busyPauseMs = secondMs;

export async function runMergeLoop(
  steps: MergeSteps,
  spec: Pick<MergeSpec, "head" | "checkOnly" | "candidates">,
): Promise<MergeOutcome> {
  const candidates = [...spec.candidates];
  let head = spec.head ?? undefined;
  for (let tries = 0; tries < mergeTries; tries++) {
    if (steps.isStopped()) return { outcome: "stopped" };
    const target = await steps.fetchTarget();
    if (target.outcome !== "found") return target;
    const landed = await findLanded(steps, target.commit, candidates);
    if (landed) return landed;
    if (spec.checkOnly) return { outcome: "not_merged", targetCommit: target.commit };

    head ??= await steps.readBranchTip();
    if (head === undefined) {
      const message = "The issue's branch is gone. Restore it, or close the issue.";
      return { outcome: "refused", message };
    }
    if (await steps.contains(target.commit, head)) {
      return { outcome: "merged", head, commit: target.commit };
    }
    const prepared = await prepareCandidate(steps, target.commit, head);
    if (prepared.outcome !== "ready") return prepared;
    candidates.push(prepared.candidate);
    const result = await recordAndMove(steps, prepared.candidate, candidates);
    if (result.outcome !== "target_moved") return result;
  }
  const message = `Something else moved the target during each of ${mergeTries} tries to merge.`;
  return { outcome: "transient", message };
}

/** The latest of the candidates that the target contains. */
async function findLanded(
  steps: MergeSteps,
  tip: string,
  candidates: readonly MergeCandidate[],
): Promise<ResultOf<"merged"> | undefined> {
  for (const { head, commit } of candidates.toReversed()) {
    if (await steps.contains(tip, commit)) return { outcome: "merged", head, commit };
  }
  return undefined;
}

async function prepareCandidate(
  steps: MergeSteps,
  oldTarget: string,
  head: string,
): Promise<{ outcome: "ready"; candidate: MergeCandidate } | MergeResult | TransientFailure> {
  const headMoved = { outcome: "head_moved", targetCommit: oldTarget } as const;
  const readTip = async (): Promise<string> => (await steps.readBranchTip()) ?? head;
  /** A commit that was amended or reset away is not merged, even though it was asked for. */
  async function isDropped(): Promise<boolean> {
    const tip = await readTip();
    return tip !== head && !(await steps.contains(tip, head));
  }
  /** The agent is not asked to mend a commit that its branch has left behind. */
  const unlessHeadMoved = async (failure: MergeResult): Promise<MergeResult> =>
    (await readTip()) === head ? failure : headMoved;

  if (await isDropped()) return headMoved;
  const built = await steps.buildCandidate(oldTarget, head);
  if (built.outcome === "refused") return built;
  if (built.outcome === "conflict") return unlessHeadMoved({ ...built, targetCommit: oldTarget });
  const verification = await steps.verify(built.commit);
  if (verification.outcome === "transient") return verification;
  if (verification.outcome === "failed") {
    const { output } = verification;
    return unlessHeadMoved({ outcome: "verification_failed", targetCommit: oldTarget, output });
  }
  if (await isDropped()) return headMoved;
  const verified = verification.outcome === "passed";
  return { outcome: "ready", candidate: { head, oldTarget, commit: built.commit, verified } };
}

async function recordAndMove(
  steps: MergeSteps,
  candidate: MergeCandidate,
  candidates: readonly MergeCandidate[],
): Promise<TryOutcome> {
  while (!steps.isStopped()) {
    const reply = await steps.record(candidate);
    if (reply === "refused") break;
    if (reply === "recorded") {
      const result = await steps.withoutStop(() => moveAndConfirm(steps, candidate, candidates));
      if (result.outcome !== "busy") return result;
    }
    await steps.sleep(busyPauseMs);
  }
  return { outcome: "stopped" };
}

/** After a move that failed, the target itself says whether it landed or lost to another. */
async function moveAndConfirm(
  steps: MergeSteps,
  candidate: MergeCandidate,
  candidates: readonly MergeCandidate[],
): Promise<TryOutcome | { outcome: "busy" }> {
  const { head, commit, oldTarget } = candidate;
  const move = await steps.move(candidate);
  if (move.outcome !== "refused" && move.outcome !== "transient") {
    return move.outcome === "moved" ? { outcome: "merged", head, commit } : { outcome: "busy" };
  }
  const target = await steps.fetchTarget();
  if (target.outcome !== "found") return target.outcome === "transient" ? target : move;
  if (target.commit === oldTarget) return move;
  return (await findLanded(steps, target.commit, candidates)) ?? { outcome: "target_moved" };
}
