import { createHash } from "node:crypto";
import { limits } from "../model/limits.js";
import { clipCharacters, fitWakelock, withoutHiddenText } from "./markdown.js";
import type { Poll } from "./poll.js";
import type { GitHubIssue } from "./resources.js";

export interface IssueText {
  readonly title: string;
  readonly description: string;
}

/** A GitHub issue's title and body, as Wakelock takes them. */
export async function readIssueText({ canWrite }: Poll, issue: GitHubIssue): Promise<IssueText> {
  const body = (issue.body ?? "").replaceAll("\r\n", "\n");
  // An agent that comments with a person's token would be woken by its own comment.
  const heading =
    `From ${issue.html_url}. The agent's summaries and comments are posted there for it, ` +
    "so it should not comment on GitHub itself.";
  const shown = (await canWrite(issue.user)) ? body : withoutHiddenText(body);
  return {
    title: clipCharacters(issue.title.trim(), limits.titleCharacters) || `Issue ${issue.number}`,
    description: fitWakelock(`${heading}\n\n${shown}`.trimEnd(), issue.html_url),
  };
}

export function digestOf({ title, body }: GitHubIssue): string {
  return createHash("sha256").update(`${title}\n${body}`).digest("base64url");
}
