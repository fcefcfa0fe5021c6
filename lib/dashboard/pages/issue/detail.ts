/** What the issue's page polls. */
import { type Client, collect } from "../../../client/client.js";
import type { CommentView, IssueView } from "../../../model/issue.js";
import type { WhyView } from "../../../model/operations.js";

export interface Detail {
  readonly issue: IssueView;
  readonly why: WhyView;
  readonly comments: CommentView[];
  /** The comments that cannot be read. */
  readonly unreadable: string[];
  /** The identifiers of the parent and the blockers, by id. */
  readonly identifiers: ReadonlyMap<string, string>;
}

/** What the parts of the page are given. */
export interface IssueProps extends Detail {
  refresh(): Promise<void>;
}

/** Comments and identifiers never change, so only new ones are fetched. */
export async function loadDetail(
  client: Client,
  reference: string,
  previous?: Detail,
): Promise<Detail> {
  const [issue, why] = await Promise.all([
    client.getIssue(reference),
    client.explainIssue(reference),
  ]);
  const { comments = [], unreadable = [] } = previous ?? {};
  const known = comments.at(-1)?.number ?? 0;
  const [fresh, identifiers] = await Promise.all([
    known < issue.commentCount
      ? collect(({ cursor = String(known) }) => client.listComments(issue.id, { cursor }))
      : undefined,
    loadIdentifiers(client, issue, previous?.identifiers),
  ]);
  return {
    issue,
    why,
    comments: fresh ? [...comments, ...fresh.items] : comments,
    unreadable: [...new Set([...unreadable, ...(fresh?.unreadable ?? [])])],
    identifiers,
  };
}

export async function loadIdentifiers(
  client: Client,
  { parent, blockedBy }: IssueView,
  known?: Detail["identifiers"],
): Promise<Detail["identifiers"]> {
  const identifiers = new Map(known);
  const unknown = [parent ?? [], blockedBy].flat().filter((id) => !identifiers.has(id));
  for (const other of await Promise.all(unknown.map((id) => client.getIssue(id)))) {
    identifiers.set(other.id, other.identifier);
  }
  return identifiers;
}
