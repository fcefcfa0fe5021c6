/** The config and the pauses, which nearly every step reads. */

import { Config } from "../../model/config.js";
import { describeProblems, pick } from "../../model/fields.js";
import { Installation, type Revision } from "../../model/stored/installation.js";
import { parseTolerantly } from "../../model/tolerant.js";
import type { Plane } from "../ports/plane.js";
import type { Table } from "../ports/table.js";
import { FormatError } from "./kind.js";
import { kinds } from "./kinds.js";
import { read } from "./read.js";
import { Transaction } from "./transaction.js";

interface StoredConfig {
  readonly config: Config;
  /** The stored keys that this version does not know, and has left out of `config`. */
  readonly unknownKeys: readonly string[];
}

interface StoredRevision extends StoredConfig, Pick<Revision, "createdAt" | "edits"> {}

export interface Current extends Installation, StoredConfig {}

/** Thrown by whatever needs the config, until `apply` has replaced it. */
export class UnreadableConfigError extends Error {
  override readonly name = "UnreadableConfigError";

  constructor(
    readonly problem: string,
    options?: ErrorOptions,
  ) {
    const fix = "Replace it with `wakelock apply`, or go back to the version that stored it.";
    super(`This version of Wakelock cannot read the stored config. ${problem} ${fix}`, options);
  }
}

const fresh: Installation = { id: "current", revision: null, paused: [] };
const noConfig: StoredConfig = { config: Config.parse({}), unknownKeys: [] };

/** Revisions never change, so a process may keep the few that it meets. */
const caches = new WeakMap<Table, Map<string, StoredRevision>>();
const cachedRevisions = 4;

export async function readRevision(plane: Plane, revision: string | null): Promise<StoredRevision> {
  if (revision === null) return noConfig;
  const cache = caches.get(plane.table) ?? new Map<string, StoredRevision>();
  caches.set(plane.table, cache);

  const stored = cache.get(revision) ?? (await readStoredConfig(plane, revision));
  if (!cache.has(revision) && cache.size >= cachedRevisions) cache.clear();
  cache.set(revision, stored);
  return stored;
}

async function readStoredConfig(plane: Plane, revision: string): Promise<StoredRevision> {
  const record = await read(plane.table, kinds.revision, revision).catch(blameConfig);
  if (!record) throw new UnreadableConfigError(`Revision ${revision} is missing from the table.`);
  const { data: config, error, unknownKeys } = parseTolerantly(Config, record.config);
  if (error) throw new UnreadableConfigError(`${describeProblems(error)}.`);
  if (unknownKeys.length > 0) {
    const fields = { revision, keys: unknownKeys.join(", ") };
    plane.log.warn("The stored config has keys that this version ignores", fields);
  }
  return { config, unknownKeys, createdAt: record.createdAt, edits: record.edits };
}

function blameConfig(cause: unknown): never {
  throw cause instanceof FormatError ? new UnreadableConfigError(cause.message, { cause }) : cause;
}

export async function loadInstallation(tx: Transaction): Promise<Installation> {
  return (await tx.peek(kinds.installation, fresh.id).catch(blameConfig)) ?? fresh;
}

/** Loads the installation and its config. The commit does not check them, or all steps conflict. */
export async function loadCurrent(tx: Transaction): Promise<Current> {
  const installation = await loadInstallation(tx);
  const { config, unknownKeys } = await readRevision(tx.plane, installation.revision);
  return { config, unknownKeys, ...installation };
}

/**
 * Loads a config that is to be replaced. If it is unreadable, `problem` says why and it is empty.
 */
export async function loadReplaceable(tx: Transaction): Promise<Current & { problem?: string }> {
  try {
    return await loadCurrent(tx);
  } catch (error) {
    if (!(error instanceof UnreadableConfigError)) throw error;
    const installation = (await tx.peekUnlessDamaged(kinds.installation, fresh.id)) ?? fresh;
    return { ...installation, ...noConfig, problem: error.problem };
  }
}

export function readCurrent(plane: Plane): Promise<Current> {
  return loadCurrent(new Transaction(plane));
}

export function saveCurrent(tx: Transaction, current: Installation): void {
  tx.put(kinds.installation, pick(Installation, current));
}

/** Adds the installation to the request that is about to be sent. */
export function prefetchCurrent(tx: Transaction): void {
  tx.prefetch(kinds.installation, fresh.id);
}
