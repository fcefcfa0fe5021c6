import { join } from "node:path";
import { Environment } from "../../model/config.js";
import { messageOf } from "../../model/fields.js";
import type { WorkspaceSpec } from "../../model/protocol.js";
import { hasGitStandIn, openEnvironment } from "../environments/run-environment.js";
import { invalidWorkspace } from "../git/git.js";
import {
  cloneNamedAs,
  findWorktree,
  type LocalRepository,
  openRepository,
} from "../git/repository.js";
import { removeTree, tryLstat } from "../machine/files.js";
import type { RunContext } from "../processes/run-context.js";
import { RunFailure } from "../processes/run-failure.js";
import { runCommand } from "./commands.js";
import { adoptMoved, findNewPathOf } from "./moved.js";
import {
  blankRecord,
  isForeign,
  listRecords,
  readRecord,
  recordFile,
  stateDirectory,
  type WorkspaceRecord,
} from "./record.js";
import {
  checkUnlocked,
  type ListedWorktree,
  removePlainFolder,
  removeWorktree,
  saveWorktree,
} from "./removal.js";

/** Removes a worktree or an ephemeral workspace, whose folder the caller has locked. */
export async function tearDown(
  context: RunContext,
  named: WorkspaceSpec,
): Promise<{ savedRef?: string }> {
  if (named.kind === "shared" || named.kind === "managed") {
    throw invalidWorkspace(`${named.path} is a ${named.kind} folder, which is never removed.`);
  }
  const earlier = await readRecord(context, named);
  if (earlier && isForeign(earlier, named)) return {};
  const spec = { ...named, path: (earlier && findNewPathOf(context, named)) ?? named.path };
  const checkouts = [earlier?.spec.checkout?.path, spec.checkout?.path];
  const repository = await findRepository(context, checkouts);
  if (repository && spec.path !== named.path) await adoptMoved(repository, spec);
  const data = repository && (await findWorktree(repository, spec.path));
  let savedRef: string | undefined;
  if (repository && data) {
    const stored = (await readRecord(context, spec)) ?? (await assumeRecord(context, spec));
    savedRef = await tearDownWorktree({ repository, data, record: { ...stored, spec } });
  } else {
    await removePlainFolder(context, spec);
  }
  for (const each of [spec, named]) await removeTree(stateDirectory(context, each));
  return savedRef === undefined ? {} : { savedRef };
}

/** Opens the first of `checkouts` that exists. A clone may have moved with the data directory. */
async function findRepository(
  context: RunContext,
  checkouts: readonly (string | undefined)[],
): Promise<LocalRepository | undefined> {
  const paths = checkouts.filter((path) => path !== undefined);
  for (const path of [...paths, ...paths.map((each) => cloneNamedAs(context, each))]) {
    if (await tryLstat(path)) return openRepository(context, path);
  }
  return undefined;
}

/** Stands in for a missing record, unless the teardown command would then run unconfined. */
async function assumeRecord(context: RunContext, spec: WorkspaceSpec): Promise<WorkspaceRecord> {
  const wasConfined = await hasGitStandIn(stateDirectory(context, spec));
  if (spec.strategy.teardownCommand === undefined || !wasConfined) return blankRecord(spec);
  throw invalidWorkspace(
    `${recordFile(context, spec)} is missing or damaged, so the teardownCommand cannot be confined ` +
      "as the worktree's agent was. Run the issue once more, which writes that file again, or " +
      `run \`git worktree remove\` on ${spec.path}.`,
  );
}

async function tearDownWorktree(worktree: ListedWorktree): Promise<string | undefined> {
  const { context } = worktree.repository.git;
  const { spec, whole, provisioned } = worktree.record;
  const hasCommand = spec.strategy.teardownCommand !== undefined;
  if (!hasCommand || !whole || !(await tryLstat(spec.path))) return removeWorktree(worktree);
  await checkUnlocked(worktree);
  // The command may delete work, and may write more, so there is a snapshot on either side of it.
  const { saved } = await saveWorktree(worktree);
  try {
    await runTeardownCommand(context, worktree).finally(async () => {
      for (const error of await context.unwind()) throw error;
    });
  } catch (error) {
    // An ephemeral worktree gets no second try, and an unprovisioned one has nothing to undo.
    const isReady = provisioned || spec.strategy.provisionCommand === undefined;
    if (!(error instanceof RunFailure) || (spec.kind === "worktree" && isReady)) throw error;
    context.log(error.message);
  }
  return removeWorktree(worktree, saved);
}

async function runTeardownCommand(context: RunContext, worktree: ListedWorktree): Promise<void> {
  const { data, record } = worktree;
  const environment = await openEnvironment(context, {
    agentId: "wakelock",
    environment: record.confinedBy ?? Environment.parse({ kind: "local" }),
    mode: record.confinedBy ? "run" : "shared",
    cwd: record.spec.path,
    state: stateDirectory(context, record.spec),
    gitData: data,
    env: {},
  });
  await runCommand(environment, record, "teardownCommand");
}

/** An ephemeral workspace has a record from before it is made until after it has gone. */
export async function tearDownIfMade(context: RunContext, spec: WorkspaceSpec): Promise<void> {
  if (await tryLstat(recordFile(context, spec))) await tearDown(context, spec);
}

/** Tears down the ephemeral workspaces of runs that were killed before they could. */
export async function tearDownLeftovers(context: RunContext): Promise<void> {
  const { root } = context.directories;
  const { records, damaged } = listRecords(root, "ephemeral");
  for (const file of damaged) {
    context.log(
      `${file} is damaged, so the folder that a killed run left in ${join(root, "ephemeral")} ` +
        "stays. Take what you need from that folder, and delete it and this file.",
    );
  }
  for (const { spec } of records) {
    try {
      await context.ifFolderIsFree(spec.path, () => tearDownIfMade(context, spec));
    } catch (error) {
      context.log(`Could not remove ${spec.path}, which an earlier run left: ${messageOf(error)}`);
    }
  }
}
