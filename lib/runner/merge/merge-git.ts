/** The git that a merge runs. */

import type { LocalRepository } from "../git/repository.js";
import { historyOf } from "../git/target.js";
import type { MergeRefusal } from "./merge-loop.js";

/** The first version with `git merge-tree --write-tree`. */
const oldestGit = { major: 2, minor: 38 };

export function refusal(message: string): MergeRefusal {
  return { outcome: "refused", message };
}

export function withTrueHistory(repository: LocalRepository): LocalRepository {
  return { ...repository, git: historyOf(repository) };
}

export async function checkGitVersion({ git }: LocalRepository): Promise<MergeRefusal | undefined> {
  const version = await git.run(["version"]);
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if (major === oldestGit.major ? minor >= oldestGit.minor : major > oldestGit.major) return;
  return refusal(
    `Merging needs git ${oldestGit.major}.${oldestGit.minor} or later, and the runner has ` +
      `${version}. Upgrade git there.`,
  );
}
