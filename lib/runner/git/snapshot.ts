import { randomUUID } from "node:crypto";
import { cp, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { readPlainFile, tryLstat } from "../machine/files.js";
import type { RunContext } from "../processes/run-context.js";
import { errorOutputOf, GitCli, invalidWorkspace, linesOf } from "./git.js";
import { type GitData, removeUnsafeFiles } from "./git-data.js";
import { findNested } from "./nested.js";

export interface Snapshot {
  /** HEAD, or a commit on top of it with the files as they are. Undefined if there is nothing. */
  readonly commit: string | undefined;
  /** Folders that are repositories of their own, and so are not in the commit. */
  readonly nested: readonly string[];
}

const identity = {
  GIT_AUTHOR_NAME: "Wakelock",
  GIT_AUTHOR_EMAIL: "wakelock@wakelock.invalid",
  GIT_COMMITTER_NAME: "Wakelock",
  GIT_COMMITTER_EMAIL: "wakelock@wakelock.invalid",
};

/** With the opposite of any of these settings, `git add` skips a change or refuses a file. */
const literalSettings = [
  "core.sparseCheckout=false",
  "core.ignoreStat=false",
  "core.untrackedCache=false",
  "core.splitIndex=false",
  "core.safecrlf=false",
  "add.ignoreErrors=false",
];

/**
 * Commits all that removing the worktree would lose, and changes nothing in it. As in a stash, the
 * first parent is HEAD. Other parents keep what was only staged, what a rebase stashed, commits on
 * no branch, and `earlier`, which is a snapshot that this one replaces.
 */
export async function takeSnapshot(
  context: RunContext,
  data: GitData,
  earlier?: string,
): Promise<Snapshot> {
  await removeUnsafeFiles(data);
  const index = join(data.gitDirectory, `index.${randomUUID()}`);
  const exists = (await tryLstat(data.workTree)) !== undefined;
  const workTree = exists ? data.workTree : context.directories.root;
  const env = { ...identity, GIT_INDEX_FILE: index };
  const filtered = GitCli.inWorktree(context, { ...data, workTree }).with(env, literalSettings);
  const git = filtered.withoutFilters(await filtered.listFilters());
  try {
    const head = await git.resolveCommit("HEAD");
    await copyIndex(git, join(data.gitDirectory, "index"), index, head);
    // With conflicts the index has no tree, but each side is in a commit already.
    const staged = await git.ask(["write-tree"]);
    const nested = exists ? await findNested(git, data) : [];
    const files = exists ? await writeFiles(git, nested) : staged;
    const headTree = head && (await git.run(["rev-parse", `${head}^{tree}`]));

    const parents = [
      ...(head ? [head] : []),
      ...(await findUnreachableTips(git, data, head, earlier)),
    ];
    if (staged && staged !== headTree && staged !== files) {
      parents.push(await commitTree(git, staged, head ? [head] : [], "What was staged"));
    }
    const tree = files ?? headTree;
    if (!tree || (tree === headTree && parents.length === 1)) return { commit: head, nested };
    const subject = `What was left in ${basename(data.workTree)}`;
    return { commit: await commitTree(git, tree, parents, subject), nested };
  } finally {
    await rm(index, { force: true });
  }
}

/** The index lists ignored files that were added by force. HEAD replaces a damaged index. */
async function copyIndex(git: GitCli, from: string, to: string, head?: string): Promise<void> {
  if ((await tryLstat(from))?.isFile()) {
    // Git compares the index's own time with its entries' to catch edits made in the same instant.
    await cp(from, to, { preserveTimestamps: true });
    if ((await git.ask(["ls-files", "--unmerged"])) !== undefined) return;
    await rm(to);
  }
  await git.run(["read-tree", head ?? "--empty"]);
}

async function writeFiles(git: GitCli, nested: readonly string[]): Promise<string> {
  const rows = await git.list(["ls-files", "-z", "-v"]);
  const unwatched = rows.filter((row) => /^[a-zS]/.test(row)).map((row) => row.slice(2));
  for (const flag of unwatched.length > 0 ? ["--no-assume-unchanged", "--no-skip-worktree"] : []) {
    await git.run(["update-index", flag, "-z", "--stdin"], { stdin: unwatched.join("\0") });
  }
  const pathspecs = [".", ...nested.map((folder) => `:(exclude,literal)${folder}`)];
  const add = ["add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"];
  const added = await git.attempt(add, { stdin: pathspecs.join("\0") });
  // Exit code 1 only says that an excluded folder is also ignored. A file that fails gives 128.
  if (added.exitCode !== 0 && added.exitCode !== 1) {
    throw invalidWorkspace(`The worktree's files could not be saved: ${errorOutputOf(added)}`);
  }
  return git.run(["write-tree"]);
}

/** The newest commits that only this worktree's own git data leads to. */
async function findUnreachableTips(
  git: GitCli,
  { gitDirectory }: GitData,
  head: string | undefined,
  earlier: string | undefined,
): Promise<string[]> {
  const stashes = ["rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"];
  const files = ["logs/HEAD", ...stashes];
  const texts = await Promise.all(files.map((name) => readPlainFile(join(gitDirectory, name))));
  const ownRefs = await git.run(["for-each-ref", "--format=%(objectname)", "refs/worktree"]);
  const named = [...texts, ownRefs, earlier]
    .flatMap((text) => linesOf(text))
    .flatMap((line) => line.split(" ", 2))
    .filter((word) => /^[0-9a-f]{40,64}$/.test(word) && /[^0]/.test(word));
  if (named.length === 0) return [];

  const kept = ["--not", "--branches", "--remotes", "--tags", ...(head ? [head] : [])];
  const listing = await git.run(["rev-list", "--ignore-missing", "--parents", "--stdin", ...kept], {
    stdin: `${[...new Set(named)].join("\n")}\n`,
  });
  const rows = linesOf(listing).map((row) => row.split(" "));
  const ancestors = new Set(rows.flatMap((row) => row.slice(1)));
  return rows.flatMap(([commit]) => (commit && !ancestors.has(commit) ? [commit] : []));
}

function commitTree(
  git: GitCli,
  tree: string,
  parents: string[],
  subject: string,
): Promise<string> {
  const flags = parents.flatMap((parent) => ["-p", parent]);
  return git.run(["commit-tree", "--no-gpg-sign", "-m", subject, ...flags, tree]);
}
