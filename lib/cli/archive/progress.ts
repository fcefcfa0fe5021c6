import { secondMs } from "../../model/duration.js";
import { count } from "../../model/phrases.js";
import { note } from "../output.js";
import { dim } from "../text.js";

const everyMs = 2 * secondMs;

/** The number of records of each type. */
export type Counts = Record<string, number>;

export function describeCounts({ issue = 0, comment = 0, run = 0 }: Counts): string {
  return `${count(issue, "issue")}, ${count(comment, "comment")} and ${count(run, "run")}`;
}

/** Returns a function that prints a line of progress, unless it did so a moment ago. */
export function createProgress(): (describe: () => string) => void {
  let lastAt = Date.now();
  return (describe) => {
    if (Date.now() - lastAt < everyMs) return;
    lastAt = Date.now();
    note(dim(describe()));
  };
}
