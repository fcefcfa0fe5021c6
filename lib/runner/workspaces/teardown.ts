import { join } from "node:path";
import { Environment } from "../../model/config.js";
import { messageOf } from "../../model/fields.js";
import type { WorkspaceSpec } from "../../model/protocol.js";
import { openEnvironment, wasConfined } from "../environments/run-environment.js";
import { invalidWorkspace } from "../git/git.js";
import type { GitData } from "../git/git-data.js";
import {
  cloneNamedAs,
  findWorktree,
  type LocalRepository,
  openRepository,
} from "../git/repository.js";
import { removeTree, tryLstat } from "../machine/files.js";
import { RunFailure, type RunHost } from "../processes/launch.js";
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
import { checkUnlocked, removePlainFolder, removeWorktree, saveWorktree } from "./removal.js";

const local = Environment.parse({ kind: "local" });

/** Removes a worktree or an ephemeral workspace, whose folder the caller has locked. */
export async function tearDown(
  host: RunHost,
  named: WorkspaceSpec,
): Promise<{ savedRef?: string }> {
  if (named.kind === "shared" || named.kind === "managed") {
    throw invalidWorkspace(`${named.path} is a ${named.kind} folder, which is never removed.`);
  }
  const earlier = await readRecord(host, named);
  if (earlier && isForeign(earlier, named)) return {};
  const spec = { ...named, path: (earlier && findNewPathOf(host, named)) ?? named.path };
  const repository = await findRepository(host, [
    earlier?.spec.checkout?.path,
    spec.checkout?.path,
  ]);
  if (repository && spec.path !== named.path) await adoptMoved(host, repository, spec);
  const data = repository && (await findWorktree(repository, spec.path));
  let savedRef: string | undefined;
  if (repository && data) {
    const stored = (await readRecord(host, spec)) ?? (await assumeRecord(host, spec));
    savedRef = await tearDownWorktree(host, repository, data, { ...stored, spec });
  } else {
    await removePlainFolder(host, spec);
  }
  for (const each of [spec, named]) await removeTree(stateDirectory(host, each));
  return savedRef === undefined ? {} : { savedRef };
}

/** Opens the first of `checkouts` that exists. A clone may have moved with the data directory. */
async function findRepository(
  host: RunHost,
  checkouts: readonly (string | undefined)[],
): Promise<LocalRepository | undefined> {
  const paths = checkouts.filter((path) => path !== undefined);
  for (const path of [...paths, ...paths.map((each) => cloneNamedAs(host, each))]) {
    if (await tryLstat(path)) return openRepository(host, path);
  }
  return undefined;
}

/** Only the record names the confinement in which a confined agent's code may be run. */
async function assumeRecord(host: RunHost, spec: WorkspaceSpec): Promise<WorkspaceRecord> {
  if (spec.strategy.teardownCommand === undefined || !(await wasConfined(host, spec))) {
    return blankRecord(spec);
  }
  throw invalidWorkspace(
    `${recordFile(host, spec)} is missing or damaged, so the teardownCommand cannot be confined ` +
      "as the worktree's agent was. Run the issue once more, which writes that file again, or " +
      `run \`git worktree remove\` on ${spec.path}.`,
  );
}

async function tearDownWorktree(
  host: RunHost,
  repository: LocalRepository,
  data: GitData,
  record: WorkspaceRecord,
): Promise<string | undefined> {
  const { spec } = record;
  const hasCommand = spec.strategy.teardownCommand !== undefined;
  if (!hasCommand || !record.whole || !(await tryLstat(spec.path))) {
    return removeWorktree(host, repository, data, record);
  }
  await checkUnlocked(data, record);
  // The command may delete work, and may write more, so there is a snapshot on either side of it.
  const { saved } = await saveWorktree(host, repository, data, spec);
  try {
    await runTeardownCommand(host, data, record);
  } catch (error) {
    // Nobody comes back for an ephemeral worktree, and an unprovisioned one has nothing to undo.
    const isReady = record.provisioned || spec.strategy.provisionCommand === undefined;
    if (!(error instanceof RunFailure) || (spec.kind === "worktree" && isReady)) throw error;
    host.log(error.message);
  }
  return removeWorktree(host, repository, data, record, saved);
}

async function runTeardownCommand(
  host: RunHost,
  gitData: GitData,
  record: WorkspaceRecord,
): Promise<void> {
  const runEnvironment = await openEnvironment(host, {
    agentId: "wakelock",
    environment: record.confinedBy ?? local,
    mode: record.confinedBy ? "run" : "shared",
    workspace: record.spec,
    gitData,
    env: {},
  });
  try {
    await runCommand(host, runEnvironment, record, "teardownCommand");
  } finally {
    await runEnvironment.close();
  }
}

/** An ephemeral workspace has a record from before it is made until after it has gone. */
export async function tearDownIfMade(host: RunHost, spec: WorkspaceSpec): Promise<void> {
  if (await tryLstat(recordFile(host, spec))) await tearDown(host, spec);
}

/** Tears down the ephemeral workspaces of runs that were killed before they could. */
export async function tearDownLeftovers(host: RunHost): Promise<void> {
  const { records, damaged } = listRecords(host.root, "ephemeral");
  for (const file of damaged) {
    host.log(
      `${file} is damaged, so the folder that a killed run left in ${join(host.root, "ephemeral")} ` +
        "stays. Take what you need from that folder, and delete it and this file.",
    );
  }
  for (const { spec } of records) {
    try {
      await host.ifFolderIsFree(spec.path, () => tearDownIfMade(host, spec));
    } catch (error) {
      host.log(`Could not remove ${spec.path}, which an earlier run left: ${messageOf(error)}`);
    }
  }
}
