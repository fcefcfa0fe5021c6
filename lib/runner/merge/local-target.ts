/** A target that is a branch of the runner's own repository. */
import type { MergeCandidate } from "../../model/change.js";
import type { WorkspaceSpec } from "../../model/protocol.js";
import { realPathOf } from "../../system/real-path.js";
import { errorOutputOf } from "../git/git.js";
import { findBranchFolder, findWorktree, type LocalRepository } from "../git/repository.js";
import { clearStaleRefLock } from "../git/stale-locks.js";
import { tryLstat } from "../machine/files.js";
import { readRecord } from "../workspaces/record.js";
import { fastForward } from "./fast-forward.js";
import { refusal } from "./merge-git.js";
import type { FetchedTarget, MoveResult } from "./merge-loop.js";
import type { MergeTarget } from "./target.js";

interface LocalTargetOptions {
  readonly branch: string;
  /** The worktree. */
  readonly workspace: WorkspaceSpec;
  readonly isConfined: boolean;
  /** The candidates of earlier runs, whose moves may have been killed half-way. */
  readonly earlier: readonly MergeCandidate[];
}

export class LocalTarget implements MergeTarget {
  private readonly ref: string;

  constructor(
    private readonly repository: LocalRepository,
    private readonly options: LocalTargetOptions,
  ) {
    this.ref = `refs/heads/${options.branch}`;
  }

  async fetch(): Promise<FetchedTarget> {
    const { git, checkout } = this.repository;
    const commit = await git.resolveCommit(this.ref);
    if (commit) return { outcome: "found", commit };
    return refusal(
      `${checkout} has no branch ${this.options.branch} to merge into. ` +
        "Create it, or set workspaceStrategy.baseRef to a branch.",
    );
  }

  async findFolder(): Promise<string | null> {
    const { git, checkout, commonDirectory } = this.repository;
    const listed = await findBranchFolder(git, this.options.branch);
    if (listed === undefined) return null;
    // Git lists a checkout whose git directory is elsewhere, such as a submodule, by that directory.
    return realPathOf(realPathOf(listed) === commonDirectory ? checkout : listed);
  }

  async move(candidate: MergeCandidate, folder: string | null): Promise<MoveResult> {
    if ((await this.findFolder()) !== folder) return { outcome: "busy" };
    if (folder === null) return this.moveRef(candidate);
    if (folder === realPathOf(this.options.workspace.path)) {
      return refusal(
        `${this.options.branch} is checked out in the issue's own worktree, ${folder}. ` +
          "Switch that back to the issue's branch.",
      );
    }
    let result: MoveResult = { outcome: "busy" };
    await this.repository.git.context.ifFolderIsFree(folder, async () => {
      result = await this.moveCheckedOut(candidate, folder);
    });
    return result;
  }

  /** `git fetch` refuses a branch that is being rebased. An abort would undo an `update-ref`. */
  private moveRef({ oldTarget, commit }: MergeCandidate): Promise<MoveResult> {
    const { branch } = this.options;
    // Protocol 2 lets a fetch name a commit that no ref points to.
    const git = this.repository.git.with({}, ["protocol.version=2", "protocol.file.allow=always"]);
    const options = ["--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head"];
    return this.repository.exclusively(async () => {
      await clearStaleRefLock(this.repository, this.ref);
      // A fast-forward alone would restore commits that someone has removed from the branch.
      if ((await git.resolveCommit(this.ref)) !== oldTarget) return refusal(`${branch} has moved.`);
      const result = await git.attempt(["fetch", ...options, ".", `${commit}:${this.ref}`]);
      if (await git.isAncestor(commit, this.ref)) return { outcome: "moved" };
      return refusal(
        `git would not move ${branch}: ${errorOutputOf(result)}\n` +
          "If that branch is being rebased or bisected, finish that, and merge again.",
      );
    });
  }

  private async moveCheckedOut(candidate: MergeCandidate, folder: string): Promise<MoveResult> {
    const { repository } = this;
    const { commonDirectory, git } = repository;
    const { branch, workspace, earlier } = this.options;
    if (!(await tryLstat(folder))) {
      return refusal(
        `${branch} is checked out in ${folder}, which is missing. ` +
          "Restore that folder, or run `git worktree prune`.",
      );
    }
    const main = { workTree: folder, gitDirectory: commonDirectory, commonDirectory };
    const record = await readRecord(git.context, { ...workspace, path: folder });
    return fastForward(git, {
      data: (await findWorktree(repository, folder)) ?? main,
      branch,
      candidate,
      isConfined: this.options.isConfined || Boolean(record?.confinedBy),
      mayBeHalfDone: earlier.some(({ oldTarget }) => oldTarget === candidate.oldTarget),
    });
  }
}
