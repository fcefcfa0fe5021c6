/** The config and the pauses, which nearly every step reads. */
import { Config } from "../model/config.js";
import type { Installation } from "../model/stored/installation.js";
import type { Plane } from "./plane.js";
import { kinds } from "./store/kinds.js";
import { read } from "./store/read.js";
import { Transaction } from "./store/transaction.js";

export interface Current extends Installation {
  readonly config: Config;
}

const fresh: Installation = { id: "current", revision: null, paused: [] };
const emptyConfig = Config.parse({});

/** Revisions never change, so a process may keep the few that it meets. */
const caches = new WeakMap<Plane, Map<string, Config>>();
const cachedRevisions = 4;

export async function readRevision(plane: Plane, revision: string | null): Promise<Config> {
  if (revision === null) return emptyConfig;
  const cache = caches.get(plane) ?? new Map<string, Config>();
  caches.set(plane, cache);

  const config = cache.get(revision) ?? (await read(plane.table, kinds.revision, revision))?.config;
  if (!config) throw new Error(`Config revision ${revision} is missing from the table.`);
  if (!cache.has(revision) && cache.size >= cachedRevisions) cache.clear();
  cache.set(revision, config);
  return config;
}

/** Unchecked, since a check would make every step conflict with every other. */
export async function loadCurrent(tx: Transaction): Promise<Current> {
  const installation = (await tx.peek(kinds.installation, fresh.id)) ?? fresh;
  return { ...installation, config: await readRevision(tx.plane, installation.revision) };
}

export function readCurrent(plane: Plane): Promise<Current> {
  return loadCurrent(new Transaction(plane));
}

export function saveCurrent(tx: Transaction, { id, revision, paused }: Installation): void {
  tx.put(kinds.installation, { id, revision, paused });
}
