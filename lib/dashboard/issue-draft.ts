/** The issue form's values, and their conversion to a request. */
import * as z from "zod";
import { type IssueSummary, IssueUpdate, type IssueView } from "../model/issue.js";
import type { AgentView, ProjectView } from "../model/operations.js";

export interface Choices {
  readonly projects: readonly ProjectView[];
  readonly agents: readonly AgentView[];
}

export const fieldLabels = {
  title: "Title",
  description: "Description",
  project: "Project",
  assignee: "Assignee",
  model: "Model",
  status: "Status",
  priority: "Priority",
  parent: "Parent",
  /** Its value is separated by commas or spaces. */
  blockedBy: "Blocked by",
  /** Its value is a mode, or `reuse_existing`. */
  workspace: "Workspace",
  concurrency: "Sharing",
} as const;
export type FieldName = keyof typeof fieldLabels;
export type Values = Readonly<Record<FieldName, string>>;

const FieldName = z.enum(Object.keys(fieldLabels) as FieldName[]);
const SomeValues = z.partialRecord(FieldName, z.string()).default({});

/** Only what the person has touched is kept. Every other field follows its default, or the issue. */
export const IssueDraft = z.object({
  edits: SomeValues,
  /** For an existing issue: each field's saved value when the person began to edit it. */
  bases: SomeValues,
  /** For a new issue: its idempotency key, from the first try on. */
  key: z.string().optional(),
});
export type IssueDraft = z.infer<typeof IssueDraft>;
export type Edits = IssueDraft["edits"];

export const emptyDraft: IssueDraft = { edits: {}, bases: {} };

export function namesIn(edits: Edits): FieldName[] {
  return FieldName.options.filter((name) => edits[name] !== undefined);
}

/** The edits that differ from `values`. */
export function differing(edits: Edits, values: Edits): Edits {
  const names = namesIn(edits).filter((name) => edits[name]?.trim() !== values[name]?.trim());
  return Object.fromEntries(names.map((name) => [name, edits[name]]));
}

/** A workspace choice belongs to its project, so it does not follow the issue to another. */
export function withEdit(edits: Edits, name: FieldName, value: string): Edits {
  const { workspace: _workspace, concurrency: _concurrency, ...others } = edits;
  return { ...(name === "project" ? others : edits), [name]: value };
}

/** The edited fields that someone else has since saved with another value. */
export function conflictsOf({ edits, bases }: IssueDraft, saved: Values): FieldName[] {
  return namesIn(differing(edits, saved)).filter(
    (name) => bases[name] !== undefined && bases[name] !== saved[name],
  );
}

function defaultsOf(
  { projects }: Choices,
  name: string,
): Pick<Values, "workspace" | "concurrency"> {
  const project = projects.find(({ id }) => id === name);
  return {
    workspace: project?.defaultMode ?? "shared_workspace",
    concurrency: project?.sharedWorkspaceConcurrency ?? "auto",
  };
}

/** As in the API, a child takes its parent's project and workspace unless others are chosen. */
export function newValues(edits: Edits, choices: Choices, parent?: IssueSummary): Values {
  const only = (items: readonly { id: string }[]): string =>
    items.length === 1 ? (items[0]?.id ?? "") : "";
  const project = edits.project ?? (parent ? (parent.project ?? "") : only(choices.projects));
  const followsParent = project !== "" && parent?.project === project;
  const defaults = defaultsOf(choices, project);
  const chosen = edits.workspace === "reuse_existing" ? undefined : edits.workspace;
  return {
    ...{ title: "", description: "", model: "", parent: "", blockedBy: "" },
    ...{ project, assignee: only(choices.agents), status: "todo", priority: "medium" },
    ...defaults,
    ...edits,
    workspace: chosen ?? (followsParent ? "reuse_existing" : defaults.workspace),
  };
}

export function editedValues(edits: Edits, choices: Choices, saved: Values): Values {
  const { project = saved.project } = edits;
  return { ...saved, ...(project !== saved.project && defaultsOf(choices, project)), ...edits };
}

/** `identifiers` maps the ids of the issue's parent and blockers to their identifiers. */
export function savedValues(
  issue: IssueView,
  identifiers: ReadonlyMap<string, string>,
  choices: Choices,
): Values {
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
    model: issue.model ?? "",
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
function workspaceFields(values: Values, choices: Choices): Record<string, unknown> {
  const defaults = defaultsOf(choices, values.project);
  const isReuse = values.workspace === "reuse_existing";
  return {
    executionWorkspacePreference: isReuse ? "reuse_existing" : null,
    executionWorkspaceSettings: {
      mode: isReuse || values.workspace === defaults.workspace ? undefined : values.workspace,
      sharedWorkspaceConcurrency:
        values.concurrency === defaults.concurrency ? undefined : values.concurrency,
    },
  };
}

/** The fields that differ from `saved`, or all of them. Throws if a value is not valid. */
export function requestOf(values: Values, choices: Choices, saved?: Values): IssueUpdate {
  const fields = {
    title: values.title,
    description: values.description,
    project: values.project || null,
    assignee: values.assignee || null,
    model: values.model.trim() || null,
    status: values.status,
    priority: values.priority,
    parent: values.parent.trim() || null,
    blockedBy: values.blockedBy.split(/[\s,]+/).filter(Boolean),
  };
  const isChanged = (name: string): boolean =>
    !saved || Reflect.get(saved, name) !== Reflect.get(values, name);
  const request = IssueUpdate.safeParse({
    ...Object.fromEntries(Object.entries(fields).filter(([name]) => isChanged(name))),
    ...(["project", "workspace", "concurrency"].some(isChanged) &&
      workspaceFields(values, choices)),
  });
  if (request.success) return request.data;
  const problems = request.error.issues.map(({ path: [name], message }) => {
    const field = FieldName.safeParse(name).data;
    return field ? `${fieldLabels[field]} ${message}.` : message;
  });
  throw new Error(problems.join(" "));
}
