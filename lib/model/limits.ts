/** The limits on requests. A request past one is refused at once, with 400 or 413. */
export const limits = {
  requestBytes: 1024 * 1024,
  titleCharacters: 500,
  textBytes: 64 * 1024,
  blockers: 50,
  ancestors: 20,
  issuesPerRun: 20,
  /** A run can be in a wait queue for each, and must leave them all in one commit. */
  accountsPerAgent: 8,
  modelCharacters: 200,
  idempotencyKeyCharacters: 256,
  configBytes: 300 * 1024,
  /** As JSON a control character takes six bytes, and a chunk of them must still fit an item. */
  logChunkBytes: 64 * 1024,
  /** The highest `maxConcurrentRuns`, and so the most slots, or runs of one runner. */
  concurrentRuns: 1_000,
  /** The most that the control plane keeps of a run's log. The runner's copy may be larger. */
  logBytes: 4 * 1024 * 1024,
  errorMessageCharacters: 2_000,
  /** A longer diff is stored up to here. */
  diffBytes: 1024 * 1024,
  changedFiles: 1_000,
  /** Also of the lists of uncommitted and conflicting files. */
  listedCommits: 100,
  pathCharacters: 300,
  excerptCharacters: 6_000,
  pageSize: 200,
} as const;
