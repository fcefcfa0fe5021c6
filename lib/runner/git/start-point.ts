import type { WorkspaceSpec } from "../../model/protocol.js";
import { invalidWorkspace } from "./git.js";
import type { Remote } from "./remote.js";
import type { LocalRepository } from "./repository.js";

export interface Base {
  /** A branch's name, without its remote. Else the tag or commit as it was given. */
  readonly name: string;
  readonly commit: string;
}

/** Where a new worktree starts. Of a base branch, that is the copy that merges move, if any do. */
export async function findBase(
  repository: LocalRepository,
  remote: Remote | undefined,
  spec: WorkspaceSpec,
): Promise<Base> {
  const base = await findNamedBase(repository, remote, spec);
  if (spec.mergesInto === undefined || base.name === spec.parentBranch) return base;
  const commit =
    spec.mergesInto === "local"
      ? await repository.git.resolveCommit(`refs/heads/${base.name}`)
      : await remote?.fetchBranch(base.name);
  return { ...base, commit: commit ?? base.commit };
}

/** The parent's branch, `baseRef`, the remote's default, or HEAD. */
async function findNamedBase(
  { git, checkout }: LocalRepository,
  remote: Remote | undefined,
  { parentBranch, strategy: { baseRef } }: WorkspaceSpec,
): Promise<Base> {
  /** Of a local branch and the remote's, the one that contains the other. */
  async function fetchNewest(
    branch: string,
    ifDiverged: "local" | "remote",
  ): Promise<string | undefined> {
    const pushed = await remote?.fetchBranch(branch);
    const local = await git.resolveCommit(`refs/heads/${branch}`);
    if (!local || !pushed || local === pushed) return local ?? pushed;
    const [preferred, other] = ifDiverged === "local" ? [local, pushed] : [pushed, local];
    return (await git.isAncestor(preferred, other)) ? other : preferred;
  }

  async function resolveBaseRef(ref: string): Promise<Base> {
    const short = ref.replace(/^refs\/(heads|remotes)\//, "");
    if (remote && short.startsWith(`${remote.name}/`)) {
      const branch = short.slice(remote.name.length + 1);
      const name = branch === "HEAD" ? (remote.defaultBranch ?? branch) : branch;
      const commit = await remote.fetchBranch(name);
      if (commit) return { name, commit };
    }
    const commit = (await fetchNewest(short, "remote")) ?? (await git.resolveCommit(ref));
    if (commit) return { name: short, commit };
    // With a colon it would be a refspec, and the fetch would write a ref.
    const fetched = ref.includes(":") ? undefined : await remote?.fetchRef(ref);
    if (fetched?.commit) return { name: short, commit: fetched.commit };
    throw invalidWorkspace(
      `baseRef "${ref}" is not a branch, tag or commit of ${checkout}${describeRemote(remote)}. ` +
        "Correct workspaceStrategy.baseRef." +
        (fetched?.errorOutput ? `\ngit fetch said: ${fetched.errorOutput}` : ""),
    );
  }

  if (parentBranch !== null) {
    const commit = await fetchNewest(parentBranch, "local");
    if (commit) return { name: parentBranch, commit };
    const missing = `The parent's branch ${parentBranch} is neither here nor pushed`;
    git.context.log(`${missing}, so it is not used`);
  }
  if (baseRef !== undefined && baseRef !== "HEAD") return resolveBaseRef(baseRef);
  if (baseRef === undefined && remote?.defaultBranch !== undefined) {
    const commit = await remote.fetchBranch(remote.defaultBranch);
    if (commit) return { name: remote.defaultBranch, commit };
  }
  const commit = await git.resolveCommit("HEAD");
  if (!commit) {
    throw invalidWorkspace(`${checkout} has no commit to start a worktree from. Make one there.`);
  }
  const branch = await git.ask(["symbolic-ref", "--quiet", "HEAD"]);
  return { name: branch?.replace(/^refs\/heads\//, "") ?? commit, commit };
}

function describeRemote(remote: Remote | undefined): string {
  if (!remote) return "";
  if (remote.problem === undefined) return ` or of ${remote.name}`;
  return `, and ${remote.name} could not be reached (${remote.problem})`;
}
