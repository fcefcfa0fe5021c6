import { Concurrency, WorkspaceMode } from "../../model/config.js";
import { Priority } from "../../model/fields.js";
import { IssueStatus, type IssueUpdate, WorkspacePreference } from "../../model/issue.js";
import { choose, readText } from "../input.js";

/** The options that `issue create` and `issue update` share. `--no-NAME` gives false. */
export interface FieldOptions {
  readonly description?: string;
  readonly descriptionFile?: string;
  readonly project?: string | false;
  readonly assignee?: string | false;
  readonly parent?: string | false;
  readonly blockedBy?: string[] | false;
  readonly status?: string;
  readonly priority?: string;
  readonly model?: string | false;
  readonly workspace?: string;
  readonly concurrency?: string;
}

/** The fields that the options set. The others are undefined, and so are not sent. */
export async function readFields(options: FieldOptions): Promise<IssueUpdate> {
  const preference = preferenceOf(options.workspace);
  const mode = WorkspaceMode.safeParse(preference).data;
  const concurrency = choose("--concurrency", options.concurrency, Concurrency.options);
  return {
    status: choose("--status", options.status, IssueStatus.options),
    priority: choose("--priority", options.priority, Priority.options),
    model: orNull(options.model),
    project: orNull(options.project),
    assignee: orNull(options.assignee),
    parent: orNull(options.parent),
    blockedBy: options.blockedBy === false ? [] : options.blockedBy,
    executionWorkspacePreference: preference,
    // Clearing the id makes `reuse` bind the issue to its current parent's workspace.
    executionWorkspaceId: preference === "reuse_existing" ? null : undefined,
    executionWorkspaceSettings:
      preference || concurrency ? { mode, sharedWorkspaceConcurrency: concurrency } : undefined,
    description: await readText("description", options.description, options.descriptionFile),
  };
}

/** An agent may be written as it is mentioned, with an @. */
function orNull(name: string | false | undefined): string | null | undefined {
  return name === false || name === "" ? null : name?.replace(/^@/, "");
}

/** Accepts a preference by its first word, such as `isolated` for `isolated_workspace`. */
function preferenceOf(given: string | undefined): IssueUpdate["executionWorkspacePreference"] {
  const firstWord = (text: string): string => text.replace(/[_-](workspace|existing)$/i, "");
  const known = WorkspacePreference.options;
  const word = choose("--workspace", given && firstWord(given), known.map(firstWord));
  return known.find((preference) => firstWord(preference) === word);
}
