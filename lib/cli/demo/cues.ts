/** The files through which the demo and its agent processes communicate. */
export const cues = {
  /** Agents add a line for each step that they take. */
  marks: "marks.tsv",
  /** While it exists, agents keep working, so that a slow machine misses no scene. */
  keepWorking: "keep-working",
  /** Holds the time until which the simulated provider refuses requests. */
  throttledUntil: "throttled-until",
} as const;
