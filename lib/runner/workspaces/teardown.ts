import { Environment } from "../../model/config.js";
import { messageOf } from "../../model/fields.js";
import type { WorkspaceSpec } from "../../model/protocol.js";
import { openEnclosure } from "../environments/enclosure.js";
import { RunFailure, type RunHost } from "../run-host.js";
import { runCommand } from "./commands.js";
import { inspect, removeTree } from "./files.js";
import { invalidWorkspace } from "./git.js";
import type { GitData } from "./git-data.js";
import {
  blankRecord,
  isForeign,
  listEphemeral,
  readRecord,
  stateDirectory,
  type WorkspaceRecord,
} from "./record.js";
import { checkUnlocked, removePlainFolder, removeWorktree, saveWorktree } from "./removal.js";
import { openRepository, type Repository } from "./repository.js";
import { findWorktree } from "./worktree.js";

const local = Environment.parse({ kind: "local" });

/** Removes a worktree or an ephemeral workspace, whose folder the caller has locked. */
export async function tearDown(host: RunHost, spec: WorkspaceSpec): Promise<{ savedRef?: string }> {
  if (spec.kind === "shared" || spec.kind === "managed") {
    throw invalidWorkspace(`${spec.path} is a ${spec.kind} folder, which is never removed.`);
  }
  const stored = (await readRecord(host, spec)) ?? blankRecord(spec);
  if (isForeign(stored, spec)) return {};
  const record = { ...stored, spec };
  const checkout = spec.checkout && (await inspect(spec.checkout.path)) && spec.checkout.path;
  const repository = checkout ? await openRepository(host, checkout) : undefined;
  const data = repository && (await findWorktree(repository, spec.path));
  let savedRef: string | undefined;
  if (repository && data) {
    savedRef = await tearDownWorktree(host, repository, data, record);
  } else {
    await removePlainFolder(host, spec);
  }
  await removeTree(stateDirectory(host, spec));
  return savedRef === undefined ? {} : { savedRef };
}

async function tearDownWorktree(
  host: RunHost,
  repository: Repository,
  data: GitData,
  record: WorkspaceRecord,
): Promise<string | undefined> {
  const { spec } = record;
  const hasCommand = spec.strategy.teardownCommand !== undefined;
  if (!hasCommand || !record.whole || !(await inspect(spec.path))) {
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
  const enclosure = await openEnclosure(host, {
    agentId: "wakelock",
    environment: record.confinedBy ?? local,
    mode: record.confinedBy ? "run" : "shared",
    workspace: record.spec,
    gitData,
    env: {},
  });
  try {
    await runCommand(host, enclosure, record, "teardownCommand");
  } finally {
    await enclosure.close();
  }
}

/** An ephemeral workspace has a record from before it is made until after it has gone. */
export async function tearDownIfMade(host: RunHost, spec: WorkspaceSpec): Promise<void> {
  if (await readRecord(host, spec)) await tearDown(host, spec);
}

/** Tears down the ephemeral workspaces of runs that were killed before they could. */
export async function tearDownLeftovers(host: RunHost): Promise<void> {
  for (const spec of await listEphemeral(host)) {
    try {
      await host.ifFolderIsFree(spec.path, () => tearDownIfMade(host, spec));
    } catch (error) {
      host.log(`Could not remove ${spec.path}, which an earlier run left: ${messageOf(error)}`);
    }
  }
}
