/** Reads a commit's failed checks. CI services report either check runs or commit statuses. */
import { hourMs } from "../model/duration.js";
import type { Log } from "../model/log.js";
import { GitHubError } from "./errors.js";
import type { GitHubRepository } from "./repository.js";

export interface FailedCheck {
  readonly name: string;
  readonly url: string | null;
  readonly output: string;
}

type ReadFailures = (repository: GitHubRepository, commit: string) => Promise<FailedCheck[]>;

/** By the name of the permission that a token needs to read them. */
const sources: Record<string, ReadFailures> = {
  async Checks(repository, commit) {
    // A commit cannot mend a check that was cancelled, or that waits for a person.
    return (await repository.listCheckRuns(commit))
      .filter(({ conclusion }) => conclusion === "failure" || conclusion === "timed_out")
      .map(({ name, html_url: url, conclusion, output: { title, summary, text } }) => {
        const parts = [conclusion === "timed_out" && "It timed out.", title, summary, text];
        return { name, url, output: parts.filter(Boolean).join("\n") };
      });
  },
  async "Commit statuses"(repository, commit) {
    return (await repository.listStatuses(commit))
      .filter(({ state }) => state === "failure" || state === "error")
      .map((status) => ({
        name: status.context,
        url: status.target_url,
        output: status.description ?? "",
      }));
  },
};

/** Reads one repository's checks. A source that refuses the token is asked once an hour. */
export class CheckReader {
  private readonly refusedAtMs = new Map<string, number>();

  constructor(private readonly log: Log) {}

  async readFailures(repository: GitHubRepository, commit: string): Promise<FailedCheck[]> {
    const failures: FailedCheck[] = [];
    const newlyRefused: string[] = [];
    try {
      for (const [permission, read] of Object.entries(sources)) {
        if (Date.now() - (this.refusedAtMs.get(permission) ?? 0) < hourMs) continue;
        const found = await unlessForbidden(read(repository, commit));
        if (found) {
          failures.push(...found);
          this.refusedAtMs.delete(permission);
        } else {
          if (!this.refusedAtMs.has(permission)) newlyRefused.push(permission);
          this.refusedAtMs.set(permission, Date.now());
        }
      }
    } finally {
      if (newlyRefused.length > 0) this.warn(repository, newlyRefused);
    }
    return failures;
  }

  private warn({ info }: GitHubRepository, permissions: readonly string[]): void {
    this.log.warn(
      `The GitHub token may not read ${permissions.join(" or ")}, so agents are not told when those fail. ` +
        "Give it that read permission, or use a classic token with the repo scope.",
      { repo: info.full_name },
    );
  }
}

/** A 403 that is a rate limit arrives as `RateLimited`, with another status, and is thrown. */
async function unlessForbidden<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof GitHubError && error.status === 403) return undefined;
    throw error;
  }
}
