import type { Client } from "../../client/client.js";
import { collect } from "../../client/client.js";
import { ApiError } from "../../client/transport.js";
import { IssueStatus, type IssueView } from "../../model/issue.js";
import type { ApiFlags, ListOptions } from "../command.js";
import { connect } from "../connect.js";
import { choose } from "../input.js";
import { countOf, printList, warnOfUnreadable } from "../listing.js";
import { print, printJson } from "../output.js";
import { issueOrOwn, ownRunId } from "../references.js";
import { suggest } from "../text.js";
import { describeIssue, issueColumns, issueHeadline } from "../views/issue.js";
import { describeWhy } from "../views/why.js";

const shownByDefault = { comments: 10, runs: 5 };

export interface IssueListOptions extends ListOptions {
  readonly status?: string;
  readonly project?: string;
  readonly assignee?: string;
  readonly parent?: string;
  readonly search?: string;
}

export async function listIssues(options: IssueListOptions): Promise<void> {
  const { project, assignee, parent, search } = options;
  const status = choose("--status", options.status, IssueStatus.options);
  const filter = { status, project, assignee, parent, search };
  const count = countOf(options);
  const client = await connect(options);
  const page = await collect((query) => client.listIssues({ ...filter, ...query }), count);
  const empty = Object.values(filter).some(Boolean)
    ? "No issue matches."
    : ["No issues yet: ", suggest('wakelock issue create "What to do"')];
  printList(options, page, issueColumns, empty);
}

export async function showIssue(
  given: string | undefined,
  options: ApiFlags & { readonly all?: boolean },
): Promise<void> {
  const name = issueOrOwn(given);
  const client = await connect(options);
  const issue = await client.getIssue(name);
  const isWhole = options.all || options.json;
  const skipped = isWhole ? 0 : Math.max(0, issue.commentCount - shownByDefault.comments);
  const { items: comments, unreadable } = await collect(({ cursor, limit }) =>
    client.listComments(issue.id, {
      limit,
      cursor: cursor ?? (skipped ? `${skipped}` : undefined),
    }),
  );
  warnOfUnreadable({ unreadable });
  if (options.json) return printJson({ ...issue, comments });
  const [parent, blockers, children, runs] = await Promise.all([
    issue.parent ? readRelatedIssue(client, issue.parent) : undefined,
    Promise.all(issue.blockedBy.map((id) => readRelatedIssue(client, id))),
    collect((query) => client.listIssues({ ...query, parent: issue.id })),
    // A run may not list runs.
    ownRunId() ? undefined : client.listRuns({ issue: issue.id, limit: shownByDefault.runs }),
  ]);
  print(
    describeIssue({
      issue,
      parent,
      blockers: blockers.filter((blocker) => blocker !== undefined),
      children: children.items.toReversed(),
      runs: runs?.items ?? [],
      comments,
    }),
  );
  warnOfUnreadable(children, runs ?? {});
}

/** Returns undefined if the caller is a run and the issue is in a project it may not read. */
async function readRelatedIssue(client: Client, id: string): Promise<IssueView | undefined> {
  try {
    return await client.getIssue(id);
  } catch (error) {
    if (error instanceof ApiError && [403, 404].includes(error.status)) return undefined;
    throw error;
  }
}

export async function explainIssue(given: string | undefined, options: ApiFlags): Promise<void> {
  const name = issueOrOwn(given);
  const client = await connect(options);
  if (options.json) return printJson(await client.explainIssue(name));
  const [issue, why] = await Promise.all([client.getIssue(name), client.explainIssue(name)]);
  print(issueHeadline(issue), "\n\n", describeWhy(why));
}
