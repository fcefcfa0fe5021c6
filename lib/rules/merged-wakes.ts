import { isClosed } from "../model/issue.js";
import type { Issue } from "../model/stored/issue.js";
import type { Run } from "../model/stored/run.js";
import type { MergedWakes, Wake } from "../model/stored/wake.js";
import type { WakeReason } from "../model/wake.js";

/** How many notes a run is given. Older ones are counted, and stay on their wakes. */
const maxNotes = 50;

export function wakesOf({ id, wakeReason, byPerson, note }: Wake): MergedWakes {
  return { ...hypotheticalWake(wakeReason, byPerson), noteWakeIds: note ? [id] : [] };
}

export function mergeWakes(first: MergedWakes, second: MergedWakes): MergedWakes {
  const [, ...later] = new Set([...first.reasons, ...second.reasons]);
  const notes = [...first.noteWakeIds, ...second.noteWakeIds];
  return {
    reasons: [first.reasons[0], ...later],
    noteWakeIds: notes.slice(-maxNotes),
    omittedNotes: first.omittedNotes + second.omittedNotes + Math.max(0, notes.length - maxNotes),
    count: first.count + second.count,
    byPerson: first.byPerson || second.byPerson,
  };
}

/** A mention entitles an agent to a run on an issue that is not its own. */
export function hasMention(demand: MergedWakes): boolean {
  return demand.reasons.includes("issue_comment_mentioned");
}

export function passesBlockers(demand: MergedWakes): boolean {
  return hasMention(demand) || demand.reasons.includes("issue_commented");
}

/** Whether somebody asked for this agent by name, which starts a run even in the backlog. */
export function isExplicit(demand: MergedWakes): boolean {
  return hasMention(demand) || demand.reasons.includes("on_demand");
}

/** Whether the issue is not the agent's, and nobody mentioned the agent or asked it to review. */
export function isUninvited(
  { agent, demand }: Pick<Run, "agent" | "demand">,
  issue: Issue,
): boolean {
  return issue.assignee !== agent && !hasMention(demand) && !isForReview(demand);
}

export function isForReview(demand: MergedWakes): boolean {
  return demand.reasons.includes("review_requested");
}

/** A comment on a closed issue wakes nobody, so one that did came before the merge closed it. */
export function isClosedTo({ demand }: Pick<Run, "demand">, issue: Issue): boolean {
  return isClosed(issue.status) && !(issue.delivery?.closedByMerge && passesBlockers(demand));
}

/** Returns one wake that is not stored, to ask what admission would say of it. */
export function hypotheticalWake(reason: WakeReason, byPerson: boolean): MergedWakes {
  return { reasons: [reason], noteWakeIds: [], omittedNotes: 0, count: 1, byPerson };
}
