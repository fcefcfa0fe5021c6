/** Which execution workspace an issue uses, before any machine is involved. */

import { type Config, defaultModeOf, type Project, type WorkspaceMode } from "../model/config.js";
import { lookUp } from "../model/fields.js";
import { isClosed } from "../model/issue.js";
import type { Issue } from "../model/stored/issue.js";

export type WorkspaceRef =
  | { readonly type: "agent"; readonly agent: string }
  | { readonly type: "project"; readonly project: string }
  | { readonly type: "worktree"; readonly project: string; readonly identifier: string };

export function formatWorkspaceId(ref: WorkspaceRef): string {
  if (ref.type === "agent") return `agent:${ref.agent}`;
  if (ref.type === "project") return `project:${ref.project}`;
  return `worktree:${ref.project}:${ref.identifier}`;
}

export function parseWorkspaceId(id: string | null): WorkspaceRef | undefined {
  const [, type, name, identifier] = /^(\w+):([\w-]+)(?::([\w-]+))?$/.exec(id ?? "") ?? [];
  if (name === undefined) return undefined;
  if (identifier) return type === "worktree" ? { type, project: name, identifier } : undefined;
  if (type === "agent") return { type, agent: name };
  return type === "project" ? { type, project: name } : undefined;
}

/** The id of the worktree that an issue is bound to or last used, if any. */
export function worktreeIdOf(issue: Issue | undefined): string | undefined {
  return issue?.workspaceId?.startsWith("worktree:") ? issue.workspaceId : undefined;
}

/** The id of the worktree that an issue keeps from being removed, if any. */
export function worktreeInUse(issue: Issue): string | undefined {
  return isClosed(issue.status) ? undefined : worktreeIdOf(issue);
}

/** The mode that an issue asks for itself. */
export function ownModeOf({ settings, preference }: Issue): WorkspaceMode | undefined {
  const isMode = preference === "isolated_workspace" || preference === "shared_workspace";
  return settings?.mode ?? (isMode ? preference : undefined);
}

/** `lineage` is the issue and then its ancestors. It is empty for a task-less run. */
export function workspaceOf(
  config: Config,
  agent: string,
  lineage: readonly Issue[],
): WorkspaceRef {
  const [issue, ...ancestors] = lineage;
  if (issue?.preference === "reuse_existing") {
    const [parent] = ancestors;
    const named = parseWorkspaceId(issue.workspaceId);
    if (named) return named;
    if (parent?.project === issue.project) {
      const parents = parseWorkspaceId(parent.workspaceId);
      return parents ?? workspaceOf(config, parent.assignee ?? agent, ancestors);
    }
  }
  if (!issue?.project) return { type: "agent", agent };

  const { project, identifier } = issue;
  const mode = ownModeOf(issue) ?? defaultModeOf(config, lookUp(config.projects, project));
  return mode === "isolated_workspace"
    ? { type: "worktree", project, identifier }
    : { type: "project", project };
}

/**
 * Returns the workspace that a child inherits from its parent. Without a project it returns null,
 * because that workspace is an agent's folder, and the agent is known only at the first run.
 */
export function inheritedWorkspaceId(config: Config, lineage: readonly Issue[]): string | null {
  const workspace = workspaceOf(config, "", lineage);
  return workspace.type === "agent" ? null : formatWorkspaceId(workspace);
}

/** Why a project's issues cannot have worktrees, if they cannot. */
export function whyNoIsolation(config: Config, project: string | null): string | undefined {
  if (!config.settings.enableIsolatedWorkspaces) return "settings.enableIsolatedWorkspaces is off";
  if (project === null) return "the issue has no project";
  if (!lookUp(config.projects, project)?.workspace) return `project ${project} has no workspace`;
  return undefined;
}

/**
 * Whether `to` may be the project `from` under a new name: it has the same repository, or `from`
 * has left the config. In the second case only the runner can compare the repositories.
 */
export function mayBeRenamed(config: Config, from: string, to: string): boolean {
  if (whyNoIsolation(config, to) !== undefined) return false;
  const [old, current] = [from, to].map((name) => lookUp(config.projects, name));
  const repositoryOf = (project?: Project): string | undefined =>
    project?.workspace?.cwd ?? project?.workspace?.repoUrl;
  return old === undefined || repositoryOf(old) === repositoryOf(current);
}
