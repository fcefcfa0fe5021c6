import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { WorkspaceSpec } from "../../model/protocol.js";
import { shellQuote } from "../../system/shell-quote.js";
import { GitCli, invalidWorkspace } from "../git/git.js";
import { type GitData, repairLinks } from "../git/git-data.js";
import { openRemote, type Remote } from "../git/remote.js";
import { relinkSubmodules, repairHead, repairIndex } from "../git/repair.js";
import {
  findBranchFolder,
  findWorktree,
  type LocalRepository,
  openRepository,
} from "../git/repository.js";
import { findBase } from "../git/start-point.js";
import { listEntries, tryLstat } from "../machine/files.js";
import type { Env } from "../machine/programs.js";
import type { RunContext } from "../processes/run-context.js";
import { checkOut } from "./filters.js";
import { adoptMoved, findNewPathOf } from "./moved.js";
import { podLockArguments, pruneAbandoned } from "./pod-worktrees.js";
import {
  blankRecord,
  isForeign,
  readRecord,
  recordFile,
  type WorkspaceRecord,
  writeRecord,
} from "./record.js";
import { removePlainFolder, removeWorktree } from "./removal.js";

interface OpenedWorktree {
  readonly gitData: GitData;
  readonly record: WorkspaceRecord;
  /** The commit that another machine pushed, if this machine's copy of the branch is older. */
  readonly catchUpTo?: string | undefined;
}

interface WorktreeRequest {
  readonly context: RunContext;
  readonly repository: LocalRepository;
  readonly spec: WorkspaceSpec;
  readonly isConfined: boolean;
  readonly isInPod?: boolean;
  /** The variables with which git reaches the remote. */
  readonly env: Env;
}

/** Finds the worktree as the last run left it, or makes it. */
export async function ensureWorktree(request: WorktreeRequest): Promise<OpenedWorktree> {
  const { context, repository, spec } = request;
  let stored = await readRecord(context, spec);
  const hasFiles = async (): Promise<boolean> => (await listEntries(spec.path)).length > 0;
  if (stored?.spec.path !== spec.path && (await hasFiles())) {
    await adoptMoved(repository, spec);
    stored = await readRecord(context, spec);
  }
  if (stored) checkNotMoved(context, spec);
  const data = await findWorktree(repository, spec.path);
  if (data) {
    const record = stored ?? (await rebuildRecord(request, data));
    if (isForeign(record, spec)) {
      throw invalidWorkspace(
        `The worktree ${spec.path} was made for the branch ${record.spec.branch}, by another ` +
          "installation or an earlier one. Give this runner its own data directory or, if that " +
          "work is not needed, run `git worktree remove` on it.",
      );
    }
    if (record.whole && (await tryLstat(spec.path))) return reuse(request, data, record);
    context.log(`The worktree ${spec.path} is missing or incomplete, so it is made again`);
    await removeWorktree({ repository, data, record });
  } else if (stored && !isForeign(stored, spec) && (await hasFiles())) {
    await clearPath(request, stored);
  }
  if (await hasFiles()) {
    const repair = `git -C ${shellQuote(repository.checkout)} worktree repair`;
    throw invalidWorkspace(
      `${spec.path} holds files but is not a worktree of ${repository.checkout}. Move it away ` +
        `or, if it was one, run \`${repair} ${shellQuote(spec.path)}\`.`,
    );
  }
  return create(request);
}

/** Making the worktree again at its old path would leave the issue's edits behind at the new one. */
function checkNotMoved(context: RunContext, spec: WorkspaceSpec): void {
  const path = existsSync(spec.path) ? undefined : findNewPathOf(context, spec);
  if (path === undefined) return;
  throw invalidWorkspace(
    `The worktree ${spec.path} has been moved to ${path}. Restart the runner, which then tells ` +
      "the control plane, and retry the issue. Or move it back: " +
      `\`mkdir -p ${shellQuote(dirname(spec.path))} && mv ${shellQuote(path)} ${shellQuote(spec.path)}\`.`,
  );
}

/** Stands in for a record that is missing or damaged. Git writes the index last in a checkout. */
async function rebuildRecord(request: WorktreeRequest, data: GitData): Promise<WorkspaceRecord> {
  const { context, repository, spec, env } = request;
  context.log(`${recordFile(context, spec)} is missing or damaged, so it is written again`);
  await repairLinks(data);
  await repairHead(data, spec.branch);
  const remote = await openRemote(repository, spec.strategy.baseRef, env);
  const base = await findBase(repository, remote, spec);
  const whole = (await tryLstat(join(data.gitDirectory, "index"))) !== undefined;
  const record = { ...blankRecord(spec), whole, baseRef: base.name };
  await writeRecord(context, record);
  return record;
}

/** Saves and removes what the runner itself left at the path, and the repository does not list. */
async function clearPath(request: WorktreeRequest, stored: WorkspaceRecord): Promise<void> {
  const { context, spec } = request;
  if (!stored.whole) return removePlainFolder(context, spec);
  if (stored.spec.id === spec.id) return;
  const why = "The issue has moved to a project with another repository";
  context.log(`${why}, so it gets a new worktree`);
  const path = stored.spec.checkout?.path;
  const repository = path && (await tryLstat(path)) && (await openRepository(context, path));
  const data = repository && (await findWorktree(repository, spec.path));
  if (repository && data) await removeWorktree({ repository, data, record: stored });
  else await removePlainFolder(context, spec);
}

async function reuse(
  request: WorktreeRequest,
  data: GitData,
  record: WorkspaceRecord,
): Promise<OpenedWorktree> {
  const { context, repository, spec, env } = request;
  if ((await tryLstat(join(spec.path, ".git")))?.isDirectory()) {
    throw invalidWorkspace(
      `The worktree ${spec.path} has been made a repository of its own, so commits there would ` +
        `not reach ${repository.checkout}. Move its .git directory away.`,
    );
  }
  await repairLinks(data);
  const head = join(data.gitDirectory, "HEAD");
  if (await repairHead(data, spec.branch)) context.log(`Wrote ${head} again, which was empty`);
  await repairIndex(context, data);
  if (record.spec.checkout?.path !== spec.checkout?.path) await relinkSubmodules(context, data);
  if (spec.movedFrom === null || spec.branch === null) return { gitData: data, record };
  const remote = await openRemote(repository, spec.strategy.baseRef, env);
  const pushed = await remote?.fetchBranch(spec.branch);
  return { gitData: data, record, catchUpTo: await findCatchUpCommit(request, pushed) };
}

async function create(request: WorktreeRequest): Promise<OpenedWorktree> {
  const { context, repository, spec, isConfined, isInPod, env } = request;
  const { branch, path } = spec;
  if (branch !== null) await checkBranchName(repository, branch);
  const remote = await openRemote(repository, spec.strategy.baseRef, env);
  const base = await findBase(repository, remote, spec);
  const pushed = branch === null ? undefined : await remote?.fetchBranch(branch);
  if (spec.movedFrom !== null && !pushed) throw notPushed(spec, remote);
  const catchUpTo = spec.movedFrom === null ? undefined : await findCatchUpCommit(request, pushed);

  const record = { ...blankRecord(spec), baseRef: base.name };
  await mkdir(dirname(path), { recursive: true });
  await repository.exclusively(async () => {
    const { args, origin } = await planBranch(request, pushed ?? base.commit);
    await writeRecord(context, { ...record, whole: false });
    if (isInPod) await pruneAbandoned(repository);
    const options = ["--quiet", "--no-checkout", ...(isInPod ? podLockArguments : [])];
    await repository.git.run(["worktree", "add", ...options, ...args]);
    const from = pushed ? `${remote?.name}/${branch}` : base.name;
    context.log(`Made the worktree ${path} ${origin ?? `from ${from}`}`);
  });
  const data = await findWorktree(repository, path);
  if (!data) throw invalidWorkspace(`git made a worktree at ${path}, but does not list it.`);
  await repairLinks(data);
  // The checkout is slow, so it runs outside the repository's lock.
  const git = GitCli.inWorktree(context, data).with(env);
  const awaitsFilters = await checkOut(git, data, isConfined);
  const made = { ...record, awaitsFilters };
  await writeRecord(context, made);
  return { gitData: data, record: made, catchUpTo };
}

/** The end of the `git worktree add` command: a detached HEAD, a new branch or an adopted one. */
async function planBranch(
  { repository: { git }, spec: { branch, path } }: WorktreeRequest,
  start: string,
): Promise<{ args: string[]; origin?: string }> {
  if (branch === null) return { args: ["--detach", path, start] };
  if (!(await git.resolveCommit(`refs/heads/${branch}`))) {
    // Tracking would write the repository's config, and git fails if that file is locked.
    return { args: ["--no-track", "-b", branch, path, start] };
  }
  const folder = await findBranchFolder(git, branch);
  if (folder !== undefined) {
    throw invalidWorkspace(
      `The branch ${branch} is checked out in ${folder}, and git allows only one such place. ` +
        `Run \`git -C ${shellQuote(folder)} switch --detach\` or, if that folder is gone, ` +
        "`git worktree prune`.",
    );
  }
  return { args: [path, branch], origin: `on the existing branch ${branch}` };
}

async function checkBranchName({ git }: LocalRepository, branch: string): Promise<void> {
  const wellFormed = (await git.ask(["check-ref-format", `refs/heads/${branch}`])) !== undefined;
  if (wellFormed && !/^(-|HEAD$|@$)/.test(branch)) return;
  throw invalidWorkspace(
    `"${branch}" is not a valid branch name. Correct workspaceStrategy.branchTemplate; ` +
      "`git help check-ref-format` has the rules.",
  );
}

async function findCatchUpCommit(
  { repository: { git }, spec }: WorktreeRequest,
  pushed: string | undefined,
): Promise<string | undefined> {
  const local = await git.resolveCommit(`refs/heads/${spec.branch}`);
  return pushed && local && !(await git.isAncestor(pushed, local)) ? pushed : undefined;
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
