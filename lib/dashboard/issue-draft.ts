/** The issue form's values, and their conversion to a request. */
import { describeProblems } from "../model/fields.js";
import { IssueUpdate, type IssueView } from "../model/issue.js";
import type { AgentView, ProjectView } from "../model/operations.js";

export interface Choices {
  readonly projects: readonly ProjectView[];
  readonly agents: readonly AgentView[];
}

export interface Draft {
  readonly title: string;
  readonly description: string;
  readonly project: string;
  readonly assignee: string;
  readonly status: string;
  readonly priority: string;
  readonly parent: string;
  /** Separated by commas or spaces. */
  readonly blockedBy: string;
  /** A mode, or `reuse_existing`. */
  readonly workspace: string;
  readonly concurrency: string;
}

function defaultsOf({ projects }: Choices, name: string): Pick<Draft, "workspace" | "concurrency"> {
  const project = projects.find(({ id }) => id === name);
  return {
    workspace: project?.defaultMode ?? "shared_workspace",
    concurrency: project?.sharedWorkspaceConcurrency ?? "auto",
  };
}

/** A workspace choice belongs to its project, so it does not follow the issue to another. */
export function withProject(draft: Draft, choices: Choices, project: string): Draft {
  return { ...draft, project, ...defaultsOf(choices, project) };
}

export function blankDraft(choices: Choices): Draft {
  const only = (items: readonly { id: string }[]): string =>
    items.length === 1 ? (items[0]?.id ?? "") : "";
  const project = only(choices.projects);
  const texts = { title: "", description: "", parent: "", blockedBy: "" };
  const assignee = only(choices.agents);
  return {
    ...texts,
    project,
    assignee,
    status: "todo",
    priority: "medium",
    ...defaultsOf(choices, project),
  };
}

/** `identifiers` maps the ids of the issue's parent and blockers to their identifiers. */
export function draftOf(
  issue: IssueView,
  identifiers: ReadonlyMap<string, string>,
  choices: Choices,
): Draft {
  const { title, description, status, priority, executionWorkspaceSettings: settings } = issue;
  const preference =
    issue.executionWorkspacePreference === "inherit" ? null : issue.executionWorkspacePreference;
  const defaults = defaultsOf(choices, issue.project ?? "");
  const named = (id: string): string => identifiers.get(id) ?? id;
  return {
    title,
    description,
    status,
    priority,
    project: issue.project ?? "",
    assignee: issue.assignee ?? "",
    parent: issue.parent ? named(issue.parent) : "",
    blockedBy: issue.blockedBy.map(named).join(", "),
    workspace:
      preference === "reuse_existing"
        ? preference
        : (settings?.mode ?? preference ?? defaults.workspace),
    concurrency: settings?.sharedWorkspaceConcurrency ?? defaults.concurrency,
  };
}

/** A choice that is the project's default is not stored, so that the issue follows the project. */
function workspaceFields(draft: Draft, choices: Choices): Record<string, unknown> {
  const defaults = defaultsOf(choices, draft.project);
  const isReuse = draft.workspace === "reuse_existing";
  return {
    executionWorkspacePreference: isReuse ? "reuse_existing" : null,
    executionWorkspaceSettings: {
      mode: isReuse || draft.workspace === defaults.workspace ? undefined : draft.workspace,
      sharedWorkspaceConcurrency:
        draft.concurrency === defaults.concurrency ? undefined : draft.concurrency,
    },
  };
}

/**
 * The fields that differ from `before`, or all of them. Sending no others means that an edit does
 * not undo what a run has changed since the form was opened. Throws if a value is not valid.
 */
export function requestOf(draft: Draft, choices: Choices, before?: Draft): IssueUpdate {
  const fields = {
    title: draft.title,
    description: draft.description,
    project: draft.project || null,
    assignee: draft.assignee || null,
    status: draft.status,
    priority: draft.priority,
    parent: draft.parent.trim() || null,
    blockedBy: draft.blockedBy.split(/[\s,]+/).filter(Boolean),
  };
  const isChanged = (name: string): boolean =>
    !before || Reflect.get(before, name) !== Reflect.get(draft, name);
  const request = IssueUpdate.safeParse({
    ...Object.fromEntries(Object.entries(fields).filter(([name]) => isChanged(name))),
    ...(["project", "workspace", "concurrency"].some(isChanged) && workspaceFields(draft, choices)),
  });
  if (!request.success) throw new Error(describeProblems(request.error));
  return request.data;
}
