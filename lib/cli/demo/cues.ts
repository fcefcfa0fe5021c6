/** The files in the demo's folder through which it and its agent processes talk. */
export const cues = {
  /** Agents add a line for each step that they take. */
  marks: "marks.tsv",
  /** While it exists, agents keep working, so that a slow machine misses no scene. */
  keepWorking: "keep-working",
  /** Holds the time until which the pretended provider refuses. */
  throttledUntil: "throttled-until",
} as const;
