import type { CommentView, IssueSummary, IssueView } from "../../model/issue.js";
import { age, ago, count, shortId } from "../../model/phrases.js";
import type { RunView } from "../../model/run.js";
import { type Column, details, table, wrap } from "../layout.js";
import { blue, bold, dim, joined, red, suggest, type Text, yellow } from "../text.js";
import { changeCell, describeChange } from "./change.js";
import { runColumns } from "./run.js";
import { coloured } from "./words.js";

/** The state of the issue's runs, which its status does not show. */
export function activity(issue: IssueSummary): Text {
  if (issue.isTakenOver) return blue("a person holds it");
  if (issue.stage && !issue.hold && issue.parkedRunIds.length === 0)
    return issue.liveRunId ? blue(`${issue.stage} stage`) : yellow(`waiting for ${issue.stage}`);
  if (issue.liveRunId) return blue("running");
  if (issue.hold) return yellow("held");
  if (issue.parkedRunIds.length > 0) return yellow("parked");
  return issue.pendingRunIds.length > 0 && yellow("waiting");
}

export const issueColumns: readonly Column<IssueSummary>[] = [
  { header: "ISSUE", cell: (issue) => bold(issue.identifier) },
  { header: "STATUS", cell: (issue) => coloured(issue.status) },
  { header: "NOW", cell: activity },
  // Most issues are medium, so leaving that out makes the other priorities stand out.
  { header: "PRIORITY", cell: ({ priority }) => priority !== "medium" && coloured(priority) },
  { header: "AGENT", cell: (issue) => issue.assignee ?? dim("-"), shrinkTo: 10 },
  { header: "CHANGE", cell: changeCell, shrinkTo: 18 },
  { header: "AGE", cell: (issue) => dim(age(issue.createdAt)), alignRight: true },
  { header: "TITLE", cell: (issue) => issue.title, shrinkTo: 16 },
];

export function issueHeadline(issue: IssueSummary): Text {
  return wrap(issue.title, [bold(issue.identifier), "  "]);
}

export interface IssueDetails {
  readonly issue: IssueView;
  readonly parent: IssueSummary | undefined;
  readonly blockers: readonly IssueSummary[];
  readonly children: readonly IssueSummary[];
  readonly runs: readonly RunView[];
  /** The latest comments. */
  readonly comments: readonly CommentView[];
}

export function describeIssue(page: IssueDetails): Text {
  const { issue, comments } = page;
  const indent = "  ";
  const related = issueColumns.filter(({ header }) => header !== "AGE");
  const runs = runColumns.filter(({ header }) => header !== "ISSUE");
  const section = <T>(title: string, rows: readonly T[], columns: readonly Column<T>[]): Text =>
    rows.length > 0 && [bold(title), "\n", table(rows, columns, { indent })];
  const leftOut = issue.commentCount - comments.length;
  return joined(
    [
      issueHeadline(issue),
      facts(page),
      issue.notice && [red(bold("Notice")), "\n", wrap(issue.notice.message, indent)],
      issue.question && [yellow(bold("Question")), "\n", wrap(issue.question, indent)],
      describeChange(issue),
      issue.description && [bold("Description"), "\n", wrap(issue.description, indent)],
      section("Blocked by", page.blockers, related),
      section("Children", page.children, related),
      section("Latest runs", page.runs, runs),
      leftOut > 0 && dim(`${count(leftOut, "earlier comment")} left out. Add --all to see them.`),
      ...comments.filter(({ body }) => body !== issue.notice?.message).map(describeComment),
    ],
    "\n\n",
  );
}

function facts({ issue, parent }: IssueDetails): Text {
  const { hold, executionWorkspaceSettings: settings } = issue;
  const isWaiting = !issue.liveRunId && activity(issue);
  const why = isWaiting && [dim(": "), suggest(`wakelock why ${issue.identifier}`)];
  const workspace = [
    settings?.mode ?? issue.executionWorkspacePreference,
    settings?.sharedWorkspaceConcurrency,
  ];
  return details([
    ["Status", [joined([coloured(issue.status), activity(issue)], ", "), why]],
    ["Hold", hold && [hold.reason ?? "No reason given", dim(`, ${ago(hold.since)}`)]],
    ["Priority", coloured(issue.priority)],
    ["Assignee", issue.assignee ?? dim("nobody")],
    ["Model", issue.model],
    ["Project", issue.project],
    ["Parent", parent ? [parent.identifier, " ", dim(parent.title)] : issue.parent],
    ["Workspace", joined(workspace, ", ")],
    ["Source", issue.externalUrl],
    ["Pull request", issue.pullRequestUrl],
    ["Created", `${ago(issue.createdAt)} by ${issue.author.name}`],
  ]);
}

/** The body is indented, so that its text cannot imitate another comment's header. */
function describeComment({ author, kind, review, body, createdAt }: CommentView): Text {
  const verdict = review?.verdict === "approve" ? "approved" : "requested changes to";
  const what = review ? `${verdict} ${shortId(review.head)}` : kind !== "comment" && kind;
  const about = [what, author.runId && `run ${shortId(author.runId)}`];
  const header = [bold(author.name), " ", dim(joined([...about, ago(createdAt)], ", "))];
  return [header, "\n", wrap(body, "  ")];
}
