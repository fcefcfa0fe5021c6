/** The list of what needs a person. */
import { AttentionKind, type StatusView } from "../../model/operations.js";
import type { Issue } from "../../model/stored/issue.js";
import { attentionOf } from "../../rules/attention.js";
import type { Table } from "../ports/table.js";
import { issueSummary } from "../replies/views.js";
import { kinds } from "../store/kinds.js";
import { lists } from "../store/lists.js";
import { type Page, readList, readMany, type Unreadable } from "../store/read.js";
import { readRows, rows } from "../store/rows.js";

/** Of blocked issues, of issues in review, and of the rest. The newest are listed. */
const maxListed = 100;
/** The issue itself has the whole of a notice. */
const textCharacters = 500;

export async function readAttention(
  table: Table,
  unreadable: Unreadable,
): Promise<Pick<StatusView, "attention" | "moreAttention">> {
  const inStatus = (status: string): Promise<Page<Issue>> =>
    readList(
      table,
      kinds.issue,
      lists.issuesByStatus(status),
      { limit: maxListed },
      (issue) => issue.status === status && !!attentionOf(issue),
    );
  const [blocked, inReview, stalled] = await Promise.all([
    inStatus("blocked"),
    inStatus("in_review"),
    readRows(table, rows.stalled, "all", { limit: maxListed + 1 }, unreadable),
  ]);
  const ids = stalled.slice(0, maxListed).map(({ issueId }) => issueId);
  const issues = [
    ...blocked.items,
    ...inReview.items,
    ...(await readMany(table, kinds.issue, ids, unreadable)),
  ];
  const unique = [...new Map(issues.map((issue) => [issue.id, issue])).values()];
  const attention = unique
    .sort((a, b) => a.updatedAt - b.updatedAt)
    .flatMap((issue) => {
      const need = attentionOf(issue);
      if (!need) return [];
      const text = need.kind === "question" ? need.text : need.text.slice(0, textCharacters);
      return { ...need, text, issue: issueSummary(issue) };
    })
    .sort((a, b) => AttentionKind.options.indexOf(a.kind) - AttentionKind.options.indexOf(b.kind));
  const moreAttention =
    Boolean(blocked.nextCursor ?? inReview.nextCursor) || stalled.length > maxListed;
  return { attention, moreAttention };
}
