/** A git repository, with just enough content for commits to conflict and to fail their tests. */
import type { Inspection } from "../../../lib/model/change.js";
import type { WorkspaceSpec } from "../../../lib/model/protocol.js";

/** `broken` fails alone, and `left` and `right` fail only together. */
export type Flaw = "broken" | "left" | "right";

interface Edit {
  /** Two edits of one file conflict, unless one was made on top of the other. */
  readonly file?: string;
  readonly flaw?: Flaw;
  /** It mends every flaw that it was made on top of. */
  readonly mends?: boolean;
}

interface GitCommit extends Edit {
  /** Its own id, and those of all its ancestors. */
  readonly history: ReadonlySet<string>;
}

export const mainBranch = "main";

export class Repository {
  private readonly commits = new Map<string, GitCommit>();
  private readonly branches = new Map<string, string>();
  /** The folder that has each branch checked out. */
  readonly checkouts = new Map<string, string>();

  constructor() {
    this.branches.set(mainBranch, this.newCommit([]));
  }

  newCommit(parents: string[], edit: Edit = {}): string {
    const id =
      (this.commits.size + 1).toString(16).padEnd(8, "f").padEnd(32, "0") +
      String(this.commits.size).padStart(8, "0");
    const history = new Set([id, ...parents.flatMap((parent) => [...this.historyOf(parent)])]);
    this.commits.set(id, { ...edit, history });
    return id;
  }

  tip(branch: string): string | undefined {
    return this.branches.get(branch);
  }

  setTip(branch: string, id: string): void {
    this.branches.set(branch, id);
  }

  /** Commits on a branch. With `merging`, it is a merge commit that resolves every conflict. */
  commitOn(branch: string, edit: Edit, merging?: string): void {
    const parents = [this.tip(branch), merging].filter((id) => id !== undefined);
    this.setTip(branch, this.newCommit(parents, edit));
  }

  contains(tip: string, id: string): boolean {
    return this.historyOf(tip).has(id);
  }

  conflicts(first: string, second: string): string[] {
    const filesOf = (tip: string, other: string) =>
      this.ahead(tip, other).flatMap((id) => this.commits.get(id)?.file ?? []);
    return filesOf(first, second).filter((file) => filesOf(second, first).includes(file));
  }

  passes(tip: string): boolean {
    const history = [...this.historyOf(tip)].map((id) => ({ id, ...this.commits.get(id)! }));
    const mends = history.filter(({ mends }) => mends);
    const flaws = history
      .filter(({ id }) => !mends.some((mend) => mend.history.has(id)))
      .map(({ flaw }) => flaw);
    return !flaws.includes("broken") && !(flaws.includes("left") && flaws.includes("right"));
  }

  /** Makes the worktree's branch, unless it exists. */
  open(workspace: WorkspaceSpec): void {
    const branch = workspace.branch!;
    this.setTip(branch, this.tip(branch) ?? this.tip(this.targetOf(workspace))!);
    this.checkouts.set(branch, workspace.path);
  }

  targetOf({ parentBranch }: WorkspaceSpec): string {
    return parentBranch !== null && this.tip(parentBranch) ? parentBranch : mainBranch;
  }

  inspect(workspace: WorkspaceSpec): Inspection {
    const [branch, target] = [workspace.branch!, this.targetOf(workspace)];
    const [head, targetCommit] = [this.tip(branch)!, this.tip(target)!];
    return {
      ...{ branch, currentBranch: branch, state: "on_branch", target, head, targetCommit },
      ahead: this.ahead(head, targetCommit).length,
      behind: this.ahead(targetCommit, head).length,
      ...{ filesChanged: 0, insertions: 0, deletions: 0, uncommitted: 0 },
      ...{ repositoryId: "repository", remoteId: "remote", diffBytes: 0, diffIsCut: false },
      ...{ files: [], commits: [], uncommittedFiles: [] },
    };
  }

  private ahead(tip: string, other: string): string[] {
    return [...this.historyOf(tip)].filter((id) => !this.contains(other, id));
  }

  private historyOf(id: string): ReadonlySet<string> {
    return this.commits.get(id)?.history ?? new Set();
  }
}
