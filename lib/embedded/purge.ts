import { errorFields, type Log } from "../model/log.js";
import { deadLetterRetentionMs } from "../plane/ports/limits.js";
import type { Database } from "./database.js";

const purgeEveryMs = 60_000;
/** Small enough that deleting one page does not delay a claim. */
const pageRows = 200;

/** Drops expired items and old dead letters, as AWS does. Returns a function that stops it. */
export function startPurging(
  { prepare, transaction }: Database,
  now: () => number,
  log?: Log,
): () => void {
  const items = prepare(`
    DELETE FROM items WHERE rowid IN
    (SELECT rowid FROM items WHERE expires_at_seconds < ? LIMIT ${pageRows})`);
  const deadLetters = prepare("DELETE FROM dead_letters WHERE sent_at < ?");
  let timer = setTimeout(purge, 0).unref();

  function purge(): void {
    let more = false;
    try {
      more = transaction(() => {
        deadLetters.run(now() - deadLetterRetentionMs);
        return items.run(now() / 1000) === pageRows;
      });
    } catch (error) {
      log?.warn("Could not purge expired items, and will try again", errorFields(error));
    }
    timer = setTimeout(purge, more ? 0 : purgeEveryMs).unref();
  }

  return () => clearTimeout(timer);
}
