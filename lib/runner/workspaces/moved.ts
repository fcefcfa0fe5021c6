/** Worktrees that the user moved, with the runner's data directory or their parent folder. */
import { existsSync } from "node:fs";
import { rename } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { WorkspaceSpec } from "../../model/protocol.js";
import { realPathOf } from "../../system/real-path.js";
import { writeWholeFile } from "../../system/whole-file.js";
import { relinkSubmodules } from "../git/repair.js";
import { findWorktree, type LocalRepository } from "../git/repository.js";
import { removeTree } from "../machine/files.js";
import type { RunContext } from "../processes/run-context.js";
import { listRecords, stateDirectory, writeRecord } from "./record.js";

/**
 * Where the worktree that was made at `path` is, if its parent folder has moved. `parents` are the
 * folders that the config names, of which one may be its `worktreeParentDir`.
 */
function findNewPath(root: string, path: string, parents: readonly string[]): string | undefined {
  const old = dirname(path);
  return [join(root, "worktrees", basename(old)), ...parents]
    .map((parent) => realPathOf(parent))
    .filter((parent) => parent !== old && (!existsSync(old) || realPathOf(old) === parent))
    .map((parent) => join(parent, basename(path)))
    .find((candidate) => existsSync(join(candidate, ".git")));
}

export function findNewPathOf(context: RunContext, spec: WorkspaceSpec): string | undefined {
  const { worktreeParentDir: parent } = spec.strategy;
  return findNewPath(context.directories.root, spec.path, parent ? [parent] : []);
}

/**
 * Returns a function that maps each moved parent folder of worktrees to its new path. A sync sends
 * that in `realPaths`, and runs are then placed there. The disk is read once for each set of paths.
 */
export function createMovedFolderFinder(
  root: string,
): (paths: readonly string[]) => Record<string, string> {
  let known: { key: string; moves: Record<string, string> } | undefined;
  return (paths) => {
    const key = JSON.stringify(paths);
    if (known?.key === key) return known.moves;
    const moves: Record<string, string> = {};
    for (const { spec } of listRecords(root, "worktree").records) {
      const path = findNewPath(root, spec.path, paths);
      if (path !== undefined) moves[dirname(spec.path)] = dirname(path);
    }
    known = { key, moves };
    return moves;
  };
}

/**
 * If the files at `spec.path` are a worktree that this runner made elsewhere, tells git and the
 * record its new path. Each step can be taken again after a crash.
 */
export async function adoptMoved(repository: LocalRepository, spec: WorkspaceSpec): Promise<void> {
  const { context } = repository.git;
  const { root } = context.directories;
  const record = listRecords(root, "worktree").records.find(
    ({ spec: made }) =>
      made.branch === spec.branch &&
      findNewPath(root, made.path, [dirname(spec.path)]) === spec.path,
  );
  if (!record) return;
  const [from, to] = [stateDirectory(context, record.spec), stateDirectory(context, spec)];
  const listed = await findWorktree(repository, record.spec.path);
  if (listed) {
    const link = join(listed.gitDirectory, "gitdir");
    writeWholeFile(link, `${join(spec.path, ".git")}\n`, { mode: 0o644 });
  }
  const data = await findWorktree(repository, spec.path);
  if (!data) return;
  await relinkSubmodules(context, data);
  if (existsSync(from)) {
    await removeTree(to);
    await rename(from, to);
  }
  await writeRecord(context, { ...record, spec: { ...record.spec, path: spec.path } });
  context.log(`The worktree has moved from ${record.spec.path} to ${spec.path}`);
}
