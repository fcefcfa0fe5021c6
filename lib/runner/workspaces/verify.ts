/** Runs a project's `verify.command`. */
import type { Verification } from "../../model/change.js";
import type { Verify } from "../../model/config.js";
import { toMs } from "../../model/duration.js";
import { clipBytes } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import { count } from "../../model/phrases.js";
import type { RunEnvironment } from "../environments/run-environment.js";
import { Excerpt } from "../logs/excerpt.js";
import type { Shortages } from "../machine/shortages.js";
import { type HeadStatus, type IssueWorktree, readStatus } from "./issue-worktree.js";

export type VerifyResult =
  | { readonly outcome: "ran"; readonly verification: Verification }
  /** The command failed while the machine was short of something, so it proves nothing. */
  | { readonly outcome: "shortage"; readonly message: string };

const listedFiles = 20;

/**
 * Runs the command in a prepared workspace, and throws if the run is stopped. In an issue's
 * worktree, a pass counts only if the branch's commit is checked out and clean, before and after.
 */
export async function runVerify(
  workspace: RunEnvironment & { readonly worktree?: IssueWorktree | undefined },
  { command, timeout }: Pick<Verify, "command" | "timeout">,
  shortages: Shortages,
): Promise<VerifyResult> {
  const { context, worktree, cwd } = workspace;
  const before = worktree && (await readStatus(worktree));
  const excerpt = new Excerpt();
  const conclude = (passed: boolean, heading: string): VerifyResult => {
    context.log(heading);
    const text = `${context.redactor.redact(heading)}\n\n${excerpt}`.trimEnd();
    const output = text.slice(0, limits.excerptCharacters);
    const head = before?.state === "on_branch" ? before.head : null;
    return { outcome: "ran", verification: { passed, head, output } };
  };
  const subject = `The verify command \`${clipBytes(context.redactor.redact(command), 200)}\``;
  const leftByAgent = before && describeProblem(before, worktree.branch);
  if (leftByAgent) return conclude(false, `${subject} was not run: the agent left ${leftByAgent}`);

  context.log(`Running verify: ${command}`);
  const { exitCode, timedOut } = await context.exec({
    ...workspace.launch(["/bin/sh", "-c", command]),
    output: "log",
    timeoutMs: toMs(timeout),
    onLogged: (text) => excerpt.write(text),
  });
  if (exitCode !== 0 || timedOut) {
    // A shell or a sandbox reports its child's SIGKILL as 137.
    const wasKilled = !timedOut && (exitCode === null || exitCode === 137);
    const message =
      shortages.findInWorkspace(cwd) ??
      shortages.find() ??
      (wasKilled ? shortages.findOomKill() : undefined);
    if (message) return { outcome: "shortage", message };
    if (timedOut) return conclude(false, `${subject} did not end within ${timeout}.`);
    const how = exitCode === null ? "was ended by a signal" : `failed with exit code ${exitCode}`;
    return conclude(false, `${subject} ${how}.`);
  }

  const after = worktree && (await readStatus(worktree));
  const leftByCommand = after && describeProblem(after, worktree.branch);
  const noPass = `${subject} succeeded, but that does not count: the command itself`;
  if (leftByCommand) return conclude(false, `${noPass} left ${leftByCommand}`);
  if (after?.head !== before?.head) return conclude(false, `${noPass} moved HEAD.`);
  return conclude(true, `${subject} passed.`);
}

/** Undefined if the worktree is on its branch and clean. */
function describeProblem(status: HeadStatus, branch: string): string | undefined {
  const { state, currentBranch, uncommittedFiles: files } = status;
  if (state === "rebasing") return "an unfinished rebase. Finish it or abort it.";
  if (state === "merging") return "an unfinished merge. Finish it or abort it.";
  if (state === "off_branch") {
    return `the worktree on ${currentBranch ?? "a detached HEAD"}, and not on ${branch}.`;
  }
  if (files.length === 0) return undefined;
  const advice = `${count(files.length, "uncommitted file")}. Commit, ignore or delete:`;
  return [advice, ...files.slice(0, listedFiles)].join("\n");
}
