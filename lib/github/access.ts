import { minuteMs } from "../model/duration.js";
import type { GitHubRepository } from "./repository.js";
import type { GitHubUser } from "./resources.js";

/** Whether a user has write access. */
export type CanWrite = (user: GitHubUser) => Promise<boolean>;

/** An ignored comment is met again in every poll, and a popular issue has hundreds of them. */
const refusalLastsMs = 10 * minuteMs;

/**
 * Gives a function to call at the start of each poll. A yes lasts for that poll only, so lost
 * access counts at once. A stale no only delays a comment.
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
