import { setImmediate as nextTurn } from "node:timers/promises";

type Transact = (work: () => unknown[], isSynced: boolean) => unknown[];

interface Group {
  readonly writes: { readonly work: () => unknown; readonly isSynced: boolean }[];
  readonly results: Promise<unknown[]>;
}

/**
 * Gathers the writes of one turn of the event loop into one transaction, so that they share its
 * sync. Nothing is written before then, so no read sees a write that could still be lost. If the
 * transaction fails, each of its writes fails.
 */
export function groupCommits(
  transact: Transact,
): <T>(work: () => T, durability?: "synced") => Promise<T> {
  let open: Group | undefined;

  async function commit(writes: Group["writes"]): Promise<unknown[]> {
    await nextTurn();
    open = undefined;
    const isSynced = writes.some((write) => write.isSynced);
    return transact(() => writes.map(({ work }) => work()), isSynced);
  }

  return async <T>(work: () => T, durability?: "synced") => {
    const writes = open?.writes ?? [];
    open ??= { writes, results: commit(writes) };
    const index = writes.push({ work, isSynced: durability === "synced" }) - 1;
    return (await open.results)[index] as T;
  };
}
