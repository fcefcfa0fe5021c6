/** Turns an execution workspace into a folder on a runner's volume. */
import { posix } from "node:path";
import {
  type Agent,
  type Concurrency,
  type Config,
  defaultConcurrencyOf,
  type Project,
  strategyOf,
} from "../model/config.js";
import { lookUp } from "../model/fields.js";
import type { Issue } from "../model/stored/issue.js";
import type { RunnerVolume, Worktree } from "../model/stored/resources.js";
import type { Placement, Run } from "../model/stored/run.js";
import { branchName } from "./branch-name.js";
import { type Failed, misconfigured } from "./decisions.js";
import { formatWorkspaceId, type WorkspaceRef, whyNoIsolation } from "./workspace-binding.js";

export interface PlacementFacts {
  readonly config: Config;
  readonly agent: Agent;
  readonly confined: boolean;
  readonly runnerVolume: RunnerVolume;
  readonly workspace: WorkspaceRef;
  /** The run's issue and then its ancestors. */
  readonly lineage: readonly Issue[];
  /** The issue that the workspace is named after, if it is a worktree. */
  readonly owner: Issue | undefined;
  /** The workspace's record, if it is a worktree that has been claimed before. */
  readonly worktree: Worktree | undefined;
  readonly parentWorktree: Worktree | undefined;
}

/**
 * A folder is known by its volume and path, whichever workspace leads to it. A merge's target
 * branch is locked and waited for as if it were a folder.
 */
export function folderIdOf({
  volume,
  path,
  targetId,
}: Pick<Placement, "volume" | "path" | "targetId">): string {
  return targetId === undefined ? `${volume}:${path}` : `target:${targetId}`;
}

export function policyOf(config: Config, issue: Issue | undefined): Concurrency {
  const project = lookUp(config.projects, issue?.project ?? null);
  return issue?.settings?.sharedWorkspaceConcurrency ?? defaultConcurrencyOf(project);
}

export function placementOf(run: Run, facts: PlacementFacts): Placement | Failed {
  const { config, runnerVolume, workspace, lineage } = facts;
  const refused = refusalOf(facts);
  if (refused) return refused;

  const checkout =
    workspace.type === "agent" ? null : checkoutOf(config, runnerVolume, workspace.project);
  const common = {
    workspaceId: formatWorkspaceId(workspace),
    volume: runnerVolume.volume,
    checkout,
    branch: null,
    parentBranch: null,
    movedFrom: null,
  };
  if (workspace.type === "worktree") {
    return { ...common, kind: "worktree", exclusive: true, ...worktreeOf(run, workspace, facts) };
  }
  if (facts.agent.isolation === "run") {
    const path = posix.join(runnerVolume.root, "ephemeral", run.id);
    return { ...common, kind: "ephemeral", exclusive: true, path };
  }
  const exclusive = policyOf(config, lineage[0]) === "exclusive";
  if (checkout !== null) return { ...common, kind: "shared", exclusive, path: checkout };

  const name = workspace.type === "agent" ? workspace.agent : workspace.project;
  const path = posix.join(runnerVolume.root, `${workspace.type}s`, name);
  return { ...common, kind: "managed", exclusive, path };
}

export function trustAllows(project: Project, isolated: boolean, confined: boolean): boolean {
  return project.trust === "trusted" || (isolated && confined);
}

function refusalOf({ config, workspace, confined, lineage }: PlacementFacts): Failed | undefined {
  const name = lineage[0]?.project ?? null;
  if (name === null) return undefined;
  const project = lookUp(config.projects, name);
  if (!project) {
    const fix = "Add it again, or move the issue to another project.";
    return misconfigured("project_not_found", `Project ${name} is not in the config. ${fix}`);
  }
  const isolated = workspace.type === "worktree";
  if (!trustAllows(project, isolated, confined)) {
    return misconfigured(
      "untrusted_project",
      `Project ${name} is untrusted, so it runs only in an isolated workspace on a sandbox, ` +
        `plugin or kubernetes environment. Change ${
          isolated ? "the agent's environment" : "the issue's workspace to isolated_workspace"
        }.`,
    );
  }
  const why = isolated ? whyNoIsolation(config, name) : undefined;
  if (why === undefined) return undefined;
  const message = `The issue needs a worktree, but ${why}. Change that, or the issue's workspace.`;
  return misconfigured("isolation_unavailable", message);
}

function realPath(runnerVolume: RunnerVolume, path: string): string {
  return posix.resolve("/", lookUp(runnerVolume.realPaths, path) ?? path);
}

function checkoutOf(config: Config, runnerVolume: RunnerVolume, project: string): string | null {
  const workspace = lookUp(config.projects, project)?.workspace;
  if (!workspace) return null;
  return realPath(
    runnerVolume,
    workspace.cwd ?? posix.join(runnerVolume.root, "checkouts", project),
  );
}

function worktreeOf(
  run: Run,
  { project, identifier }: WorkspaceRef & { type: "worktree" },
  { config, runnerVolume, owner, worktree, parentWorktree }: PlacementFacts,
): Pick<Placement, "path" | "branch" | "parentBranch" | "movedFrom"> {
  const strategy = strategyOf(lookUp(config.projects, project));
  const parent = strategy.worktreeParentDir ?? posix.join(runnerVolume.root, "worktrees", project);
  const path = posix.join(realPath(runnerVolume, parent), identifier);

  if (worktree) {
    const { branch, parentBranch } = worktree;
    const here = worktree.volume === runnerVolume.volume;
    const movedFrom = here || worktree.state === "planned" ? null : worktree.volume;
    // The runner reports the folders of worktrees that the user has moved.
    const folder = realPath(runnerVolume, posix.dirname(worktree.path));
    const made = posix.join(folder, posix.basename(worktree.path));
    return { path: here ? made : path, branch, parentBranch, movedFrom };
  }
  const branch = owner ? branchName(strategy.branchTemplate, owner, run.agent) : identifier;
  const parentBranch = parentWorktree?.project === project ? parentWorktree.branch : null;
  return { path, branch, parentBranch, movedFrom: null };
}
