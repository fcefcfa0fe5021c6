import type { WorkspaceSpec } from "../../model/protocol.js";
import { checkIsAncestor, invalidWorkspace, resolveCommit } from "./git.js";
import type { Remote } from "./remote.js";
import type { LocalRepository } from "./repository.js";

export interface Base {
  /** A branch's name, without its remote. Else the tag or commit as it was given. */
  readonly name: string;
  readonly commit: string;
}

/** What a new worktree starts from: its parent's branch, `baseRef`, the remote's default, HEAD. */
export async function findBase(
  repository: LocalRepository,
  remote: Remote | undefined,
  { parentBranch, strategy }: WorkspaceSpec,
): Promise<Base> {
  if (parentBranch !== null) {
    const commit = await fetchNewest(repository, remote, parentBranch, "local");
    if (commit) return { name: parentBranch, commit };
    const missing = `The parent's branch ${parentBranch} is neither here nor pushed`;
    repository.context.log(`${missing}, so it is not used`);
  }
  if (strategy.baseRef !== undefined) return resolveBaseRef(repository, remote, strategy.baseRef);
  if (remote?.defaultBranch !== undefined) {
    const commit = await remote.fetchBranch(remote.defaultBranch);
    if (commit) return { name: remote.defaultBranch, commit };
  }
  return readHead(repository);
}

async function readHead({ git, checkout }: LocalRepository): Promise<Base> {
  const commit = await resolveCommit(git, "HEAD");
  if (!commit) {
    throw invalidWorkspace(`${checkout} has no commit to start a worktree from. Make one there.`);
  }
  const branch = await git.ask(["symbolic-ref", "--quiet", "HEAD"]);
  return { name: branch?.replace(/^refs\/heads\//, "") ?? commit, commit };
}

async function resolveBaseRef(
  repository: LocalRepository,
  remote: Remote | undefined,
  baseRef: string,
): Promise<Base> {
  if (baseRef === "HEAD") return readHead(repository);
  const short = baseRef.replace(/^refs\/(heads|remotes)\//, "");
  if (remote && short.startsWith(`${remote.name}/`)) {
    const branch = short.slice(remote.name.length + 1);
    const name = branch === "HEAD" ? (remote.defaultBranch ?? branch) : branch;
    const commit = await remote.fetchBranch(name);
    if (commit) return { name, commit };
  }
  const commit =
    (await fetchNewest(repository, remote, short, "remote")) ??
    (await resolveCommit(repository.git, baseRef));
  if (commit) return { name: short, commit };
  // With a colon it would be a refspec, and the fetch would write a ref.
  const fetched = baseRef.includes(":") ? undefined : await remote?.fetchRef(baseRef);
  if (fetched?.commit) return { name: short, commit: fetched.commit };
  throw invalidWorkspace(
    `baseRef "${baseRef}" is not a branch, tag or commit of ${repository.checkout}` +
      `${describeRemote(remote)}. Correct workspaceStrategy.baseRef.` +
      (fetched?.complaint ? `\ngit fetch said: ${fetched.complaint}` : ""),
  );
}

function describeRemote(remote: Remote | undefined): string {
  if (!remote) return "";
  if (remote.problem === undefined) return ` or of ${remote.name}`;
  return `, and ${remote.name} could not be reached (${remote.problem})`;
}

/** Of a local branch and the remote's, the one that contains the other. */
async function fetchNewest(
  { git }: LocalRepository,
  remote: Remote | undefined,
  branch: string,
  ifDiverged: "local" | "remote",
): Promise<string | undefined> {
  const pushed = await remote?.fetchBranch(branch);
  const local = await resolveCommit(git, `refs/heads/${branch}`);
  if (!local || !pushed || local === pushed) return local ?? pushed;
  const [preferred, other] = ifDiverged === "local" ? [local, pushed] : [pushed, local];
  return (await checkIsAncestor(git, preferred, other)) ? other : preferred;
}
