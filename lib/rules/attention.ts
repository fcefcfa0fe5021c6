/** Which issues will not go on until a person acts. */
import { isClosed } from "../model/issue.js";
import type { AttentionKind } from "../model/operations.js";
import { count } from "../model/phrases.js";
import type { Issue } from "../model/stored/issue.js";
import { hasUnmergedCommits, stageOf } from "./delivery.js";

export interface Attention {
  readonly kind: AttentionKind;
  readonly text: string;
  readonly command: string;
}

/** Whether the change is finished, and nothing more happens to it by itself. */
export function awaitsReview(issue: Issue): boolean {
  return issue.status === "in_review" && stageOf(issue) === null;
}

export function attentionOf(issue: Issue): Attention | undefined {
  const { identifier, status, assignee, notice, delivery, live, pending } = issue;
  const isWorkedOn =
    live !== null || Object.hasOwn(pending, assignee ?? "") || stageOf(issue) !== null;
  if (isClosed(status) || isWorkedOn) return undefined;
  const retry = `wakelock issue retry ${identifier}`;
  if (delivery?.question !== undefined) {
    return {
      kind: "question",
      text: delivery.question,
      command: `wakelock issue comment ${identifier} "ANSWER"`,
    };
  }
  if (notice)
    return { kind: "failure", text: notice.message, command: `wakelock issue show ${identifier}` };
  if (delivery?.cancelledRunId) {
    return {
      kind: "cancelled",
      text: "Its run was cancelled, and the issue is still open.",
      command: retry,
    };
  }
  if (status === "todo" && assignee === null && issue.parentId && issue.author.runId) {
    return {
      kind: "unassigned",
      text: "An agent made it and assigned nobody, so its parent waits.",
      command: `wakelock issue update ${identifier} --assignee AGENT`,
    };
  }
  if (status !== "in_review") return undefined;
  const command = hasUnmergedCommits(issue)
    ? `wakelock diff ${identifier}`
    : `wakelock issue show ${identifier}`;
  return { kind: "review", text: describeChange(issue), command };
}

export function describeChange({ change, delivery, assignee }: Issue): string {
  if (!change) return assignee === null ? "It has no assignee." : "Its agent has finished.";
  const { ahead, filesChanged, insertions, deletions, uncommitted, head } = change;
  const size = `${count(ahead, "commit")}, ${count(filesChanged, "file")}, +${insertions} -${deletions}`;
  const facts = [
    ahead > 0 ? size : uncommitted > 0 ? "Nothing committed" : "Nothing changed",
    uncommitted > 0 && count(uncommitted, "uncommitted file"),
    delivery?.verifiedHead === head && "verified",
    delivery?.approvedHead === head && "approved",
  ];
  return `${facts.filter(Boolean).join(", ")}.`;
}
