/** Turns a request's fields into a changed issue, refusing what its author may not ask. */
import { adapterKinds } from "../../model/adapter-kinds.js";
import type { Config } from "../../model/config.js";
import { lookUp } from "../../model/fields.js";
import type { IssueUpdate } from "../../model/issue.js";
import type { Issue } from "../../model/stored/issue.js";
import type { Run } from "../../model/stored/run.js";
import { whyNotDelegate, whyNotRead } from "../../rules/run-rights.js";
import { requireIssue } from "../issues/find.js";
import { forbid, requireName } from "../replies/request-error.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";
import { checkRelations } from "./issue-relations.js";
import { chooseWorkspace } from "./issue-workspace.js";

export interface Edit {
  readonly config: Config;
  /** The run that makes the request. It is undefined for a person's request. */
  readonly run: Run | undefined;
  /** The issue before the edit. It is undefined for a new issue. */
  readonly before: Issue | undefined;
  readonly request: IssueUpdate;
}

/** Returns the edited issue, and writes its description. The caller saves the issue. */
export async function applyEdit(tx: Transaction, base: Issue, edit: Edit): Promise<Issue> {
  const { config, run, before, request } = edit;
  const { project, assignee, parent, blockedBy, description } = request;
  const idOf = async (reference: string): Promise<string> => {
    const other = await requireIssue(tx, reference, "invalid");
    if (run) forbid(whyNotRead(run, other.project));
    return other.id;
  };

  const issue = { ...base };
  issue.title = request.title ?? issue.title;
  issue.status = request.status ?? issue.status;
  issue.priority = request.priority ?? issue.priority;
  if (project !== undefined)
    issue.project = project && requireName("project", config.projects, project);
  if (assignee !== undefined)
    issue.assignee = assignee && requireName("agent", config.agents, assignee);
  if (request.model !== undefined || changesAdapter(config, base, issue)) {
    if (request.model) issue.model = request.model;
    else delete issue.model;
  }
  if (parent !== undefined) issue.parentId = parent && (await idOf(parent));
  if (blockedBy) issue.blockedBy = [...new Set(await Promise.all(blockedBy.map(idOf)))];
  if (request.externalUrl !== undefined) issue.externalUrl = request.externalUrl;
  if (request.pullRequestUrl !== undefined) issue.pullRequestUrl = request.pullRequestUrl;
  if (description !== undefined) {
    issue.hasDescription = Boolean(description);
    if (description) tx.overwrite(kinds.description, { id: issue.id, text: description });
    else if (base.hasDescription) tx.delete(kinds.description, issue.id);
  }

  if (run) checkRights(run, issue, edit);
  await checkRelations(tx, before, issue);
  return chooseWorkspace(tx, config, before, issue, request);
}

/** One adapter's models mean nothing to another. */
function changesAdapter(config: Config, before: Issue, after: Issue): boolean {
  const [was, is] = [before, after].map(({ assignee }) => lookUp(config.agents, assignee)?.adapter);
  return was !== undefined && is !== undefined && was !== is;
}

/** Says so if an edit has dropped the issue's model, or leaves it with no effect. */
export function adviseOnModel(issue: Issue, { config, before, request }: Edit): string | undefined {
  const { model, assignee } = issue;
  if (before?.model && !model && request.model === undefined)
    return `The model ${before.model} is dropped, because ${assignee} has another adapter.`;
  const agent = lookUp(config.agents, assignee);
  if (!model || !agent || (!request.model && !request.assignee)) return undefined;
  if (!adapterKinds[agent.adapter].enforces.model)
    return `The model ${model} has no effect on ${assignee}, whose adapter is ${agent.adapter}.`;
  if (!agent.args.some((argument) => /^(-m|--model)(=|$)/.test(argument))) return undefined;
  return `The args of ${assignee} name a model too, so ${model} will not be used. Move that one to the agent's \`model\`.`;
}

function checkRights(run: Run, issue: Issue, { config, before, request }: Edit): void {
  if (issue.id !== run.issueId || issue.project !== before?.project)
    forbid(whyNotRead(run, issue.project));
  if (issue.assignee !== null && issue.assignee !== before?.assignee) {
    forbid(whyNotDelegate(config, run.agent, issue.assignee));
  }
  if (issue.externalUrl !== (before?.externalUrl ?? null))
    forbid("Only a person may set externalUrl.");
  if (request.model !== undefined && issue.model !== before?.model)
    forbid("Only a person may choose a model.");
  // Holds follow the tree, so a run must not be able to move work out from under one.
  if (before && issue.parentId !== before.parentId) forbid("Only a person may change a parent.");
}
