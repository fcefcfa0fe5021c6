/** A target that is moved by a push. The user's checkout and local branches are not touched. */
import { join } from "node:path";
import type { MergeCandidate } from "../../model/change.js";
import { errorOutputOf, type GitCli, linesOf } from "../git/git.js";
import { openRemote } from "../git/remote.js";
import type { LocalRepository } from "../git/repository.js";
import { clearStaleRefLock } from "../git/stale-locks.js";
import { listEntries } from "../machine/files.js";
import type { Env } from "../machine/programs.js";
import type { ExecResult } from "../processes/run-context.js";
import { RunFailure } from "../processes/run-failure.js";
import { refusal } from "./merge-git.js";
import type { FetchedTarget, MergeRefusal, MoveResult } from "./merge-loop.js";
import type { MergeTarget } from "./target.js";

/** The words in which git, ssh and the common hosts deny access. Any other failure may pass. */
const denial =
  /denied|not (allowed|authorized)|forbidden|authentication failed|could not read (username|password)|read.only|error: 40[13]|repository not found/i;

export class RemoteTarget implements MergeTarget {
  private readonly git: GitCli;
  /** Set by `fetch`, which comes before every move. */
  private remoteName = "";

  /** `baseRef` chooses the remote, and `env` has the credentials for it. */
  constructor(
    private readonly repository: LocalRepository,
    private readonly branch: string,
    private readonly baseRef: string | undefined,
    private readonly env: Env,
  ) {
    this.git = repository.git.with(env);
  }

  async fetch(): Promise<FetchedTarget> {
    const { repository, branch } = this;
    const remote = await openRemote(repository, this.baseRef, this.env);
    if (!remote) {
      return refusal(`merge.push is set, and ${repository.checkout} has no remote. Add one.`);
    }
    if (remote.problem !== undefined) {
      const message = `Could not reach ${remote.name}: ${remote.problem}`;
      return denial.test(remote.problem)
        ? refusal(`${message}\nIf it needs a credential, set merge.env.`)
        : { outcome: "transient", message };
    }
    this.remoteName = remote.name;
    // Agents merge this ref to mend a conflict, so a killed fetch must not leave it behind for good.
    await clearStaleRefLock(repository, `refs/remotes/${remote.name}/${branch}`);
    try {
      const commit = await remote.fetchBranch(branch);
      if (commit) return { outcome: "found", commit };
    } catch (error) {
      if (!(error instanceof RunFailure)) throw error;
      return { outcome: "transient", message: error.message };
    }
    return refusal(
      `${remote.name} has no branch ${branch} to merge into. ` +
        "Push that branch, or set workspaceStrategy.baseRef to one that it has.",
    );
  }

  async findFolder(): Promise<null> {
    return null;
  }

  async move({ oldTarget, commit }: MergeCandidate): Promise<MoveResult> {
    const { git, remoteName, branch } = this;
    // With a lease, git pushes any commit, whether or not that moves the branch forward.
    if (!(await git.isAncestor(oldTarget, commit))) {
      return refusal(`${commit} does not descend from ${branch}, so it was not pushed.`);
    }
    const ref = `refs/heads/${branch}`;
    const push = ["push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no"];
    // Without a lease, a push would restore commits that someone has removed from the branch.
    const update = [`--force-with-lease=${ref}:${oldTarget}`, "--", remoteName, `${commit}:${ref}`];

    // A push that is denied access fails as one that is cut off does. A dry run cannot have landed.
    const trial = await git.attempt([...push, "--dry-run", ...update]);
    if (trial.exitCode !== 0) return this.failureBeforePush(trial);
    const upload = await this.pushLfsObjects(commit);
    if (upload && upload.exitCode !== 0) return this.failureBeforePush(upload);

    const result = await git.attempt([...push, ...update]);
    if (result.exitCode === 0) {
      await this.updateTrackingRef(commit);
      return { outcome: "moved" };
    }
    if (/^!\t.*\t\[(remote )?rejected\]/m.test(result.stdout)) return this.refusedBy(result);
    const message = `The push to ${remoteName} was cut short: ${errorOutputOf(result)}`;
    return { outcome: "transient", message };
  }

  /** Git LFS uploads its files from the pre-push hook, which the runner's git does not run. */
  private async pushLfsObjects(commit: string): Promise<ExecResult | undefined> {
    const objects = await listEntries(join(this.repository.commonDirectory, "lfs/objects"));
    if (objects.length === 0) return undefined;
    return this.git.attempt(["lfs", "push", this.remoteName, commit]);
  }

  /** A push updates this ref only if the remote's fetch refspec covers the branch. */
  private updateTrackingRef(commit: string): Promise<void> {
    const { git, repository } = this;
    const ref = `refs/remotes/${this.remoteName}/${this.branch}`;
    return repository.exclusively(async () => {
      if (await git.isAncestor(commit, ref)) return;
      const result = await git.attempt(["update-ref", "--no-deref", ref, commit]);
      if (result.exitCode === 0) return;
      git.context.log(`Could not update ${ref}: ${errorOutputOf(result)}`);
    });
  }

  private failureBeforePush(result: ExecResult): MoveResult {
    if (/^!\t/m.test(result.stdout) || denial.test(result.stderr)) return this.refusedBy(result);
    const message = `Could not push to ${this.remoteName}: ${errorOutputOf(result)}`;
    return { outcome: "transient", message };
  }

  private refusedBy(result: ExecResult): MergeRefusal {
    const reasons = linesOf(result.stdout).filter((line) => line.startsWith("!\t"));
    const lines = [result.stderr.trim(), ...reasons.map((line) => line.split("\t").at(-1))];
    // Redacted before it is shortened, since half a secret cannot be recognised.
    const stderr = this.git.context.redactor.redact(lines.join("\n"));
    return refusal(
      `${this.remoteName} refused the push to ${this.branch}: ` +
        `${errorOutputOf({ ...result, stderr })}\n` +
        "If the branch is protected, use `wakelock pull-request`. " +
        "If the push needs a credential, set merge.env.",
    );
  }
}
