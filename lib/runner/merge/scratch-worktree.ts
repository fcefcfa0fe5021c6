/** Verifies a candidate in a worktree of its own, which is made as an ephemeral workspace is. */
import { join } from "node:path";
import type { Verify } from "../../model/config.js";
import { messageOf } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import type { FailureCode, RunSpec, WorkspaceSpec } from "../../model/protocol.js";
import { gitSettingsEnv } from "../environments/git-settings.js";
import { invalidWorkspace } from "../git/git.js";
import { findWorktree, type LocalRepository } from "../git/repository.js";
import { trueHistory } from "../git/target.js";
import type { Env } from "../machine/programs.js";
import type { Shortages } from "../machine/shortages.js";
import { RunFailure } from "../processes/run-failure.js";
import { readStatus } from "../workspaces/issue-worktree.js";
import { type PreparedWorkspace, prepareWorkspace } from "../workspaces/prepare.js";
import { scratchPrefix } from "../workspaces/removal.js";
import { runVerify } from "../workspaces/verify.js";
import type { CandidateVerification, MergeSteps } from "./merge-loop.js";

interface ScratchRequest extends Pick<MergeSteps, "withoutStop"> {
  readonly repository: LocalRepository;
  readonly spec: RunSpec;
  readonly verify: Verify;
  /** The agent's variables. */
  readonly env: Env;
  readonly shortages: Shortages;
}

/** The machine was short of something, so a failure says nothing about the candidate. */
export class ShortageError extends Error {}

const listedFiles = 20;

/** The failures of the project's own commands, which the candidate's code may have caused. */
const candidateFailures: readonly FailureCode[] = ["provision_failed", "service_failed"];

/** A failure to provision counts against the candidate only if the target can be provisioned. */
export async function verifyCandidate(
  request: ScratchRequest,
  commit: string,
): Promise<CandidateVerification> {
  const { git } = request.repository;
  const problem = await inScratchWorktree(request, commit, (workspace) =>
    findProblem(request, workspace, commit),
  );
  if (problem === undefined) return { outcome: "passed" };
  const shown = (text: string, characters: number): string =>
    git.context.redactor.redact(text).slice(0, characters);
  if (problem instanceof RunFailure) {
    git.context.log("Preparing the target alone, to see whether the change is the cause");
    const target = await git.run(["rev-parse", `${commit}^`]);
    if (await inScratchWorktree(request, target, async () => undefined)) {
      const message = `The target cannot be prepared either, without the change: ${problem.message}`;
      return { outcome: "transient", message: shown(message, limits.errorMessageCharacters) };
    }
  }
  const output = typeof problem === "string" ? problem : problem.message;
  return { outcome: "failed", output: shown(output, limits.excerptCharacters) };
}

/** Returns the problem that `check` finds, or the failure of the project's own set-up. */
async function inScratchWorktree(
  request: ScratchRequest,
  commit: string,
  check: (workspace: PreparedWorkspace) => Promise<string | undefined>,
): Promise<string | RunFailure | undefined> {
  const { repository, spec, shortages, withoutStop } = request;
  const { context } = repository.git;
  const workspace = scratchSpecOf(request, commit);
  const env = {
    ...request.env,
    ...trueHistory.env,
    ...gitSettingsEnv(trueHistory.settings, request.env),
  };
  let problem: string | RunFailure | undefined = `${workspace.path} is in use.`;
  await context.ifFolderIsFree(workspace.path, async () => {
    try {
      const prepared = await prepareWorkspace(context, { ...spec, workspace }, env);
      problem = await check(prepared);
    } catch (error) {
      if (!(error instanceof RunFailure && candidateFailures.includes(error.code))) throw error;
      const shortage = shortages.findInWorkspace(workspace.path);
      if (shortage) throw new ShortageError(shortage);
      problem = error;
    } finally {
      await withoutStop(async () => {
        const errors = await context.unwind();
        for (const error of errors) context.log(`Could not clean up: ${messageOf(error)}`);
      });
    }
  });
  return problem;
}

function scratchSpecOf({ repository, spec }: ScratchRequest, commit: string): WorkspaceSpec {
  const id = scratchPrefix + spec.runId;
  return {
    id,
    kind: "ephemeral",
    path: join(repository.git.context.directories.root, "ephemeral", id),
    exclusive: true,
    checkout: { path: repository.checkout, repoUrl: null },
    branch: null,
    parentBranch: null,
    movedFrom: null,
    strategy: { ...spec.workspace.strategy, baseRef: commit },
  };
}

/** Undefined if the command passes, with exactly `commit` checked out before and after. */
async function findProblem(
  { repository, spec, verify, shortages }: ScratchRequest,
  workspace: PreparedWorkspace,
  commit: string,
): Promise<string | undefined> {
  const gitData = await findWorktree(repository, workspace.cwd);
  if (!gitData) throw invalidWorkspace(`git does not list the worktree ${workspace.cwd}.`);
  const worktree = { environment: workspace, repository, gitData, branch: "", base: commit };
  async function findChange(): Promise<string | undefined> {
    const { head, uncommittedFiles: files } = await readStatus(worktree);
    if (head !== commit) return "moved HEAD.";
    if (files.length === 0) return undefined;
    return `left files that are not committed or ignored:\n${files.slice(0, listedFiles).join("\n")}`;
  }

  const before = await findChange();
  if (before) return `The verify command was not run: preparing a clean checkout ${before}`;
  // The user's SSH agent may be what the runner pushes with.
  const withheld: Env = spec.workspace.mergesInto === "remote" ? { SSH_AUTH_SOCK: "" } : {};
  const launch: PreparedWorkspace["launch"] = (argv, extraEnv) =>
    workspace.launch(argv, { ...extraEnv, ...withheld });
  const result = await runVerify({ ...workspace, launch }, verify, shortages);
  if (result.outcome === "shortage") throw new ShortageError(result.message);
  if (!result.verification.passed) return result.verification.output;
  const after = await findChange();
  return after && `The verify command succeeded, but that does not count: it ${after}`;
}
