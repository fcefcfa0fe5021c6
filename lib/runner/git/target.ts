/** Finds the branch that an issue's branch is to be merged into, without using the network. */
import type { WorkspaceSpec } from "../../model/protocol.js";
import { type GitCli, linesOf } from "./git.js";
import { chooseRemote } from "./remote.js";
import type { LocalRepository } from "./repository.js";

export interface Target {
  /** Null if the base is a tag, a commit or a missing branch. `ref` is the copy that counts. */
  readonly branch: { readonly name: string; readonly ref: string } | null;
  /** The branch's tip. Without a branch: the base, or else the checkout's HEAD, if it has one. */
  readonly commit: string | null;
  readonly remote: { readonly name: string; readonly url: string } | null;
}

type Copy = "local" | "remote";

/** An agent can write replace refs and grafts, which make a commit seem to have other contents. */
export const trueHistory = {
  // A graft file that exists, even an empty one, makes git print a long hint before any error.
  env: { GIT_NO_REPLACE_OBJECTS: "1", GIT_GRAFT_FILE: "/dev/null/none" },
  // In git 2.39, a repository's `core.useReplaceRefs=true` overrides the variable.
  settings: ["core.useReplaceRefs=false"],
};

/** The repository's git, for questions about history. */
export function historyOf({ git }: LocalRepository): GitCli {
  return git.with(trueHistory.env, trueHistory.settings);
}

/** `base` is the `baseRef` of the worktree's record. The parent's branch takes its place. */
export async function resolveTarget(
  repository: LocalRepository,
  spec: WorkspaceSpec,
  base: string,
): Promise<Target> {
  const git = historyOf(repository);
  const name = spec.parentBranch ?? base;
  const remote = await readRemote(git, spec.strategy.baseRef);
  const refs = {
    local: `refs/heads/${name}`,
    remote: `refs/remotes/${remote?.name ?? "origin"}/${name}`,
  };
  const format = "--format=%(refname) %(objectname)";
  const rows = linesOf(await git.run(["for-each-ref", format, refs.local, refs.remote]));
  const tipOf = (ref: string): string | undefined =>
    rows.find((row) => row.startsWith(`${ref} `))?.slice(ref.length + 1);
  const tips = { local: tipOf(refs.local), remote: tipOf(refs.remote) };

  const copy = await chooseCopy(git, spec, remote?.name, tips);
  const tip = tips[copy];
  if (tip) return { branch: { name, ref: refs[copy] }, commit: tip, remote };
  const commit =
    tips.local ??
    tips.remote ??
    (await git.resolveCommit(base)) ??
    (await git.resolveCommit("HEAD"));
  return { branch: null, commit: commit ?? null, remote };
}

/** The copy that merges move or, in a project without merges, the one that `findBase` would take. */
async function chooseCopy(
  git: GitCli,
  { parentBranch, mergesInto, strategy: { baseRef } }: WorkspaceSpec,
  remoteName: string | undefined,
  { local, remote }: Record<Copy, string | undefined>,
): Promise<Copy> {
  if (parentBranch !== null) return local ? "local" : "remote";
  if (mergesInto) return mergesInto;
  if (!local || !remote) return local ? "local" : "remote";
  if (baseRef === "HEAD") return "local";
  const namesRemote = baseRef?.replace(/^refs\/remotes\//, "").startsWith(`${remoteName}/`) ?? true;
  return !namesRemote && (await git.isAncestor(remote, local)) ? "local" : "remote";
}

async function readRemote(git: GitCli, baseRef: string | undefined): Promise<Target["remote"]> {
  const listing = await git.run(["remote", "--verbose"]);
  const remotes = [...listing.matchAll(/^(.+)\t(.+) \(push\)$/gm)].map(
    ([, name = "", url = ""]) => ({ name, url }),
  );
  const chosen = chooseRemote(
    remotes.map(({ name }) => name),
    baseRef,
  );
  return remotes.find(({ name }) => name === chosen) ?? null;
}
