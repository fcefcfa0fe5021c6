/** Builds a merge commit in the object store, without a work tree or an index. */
import { limits } from "../../model/limits.js";
import { errorOutputOf, type GitCli, linesOf } from "../git/git.js";
import { refusal } from "./merge-git.js";
import type { BuiltCandidate } from "./merge-loop.js";

const fallbackIdentity = { NAME: "Wakelock", EMAIL: "wakelock@wakelock.invalid" };

/** Git's own merge of text, in the form of a merge driver. */
const textDriver = "git merge-file --quiet %A %O %B || exit 1";

export async function buildCandidate(
  git: GitCli,
  oldTarget: string,
  head: string,
  message: string,
): Promise<BuiltCandidate> {
  if (!(await git.resolveCommit(head))) {
    return refusal(`The runner's repository has no commit ${head}. Run the issue again.`);
  }
  // Renormalising would run content filters, and a default of `union` would hide conflicts.
  const settings = ["merge.renormalize=false", "merge.default=text"];
  const drivers = await git.ask(["config", "--name-only", "--get-regexp", "^merge\\..*\\.driver$"]);
  // A driver's name may contain `=`, which `-c` cannot express.
  const overrides = linesOf(drivers).map((key) => `--config-env=${key}=WAKELOCK_TEXT_DRIVER`);
  const mergeTree = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"];
  const result = await git
    .with({ WAKELOCK_TEXT_DRIVER: textDriver }, settings)
    .attempt([...overrides, ...mergeTree, oldTarget, head]);
  const [tree, ...files] = linesOf(result.stdout, "\0");
  if (tree === undefined || (result.exitCode !== 0 && result.exitCode !== 1)) {
    return refusal(`git cannot merge ${head}: ${errorOutputOf(result)}`);
  }
  if (result.exitCode === 1) {
    const listed = files.slice(0, limits.listedCommits);
    return { outcome: "conflict", files: listed.map((f) => f.slice(0, limits.pathCharacters)) };
  }
  const commitTree = ["commit-tree", "-p", oldTarget, "-p", head, tree];
  const stdin = `${message.replaceAll("\0", "").trimEnd()}\n`;
  return { outcome: "built", commit: await (await withIdentity(git)).run(commitTree, { stdin }) };
}

/** The user's own identity if they have set one, and else Wakelock's. */
async function withIdentity(git: GitCli): Promise<GitCli> {
  const env: Record<string, string> = {};
  for (const role of ["AUTHOR", "COMMITTER"]) {
    if (await git.with({}, ["user.useConfigOnly=true"]).ask(["var", `GIT_${role}_IDENT`])) continue;
    env[`GIT_${role}_NAME`] = fallbackIdentity.NAME;
    env[`GIT_${role}_EMAIL`] = fallbackIdentity.EMAIL;
  }
  return git.with(env);
}
