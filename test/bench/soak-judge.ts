/** Judges a soak by what its processes wrote, and by nothing that Wakelock says of itself. */
import { type Mark, overlaps } from "../support/installation-agent.js";

/** A wake that the API accepted. Its word is in the text that the agent must be given. */
export interface AcceptedWake {
  readonly word: string;
  readonly agent: string;
  readonly issue: string;
}

/** Marks all the while, so that a survivor shows, and at its end marks each word that it got. */
export const agentScript = `
words=$(grep -o 'word-[0-9][0-9]*' | sort -u)
for tick in 1 2 3 4 5; do sleep 0.2; mark tick; done
for word in $words; do mark "$word"; done`;

/** Those that no process of their agent, on their issue, has worked to the end. */
export function unanswered(wakes: readonly AcceptedWake[], marks: readonly Mark[]) {
  const answered = new Set(marks.map(({ event, agent, issue }) => `${event} ${agent} ${issue}`));
  return wakes.filter(({ word, agent, issue }) => !answered.has(`${word} ${agent} ${issue}`));
}

/** The first marks of processes that took their agent past its limit. */
function pastLimit(marks: readonly Mark[], limit: number) {
  const lastMarks = new Map(marks.map((mark) => [mark.runId, mark]));
  const live = new Map<string, string>();
  return marks.filter((mark) => {
    live.set(mark.runId, mark.agent);
    const count = [...live.values()].filter((agent) => agent === mark.agent).length;
    if (lastMarks.get(mark.runId) === mark) live.delete(mark.runId);
    return mark.event === "start" && count > limit;
  });
}

/** Each kind of breach, with its cases. All are empty after a good soak. */
export function breachesOf(wakes: readonly AcceptedWake[], marks: Mark[], runsPerAgent: number) {
  const starts = marks.filter(({ event }) => event === "start");
  const firstStarts = new Map(starts.toReversed().map((mark) => [mark.runId, mark]));
  return {
    "Overlaps in a folder": overlaps(marks, "cwd"),
    "Overlaps on an issue": overlaps(marks, "issue"),
    "Starts past an agent's limit": pastLimit(marks, runsPerAgent),
    "Runs started twice": starts.filter((mark) => firstStarts.get(mark.runId) !== mark),
    "Lost wakes": unanswered(wakes, marks),
  };
}
