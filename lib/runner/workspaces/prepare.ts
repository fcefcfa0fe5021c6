import { join } from "node:path";
import { isConfined } from "../../model/config.js";
import type { RunSpec, WorkspaceSpec } from "../../model/protocol.js";
import type { ServiceAddress } from "../adapters/adapter.js";
import { driverOf } from "../environments/drivers.js";
import { openEnvironment, type RunEnvironment } from "../environments/run-environment.js";
import { errorOutputOf, invalidWorkspace } from "../git/git.js";
import { replaceFile } from "../machine/files.js";
import type { Env } from "../machine/programs.js";
import type { RunContext } from "../processes/run-context.js";
import { RunFailure } from "../processes/run-failure.js";
import { runCommand } from "./commands.js";
import { type IssueWorktree, readPosition } from "./issue-worktree.js";
import { provision } from "./provision.js";
import { stateDirectory } from "./record.js";
import { startServices } from "./services.js";
import { tearDownIfMade, tearDownLeftovers } from "./teardown.js";
import { openWorkspace } from "./workspace.js";

/** A run's environment, with its folder provisioned and its services up. */
export interface PreparedWorkspace extends RunEnvironment {
  readonly services: readonly ServiceAddress[];
  /** Set if the folder is an issue's worktree. */
  readonly worktree: IssueWorktree | undefined;
  /** Whether the agent's session will still be there for its next run. */
  readonly keepsSession: boolean;
  /** Runs the `finishCommand`. Call it after a success. */
  finish(summary: string | undefined): Promise<void>;
}

/**
 * The caller holds the folder's lock, and calls `context.unwind` later, even if this throws.
 * `onWorktree` gets an issue's worktree before it is provisioned, since that step may throw.
 */
export async function prepareWorkspace(
  context: RunContext,
  spec: RunSpec,
  env: Env,
  onWorktree?: (worktree: IssueWorktree) => void,
): Promise<PreparedWorkspace> {
  const { agentId, agent, workspace } = spec;
  if (driverOf(spec.environment).isOffline && Object.keys(spec.services).length > 0) {
    throw new RunFailure(
      "service_failed",
      "The project has services, which an agent cannot reach from a sandbox with network: false. " +
        "Remove one of the two settings.",
    );
  }

  if (workspace.kind === "ephemeral") {
    context.defer(() => tearDownLeftovers(context));
    context.defer(() => tearDownIfMade(context, workspace));
  }
  const { gitData, record, repository, catchUpTo } = await openWorkspace(context, spec, env);
  const environment = await openEnvironment(context, {
    agentId,
    environment: spec.environment,
    mode: agent.isolation,
    cwd: workspace.path,
    state: stateDirectory(context, workspace),
    gitData,
    env,
  });

  if (catchUpTo !== undefined) await catchUp(environment, workspace, catchUpTo);
  const branch = workspace.kind === "worktree" ? workspace.branch : null;
  const worktree =
    branch !== null && repository && gitData && record
      ? { environment, repository, gitData, branch, base: record.baseRef }
      : undefined;
  if (worktree) onWorktree?.(worktree);
  const confined = isConfined(spec.environment.kind);
  // A person may have come to find out why provisioning fails.
  if (record && gitData && spec.role !== "takeover")
    await provision(environment, confined, gitData, record);
  const services = await startServices(environment, spec.services);

  return {
    ...environment,
    env: { ...environment.env, ...services.env },
    launch: (argv, extraEnv) => environment.launch(argv, { ...services.env, ...extraEnv }),
    services: services.addresses,
    worktree,
    keepsSession: agent.isolation !== "run",
    async finish(summary) {
      // A mentioned agent and a reviewer have only been asked to read and comment.
      const onlyReads = spec.role === "mentioned" || spec.role === "reviewer";
      if (record?.spec.strategy.finishCommand === undefined || onlyReads) return;
      // Uncommitted files do not hold the command back, since it may be what commits them.
      if (spec.mustCommit && worktree && (await readPosition(worktree)).state !== "on_branch") {
        return context.log(
          "finishCommand is not run: the worktree is off its branch, or in a rebase or a merge.",
        );
      }
      const file = join(context.scratchDirectory, "summary.md");
      await replaceFile(file, summary ?? "");
      await runCommand(environment, record, "finishCommand", { WAKELOCK_SUMMARY_FILE: file });
    },
  };
}

/** Merges what another machine pushed. This git reads the worktree's files, so it runs confined. */
async function catchUp(
  { context, launch }: RunEnvironment,
  spec: WorkspaceSpec,
  commit: string,
): Promise<void> {
  const merge = launch(["git", "merge", "--ff-only", "--quiet", commit]);
  const result = await context.exec({ ...merge, output: "log" });
  if (result.exitCode !== 0) {
    throw invalidWorkspace(
      `The worktree ${spec.path} cannot be brought up to what ${spec.movedFrom} pushed to ` +
        `${spec.branch}: ${errorOutputOf(result)}\nMerge the two there.`,
    );
  }
  context.madeWorktree = true;
}
