import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Environment, isConfined } from "../../model/config.js";
import type { WorkspaceSpec } from "../../model/protocol.js";
import type { Env, RunHost } from "../run-host.js";
import { entriesOf, inspect } from "./files.js";
import { commitOf, invalidWorkspace, isAncestor, withoutFilters } from "./git.js";
import { type GitData, repairLinks } from "./git-data.js";
import { blankRecord, isForeign, readRecord, type WorkspaceRecord, writeRecord } from "./record.js";
import { openRemote, type Remote } from "./remote.js";
import { removeWorktree } from "./removal.js";
import { findGitDirectory, folderOfBranch, type Repository } from "./repository.js";
import { findBase } from "./start-point.js";

export interface Worktree {
  readonly data: GitData;
  readonly record: WorkspaceRecord;
  /** What another machine pushed, where this one has an older copy of the branch. */
  readonly catchUpTo: string | undefined;
}

interface Request {
  readonly host: RunHost;
  readonly repository: Repository;
  readonly spec: WorkspaceSpec;
  readonly environment: Environment;
  /** For git's dealings with the remote. */
  readonly env: Env;
}

/** The git data of the worktree at `workTree`, if the repository has one there. */
export async function findWorktree(
  repository: Repository,
  workTree: string,
): Promise<GitData | undefined> {
  const gitDirectory = await findGitDirectory(repository, workTree);
  if (gitDirectory === undefined) return undefined;
  return { workTree, gitDirectory, commonDirectory: repository.commonDirectory };
}

/** Finds the worktree as the last run left it, or makes it. */
export async function ensureWorktree(request: Request): Promise<Worktree> {
  const { host, repository, spec } = request;
  const record = (await readRecord(host, spec)) ?? blankRecord(spec);
  const data = await findWorktree(repository, spec.path);
  if (data && isForeign(record, spec)) {
    throw invalidWorkspace(
      `The worktree ${spec.path} was made for the branch ${record.spec.branch}, by another ` +
        "installation or an earlier one. Give this runner its own data directory or, if that " +
        "work is not needed, run `git worktree remove` on it.",
    );
  }
  if (data && record.whole && (await inspect(spec.path))) return reuse(request, data, record);
  if (data) {
    host.log(`The worktree ${spec.path} is missing or incomplete, so it is made again`);
    await removeWorktree(host, repository, data, record);
  }
  if ((await entriesOf(spec.path)).length > 0) {
    throw invalidWorkspace(
      `${spec.path} holds files but is not a worktree of ${repository.checkout}. Move it away, ` +
        "or run `git worktree repair` on it if the checkout has moved.",
    );
  }
  return create(request);
}

async function reuse(request: Request, data: GitData, record: WorkspaceRecord): Promise<Worktree> {
  const { host, repository, spec, env } = request;
  if ((await inspect(join(spec.path, ".git")))?.isDirectory()) {
    throw invalidWorkspace(
      `The worktree ${spec.path} has been made a repository of its own, so commits there would ` +
        `not reach ${repository.checkout}. Move its .git directory away.`,
    );
  }
  await repairLinks(data);
  if (spec.movedFrom === null || spec.branch === null) {
    return { data, record, catchUpTo: undefined };
  }
  const remote = await openRemote(host, repository, spec.strategy.baseRef, env);
  const pushed = await remote?.fetchBranch(spec.branch);
  return { data, record, catchUpTo: await newerThanLocal(request, pushed) };
}

async function create(request: Request): Promise<Worktree> {
  const { host, repository, spec, env } = request;
  const { branch, path } = spec;
  if (branch !== null) await checkBranchName(repository, branch);
  const remote = await openRemote(host, repository, spec.strategy.baseRef, env);
  const base = await findBase(host, repository, remote, spec);
  const pushed = branch === null ? undefined : await remote?.fetchBranch(branch);
  if (spec.movedFrom !== null && !pushed) throw notPushed(spec, remote);
  const catchUpTo = spec.movedFrom === null ? undefined : await newerThanLocal(request, pushed);

  const record = { ...blankRecord(spec), baseRef: base.name };
  await mkdir(dirname(path), { recursive: true });
  await repository.exclusively(async () => {
    const { args, origin } = await planBranch(request, pushed ?? base.commit);
    await writeRecord(host, { ...record, whole: false });
    await repository.git.run(["worktree", "add", "--quiet", "--no-checkout", ...args]);
    const from = pushed ? `${remote?.name}/${branch}` : base.name;
    host.log(`Made the worktree ${path} ${origin ?? `from ${from}`}`);
  });
  const data = await findWorktree(repository, path);
  if (!data) throw invalidWorkspace(`git made a worktree at ${path}, but does not list it.`);
  await checkOut(request, data);
  await writeRecord(host, record);
  return { data, record, catchUpTo };
}

/** The end of the `git worktree add` command: a detached HEAD, a new branch or an adopted one. */
async function planBranch(
  { repository: { git }, spec: { branch, path } }: Request,
  start: string,
): Promise<{ args: string[]; origin?: string }> {
  if (branch === null) return { args: ["--detach", path, start] };
  if (!(await commitOf(git, `refs/heads/${branch}`))) {
    // Tracking would be written to the repository's config, whose lock nobody waits for.
    return { args: ["--no-track", "-b", branch, path, start] };
  }
  const folder = await folderOfBranch(git, branch);
  if (folder !== undefined) {
    throw invalidWorkspace(
      `The branch ${branch} is checked out in ${folder}, and git allows only one such place. ` +
        "Switch that folder to another branch or, if it is gone, run `git worktree prune`.",
    );
  }
  return { args: [path, branch], origin: `on the existing branch ${branch}` };
}

/** The slow part, which needs no lock on the repository. */
async function checkOut({ repository, environment, env }: Request, data: GitData): Promise<void> {
  const git = repository.git.at(data.workTree).with({
    ...env,
    GIT_DIR: data.gitDirectory,
    GIT_WORK_TREE: data.workTree,
  });
  const filtered = isConfined(environment.kind) ? await withoutFilters(git, ["lfs"]) : git;
  await filtered.run(["read-tree", "--reset", "-u", "HEAD"]);
}

async function checkBranchName({ git }: Repository, branch: string): Promise<void> {
  const wellFormed = (await git.ask(["check-ref-format", `refs/heads/${branch}`])) !== undefined;
  if (wellFormed && !/^(-|HEAD$|@$)/.test(branch)) return;
  throw invalidWorkspace(
    `"${branch}" is not a valid branch name. Correct workspaceStrategy.branchTemplate; ` +
      "`git help check-ref-format` has the rules.",
  );
}

async function newerThanLocal(
  { repository: { git }, spec }: Request,
  pushed: string | undefined,
): Promise<string | undefined> {
  const local = await commitOf(git, `refs/heads/${spec.branch}`);
  return pushed && local && !(await isAncestor(git, pushed, local)) ? pushed : undefined;
}

function notPushed({ branch, movedFrom }: WorkspaceSpec, remote: Remote | undefined): Error {
  const cause =
    remote?.problem === undefined
      ? `its branch ${branch} was not pushed`
      : `${remote.name} could not be asked for its branch ${branch} (${remote.problem})`;
  return invalidWorkspace(
    `This issue's worktree is on ${movedFrom}, and ${cause}. ` +
      "Commit and push the branch from there, or give the issue to an agent on that machine.",
  );
}
