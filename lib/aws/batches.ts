import { setTimeout as sleep } from "node:timers/promises";
import { exponentialBackoff } from "../model/backoff.js";

const batchAttempts = 6;
const backoffMs = exponentialBackoff(50, 800, { jitter: 1 });

/**
 * Passes `items` to `attempt` in batches. An AWS batch call can succeed and still leave entries
 * undone, which the SDK does not retry: `attempt` returns those, and is given them again.
 */
export async function inBatches<T>(
  call: string,
  items: readonly T[],
  size: number,
  attempt: (batch: readonly T[]) => Promise<readonly T[]>,
): Promise<void> {
  async function finish(batch: readonly T[]): Promise<void> {
    let left = await attempt(batch);
    for (let tries = 1; left.length > 0; tries++) {
      if (tries === batchAttempts) {
        throw new Error(`${call} left ${left.length} of its entries undone after ${tries} tries.`);
      }
      await sleep(backoffMs(tries - 1));
      left = await attempt(left);
    }
  }

  const batches = Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
  // Lambda freezes whatever is still in flight when a handler returns, so wait for all.
  const results = await Promise.allSettled(batches.map(finish));
  const failed = results.find((result) => result.status === "rejected");
  if (failed !== undefined) throw failed.reason;
}
