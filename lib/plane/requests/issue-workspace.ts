/** An issue's workspace settings, as a request changes them. */
import type { Config } from "../../model/config.js";
import { lookUp } from "../../model/fields.js";
import type { IssueUpdate } from "../../model/issue.js";
import type { Issue } from "../../model/stored/issue.js";
import {
  formatWorkspaceId,
  inheritedWorkspaceId,
  mayBeRenamed,
  ownModeOf,
  parseWorkspaceId,
  whyNoIsolation,
} from "../../rules/workspace-binding.js";
import { loadAncestors } from "../issues/find.js";
import { RequestError } from "../replies/request-error.js";
import { kinds } from "../store/kinds.js";
import { readRows, rows } from "../store/rows.js";
import type { Transaction } from "../store/transaction.js";

function invalid(message: string): RequestError {
  return new RequestError("invalid", "invalid_workspace", message);
}

/** Applies a request's workspace fields. `edited` already has its project and parent. */
export async function chooseWorkspace(
  tx: Transaction,
  config: Config,
  before: Issue | undefined,
  edited: Issue,
  request: IssueUpdate,
): Promise<Issue> {
  const { executionWorkspacePreference: preference, executionWorkspaceSettings: settings } =
    request;
  const isMoved = before?.project !== edited.project;
  const kept = before && isMoved ? await moveWorktree(tx, config, before, edited) : undefined;
  const isReset = isMoved && kept === undefined;
  const issue = isReset
    ? { ...edited, preference: null, workspaceId: null, settings: null }
    : { ...edited, workspaceId: kept ?? edited.workspaceId };
  // A client that sends back the issue as it read it does not mean to choose a workspace.
  const isEcho =
    request.executionWorkspaceId === before?.workspaceId &&
    (preference !== "reuse_existing" || kept !== undefined);
  const named = isEcho ? undefined : request.executionWorkspaceId;
  const isAdopted = issue.followsParent && issue.parentId !== before?.parentId;
  const isChosen = [preference, settings, named].some((field) => field !== undefined);
  if (!isReset && !isAdopted && !isChosen) return issue;

  const parent = await tx.peek(kinds.issue, issue.parentId);
  const hasParentHere = parent !== undefined && parent.project === issue.project;
  if (settings !== undefined) issue.settings = settings;
  if (preference !== undefined) issue.preference = preference;
  else if (named) issue.preference = "reuse_existing";
  else if (settings?.mode) issue.preference = null;
  else if (isReset && hasParentHere && issue.project !== null) issue.preference = "reuse_existing";

  const isRechosen =
    issue.preference !== edited.preference || ownModeOf(issue) !== ownModeOf(edited);
  if (named !== undefined) issue.workspaceId = named;
  else if (isRechosen || (isAdopted && hasParentHere)) issue.workspaceId = null;
  if (issue.workspaceId !== before?.workspaceId) issue.followsParent = false;

  if (issue.preference !== "reuse_existing") {
    if (named)
      throw invalid("executionWorkspaceId needs executionWorkspacePreference: reuse_existing.");
    const why = ownModeOf(issue) === "isolated_workspace" && whyNoIsolation(config, issue.project);
    if (why) throw invalid(`isolated_workspace cannot be used, because ${why}.`);
  } else if (named) {
    if (isReset || named !== before?.workspaceId) await checkNamed(tx, issue, named);
  } else if (issue.workspaceId === null) {
    if (!hasParentHere) {
      throw invalid(
        "reuse_existing needs an executionWorkspaceId, or a parent in the same project.",
      );
    }
    // The workspace is bound before the first run, so that the worktree is kept meanwhile.
    issue.workspaceId = inheritedWorkspaceId(config, [issue, ...(await loadAncestors(tx, issue))]);
    issue.followsParent = true;
  }
  return issue;
}

/**
 * Moves an issue's worktree to a renamed project, with the same path and branch. Returns the
 * worktree's new id, or undefined if the issue is to get a new workspace.
 */
async function moveWorktree(
  tx: Transaction,
  config: Config,
  before: Issue,
  { project }: Issue,
): Promise<string | undefined> {
  const old = parseWorkspaceId(before.workspaceId);
  if (old?.type !== "worktree" || project === null) return undefined;
  if (!mayBeRenamed(config, old.project, project)) return undefined;
  const id = formatWorkspaceId({ ...old, project });
  // Another issue that uses the worktree may have moved it already.
  if (await tx.get(kinds.worktree, id)) return id;
  const worktree = await tx.get(kinds.worktree, formatWorkspaceId(old));
  if (!worktree || worktree.state === "removing") return undefined;
  if (lookUp(config.projects, old.project)) {
    // The worktree stays with any other open issue that can still run in the old project.
    const users = await readRows(tx.plane.table, rows.worktreeUser, worktree.id, { limit: 2 });
    if (users.some(({ issueId }) => issueId !== before.id)) return undefined;
  }
  tx.delete(kinds.worktree, worktree.id);
  tx.schedule(kinds.worktree, { ...worktree, id, project });
  return id;
}

async function checkNamed(tx: Transaction, issue: Issue, id: string): Promise<void> {
  const workspace = parseWorkspaceId(id);
  if (!workspace || (workspace.type === "worktree" && !(await tx.peek(kinds.worktree, id)))) {
    throw invalid(
      `There is no workspace "${id}". Use the executionWorkspaceId of an issue that has run.`,
    );
  }
  if ((workspace.type === "agent" ? null : workspace.project) !== issue.project) {
    throw invalid(
      `Workspace ${id} is not in this issue's project. Move the issue, or name another.`,
    );
  }
}
