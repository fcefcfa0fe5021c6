import { minuteMs } from "../model/duration.js";
import type { GitHubRepository } from "./repository.js";
import type { GitHubUser } from "./resources.js";

/** Whether a user has write access. */
export type CanWrite = (user: GitHubUser) => Promise<boolean>;

/** Denials are cached, since every poll sees the same ignored comments, often hundreds. */
const refusalLastsMs = 10 * minuteMs;

/**
 * Returns a function to call at the start of each poll. Granted access is cached for that poll
 * only, so a revocation takes effect at once. A stale denial only delays a comment.
 */
export function createAccessChecks(): (repository: GitHubRepository) => CanWrite {
  const refusedAtMs = new Map<string, number>();
  return (repository) => {
    for (const [login, atMs] of refusedAtMs) {
      if (Date.now() - atMs > refusalLastsMs) refusedAtMs.delete(login);
    }
    const writers = new Set<string>();
    return async (user) => {
      if (!user || refusedAtMs.has(user.login)) return false;
      if (writers.has(user.login) || (await repository.canWrite(user.login))) {
        writers.add(user.login);
        return true;
      }
      refusedAtMs.set(user.login, Date.now());
      return false;
    };
  };
}
