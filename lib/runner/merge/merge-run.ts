/** A merge run: the merge loop, on real git. It never touches the worktree. */
import { setTimeout as sleep } from "node:timers/promises";
import { isConfined } from "../../model/config.js";
import { clipBytes } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import { shortId } from "../../model/phrases.js";
import type { MergeSpec, RunResult, RunSpec } from "../../model/protocol.js";
import { type InspectedBranch, inspectBranch } from "../git/inspection.js";
import { type LocalRepository, openRepository } from "../git/repository.js";
import { resolveTarget } from "../git/target.js";
import { tryLstat } from "../machine/files.js";
import type { Env } from "../machine/programs.js";
import type { Shortages } from "../machine/shortages.js";
import type { RunCalls } from "../ports.js";
import type { RunContext } from "../processes/run-context.js";
import { isForeign, readRecord } from "../workspaces/record.js";
import { tearDownLeftovers } from "../workspaces/teardown.js";
import { findCheckout } from "../workspaces/workspace.js";
import { buildCandidate } from "./candidate.js";
import { LocalTarget } from "./local-target.js";
import { checkGitVersion, refusal, withTrueHistory } from "./merge-git.js";
import { type MergeOutcome, type MergeSteps, runMergeLoop } from "./merge-loop.js";
import { RemoteTarget } from "./remote-target.js";
import { ShortageError, verifyCandidate } from "./scratch-worktree.js";
import type { MergeTarget } from "./target.js";

export interface MergeHost extends RunCalls, Pick<MergeSteps, "withoutStop"> {
  /** The agent's variables, which provisioning and `verify` get. */
  readonly env: Env;
  /** The values of `merge.env`. Only the git that reaches the remote gets them. */
  readonly remoteEnv: Env;
  readonly shortages: Shortages;
}

/** `diff` goes with `change`. */
type MergeReport = Pick<RunResult, "ending" | "merge" | "change"> & { diff?: string };

interface OpenedMerge {
  readonly repository: LocalRepository;
  readonly branch: string;
  /** The target's name. */
  readonly base: string;
}

/** The caller has made the context's scratch directory. After a stop or a fence, this may throw. */
export async function runMerge(
  context: RunContext,
  spec: RunSpec,
  merge: MergeSpec,
  host: MergeHost,
): Promise<MergeReport> {
  const opened = await openMerge(context, spec, merge);
  if ("outcome" in opened) return reportOf(context, opened);
  const { repository, branch, base } = opened;
  const { git } = repository;
  const { verify, workspace } = spec;
  await tearDownLeftovers(context);
  const target = openTarget(opened, spec, merge, host);
  let folder: string | null = null;
  let inspected: InspectedBranch | undefined;

  /** A remote's words tell of its own disk, and not of this machine's. */
  function requireRoom(path: string, output = ""): void {
    const ownWords = output.replace(/^.*\bremote\b.*$/gm, "");
    const shortage = host.shortages.findInWorkspace(path) ?? host.shortages.findInOutput(ownWords);
    if (shortage) throw new ShortageError(shortage);
  }

  const steps: MergeSteps = {
    fetchTarget: () => target.fetch(),
    contains: (tip, commit) => git.isAncestor(commit, tip),
    async readBranchTip() {
      const tip = await git.resolveCommit(`refs/heads/${branch}`);
      if (tip === undefined || tip === (inspected?.change.head ?? merge.head)) return tip;
      // The branch is measured here, since it has no diff from a target that contains it.
      const against = await resolveTarget(repository, workspace, base);
      inspected = await inspectBranch(repository, branch, against);
      return inspected.change.head;
    },
    buildCandidate(oldTarget, head) {
      context.log(`Merging ${shortId(head)} into ${base}, which is at ${shortId(oldTarget)}`);
      return buildCandidate(git, oldTarget, head, merge.message);
    },
    verify: async (commit) =>
      verify
        ? verifyCandidate({ ...host, repository, spec, verify }, commit)
        : { outcome: "not_configured" },
    async record(candidate) {
      const waitedFor = folder;
      folder = await target.findFolder();
      const reply = await host.recordCandidate({ ...candidate, folder }, context.signal);
      if (reply === "busy" && folder !== waitedFor) context.log(`Waiting for runs in ${folder}`);
      return reply;
    },
    async move(candidate) {
      // On a full disk, git would leave the user's files half written.
      if (folder !== null) requireRoom(folder);
      return target.move(candidate, folder);
    },
    withoutStop: host.withoutStop,
    // A stop ends the sleep early, and the loop then asks `isStopped`.
    sleep: (ms) => sleep(ms, undefined, { signal: context.signal }).catch(() => undefined),
    isStopped: () => context.signal.aborted,
  };
  try {
    const outcome = await runMergeLoop(steps, merge);
    if ("message" in outcome) requireRoom(folder ?? repository.checkout, outcome.message);
    const report = reportOf(context, outcome);
    return report.merge ? { ...report, ...inspected } : report;
  } catch (error) {
    if (!(error instanceof ShortageError)) throw error;
    return { ending: { outcome: "shortage", message: error.message, agentStarted: false } };
  }
}

async function openMerge(
  context: RunContext,
  { workspace }: RunSpec,
  merge: MergeSpec,
): Promise<OpenedMerge | MergeOutcome> {
  const stored = await readRecord(context, workspace);
  const record = stored && !isForeign(stored, workspace) ? stored : undefined;
  const { branch, checkout, parentBranch } = workspace;
  if (branch === null || checkout === null) return refusal("The issue has no branch to merge.");
  const { path } = await findCheckout(context, workspace, checkout);
  if (!(await tryLstat(path))) {
    return refusal(`The issue's repository, ${path}, is missing on this runner. Restore it.`);
  }
  const repository = withTrueHistory(await openRepository(context, path));
  const tooOld = await checkGitVersion(repository);
  if (tooOld) return tooOld;
  const base = parentBranch ?? record?.baseRef ?? merge.target;
  if (base) return { repository, branch, base };
  return refusal("The issue has no branch to merge into. Set workspaceStrategy.baseRef to one.");
}

function openTarget(
  { repository, base }: OpenedMerge,
  { workspace, environment }: RunSpec,
  { candidates }: MergeSpec,
  { env, remoteEnv }: MergeHost,
): MergeTarget {
  if (workspace.mergesInto === "remote" && workspace.parentBranch === null) {
    const gitEnv = { ...env, ...repository.git.context.baseEnv, ...remoteEnv };
    return new RemoteTarget(repository, base, workspace.strategy.baseRef, gitEnv);
  }
  return new LocalTarget(repository, {
    branch: base,
    workspace,
    isConfined: isConfined(environment.kind),
    earlier: candidates,
  });
}

function reportOf(context: RunContext, outcome: MergeOutcome): MergeReport {
  const ending = { outcome: "succeeded" } as const;
  switch (outcome.outcome) {
    case "stopped":
      return { ending: outcome };
    case "transient":
      context.log(outcome.message);
      return { ending: outcome };
    case "refused": {
      context.log(outcome.message);
      const message = context.redactor.redact(outcome.message);
      return { ending, merge: refusal(clipBytes(message, limits.errorMessageCharacters)) };
    }
    case "merged":
      context.log(`The target contains ${shortId(outcome.commit)}`);
      return { ending, merge: outcome };
    case "conflict":
      context.log(`These files conflict:\n${outcome.files.join("\n")}`);
      return { ending, merge: outcome };
    default:
      return { ending, merge: outcome };
  }
}
