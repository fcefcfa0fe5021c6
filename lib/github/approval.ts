/** Whether someone with write access has asked for work on an issue, and on which text. */
import type { Poll } from "./poll.js";
import type { GitHubIssue, IssueEvent } from "./resources.js";
import { sameName } from "./urls.js";

export type Approval =
  /** There is no label or reopening event after the one that was last acted on. */
  | { readonly kind: "none" }
  | { readonly kind: "approved"; readonly event: IssueEvent }
  /** An issue template or the triage role can set a label without write access. */
  | { readonly kind: "not_by_writer" }
  | { readonly kind: "edited_since"; readonly event: IssueEvent };

export function isWanted(issue: GitHubIssue, label: string): boolean {
  const names = issue.labels.map((each) => (typeof each === "string" ? each : each.name));
  return issue.state === "open" && names.some((name) => sameName(name, label));
}

/**
 * The event that last started work is the fragment of `externalUrl`, as in GitHub's own link to
 * it. So one write both starts the work and records that it did.
 */
export function startedUrl(issue: GitHubIssue, event: IssueEvent): string {
  return `${issue.html_url}#event-${event.id}`;
}

/** 0 if work has never been started. */
export function startEventId(externalUrl: string | null | undefined): number {
  return Number(/#event-(\d+)$/.exec(externalUrl ?? "")?.[1] ?? 0);
}

/** `issue` must have been read before `events`, so that no edit in it can go unnoticed. */
export async function findApproval(
  poll: Poll,
  issue: GitHubIssue,
  events: readonly IssueEvent[],
  actedOnId: number,
): Promise<Approval> {
  const labelling = events.findLast(
    ({ event, label }) => event === "labeled" && sameName(label?.name, poll.settings.label),
  );
  if (!labelling) return { kind: actedOnId === 0 ? "not_by_writer" : "none" };
  const since = events.filter(({ id }) => id > labelling.id);
  const requests = [labelling, ...since.filter(({ event }) => event === "reopened")];
  const unseen = requests.filter(({ id }) => id > actedOnId);
  if (unseen.length === 0) return { kind: "none" };
  if (!(await poll.canWrite(labelling.actor))) return { kind: "not_by_writer" };
  for (const event of unseen.toReversed()) {
    if (!(await poll.canWrite(event.actor))) continue;
    const edited = await mayBeRewritten(poll, issue, labelling, since);
    return edited ? { kind: "edited_since", event: labelling } : { kind: "approved", event };
  }
  return { kind: "none" };
}

async function mayBeRewritten(
  { canWrite, repository }: Poll,
  issue: GitHubIssue,
  labelling: IssueEvent,
  since: readonly IssueEvent[],
): Promise<boolean> {
  if (await isRetitledByOutsider(canWrite, since)) return true;
  // Without write access, only its author can edit an issue's body.
  if (await canWrite(issue.user)) return false;
  const editedAt = await repository.getBodyEditedAt(issue);
  // Times are whole seconds, so an edit in the label's own second may have come after it.
  return editedAt !== null && Date.parse(editedAt) >= Date.parse(labelling.created_at);
}

export async function isRetitledByOutsider(
  canWrite: Poll["canWrite"],
  events: readonly IssueEvent[],
): Promise<boolean> {
  const renaming = events.findLast(({ event }) => event === "renamed");
  return renaming !== undefined && !(await canWrite(renaming.actor));
}
