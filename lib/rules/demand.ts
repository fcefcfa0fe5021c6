import type { Demand, Wake } from "../model/stored/wake.js";

/** How many notes a run is given. Older ones are counted, and stay on their wakes. */
const maxNotes = 50;

export function demandOf(wake: Wake): Demand {
  return {
    reasons: [wake.wakeReason],
    noteWakeIds: wake.note ? [wake.id] : [],
    omittedNotes: 0,
    count: 1,
    byPerson: wake.byPerson,
  };
}

export function mergeDemands(first: Demand, second: Demand): Demand {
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
export function hasMention(demand: Demand): boolean {
  return demand.reasons.includes("issue_comment_mentioned");
}

export function passesBlockers(demand: Demand): boolean {
  return hasMention(demand) || demand.reasons.includes("issue_commented");
}

/** Somebody asked for this agent by name, which counts even in the backlog. */
export function isExplicit(demand: Demand): boolean {
  return hasMention(demand) || demand.reasons.includes("on_demand");
}
