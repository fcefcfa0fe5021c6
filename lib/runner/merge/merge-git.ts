/** The git that a merge runs. */
import type { LocalRepository } from "../git/repository.js";
import type { MergeRefusal } from "./merge-loop.js";

/** The first version with `git merge-tree --write-tree`. */
const oldestGit = { major: 2, minor: 38 };

export function refusal(message: string): MergeRefusal {
  return { outcome: "refused", message };
}

/** An agent can write replace refs and grafts, which make a commit seem to have other contents. */
export const trueHistory = {
  env: { GIT_NO_REPLACE_OBJECTS: "1", GIT_GRAFT_FILE: "/dev/null" },
  // In git 2.39, a repository's `core.useReplaceRefs=true` overrides the variable.
  settings: ["core.useReplaceRefs=false", "advice.graftFileDeprecated=false"],
};

export function withTrueHistory(repository: LocalRepository): LocalRepository {
  return { ...repository, git: repository.git.with(trueHistory.env, trueHistory.settings) };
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
