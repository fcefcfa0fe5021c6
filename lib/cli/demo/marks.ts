/** What the agent processes recorded themselves. Nothing here asks the control plane. */
import { existsSync, readFileSync } from "node:fs";

export interface ProcessActivity {
  readonly runId: string;
  readonly cwd: string;
  /** The times of the process's first and last marks. */
  readonly from: number;
  readonly to: number;
  /** The line numbers of those marks, which stay in order even if the clock jumps. */
  readonly first: number;
  readonly last: number;
}

export function readProcessActivity(file: string): ProcessActivity[] {
  const marks = existsSync(file) ? readFileSync(file, "utf8") : "";
  const byRun = new Map<string, ProcessActivity>();
  for (const [place, line] of marks.split("\n").slice(0, -1).entries()) {
    const [runId = "", time, cwd = ""] = line.split("\t");
    const start = byRun.get(runId) ?? { runId, cwd, from: Number(time), first: place };
    byRun.set(runId, { ...start, to: Number(time), last: place });
  }
  return [...byRun.values()];
}

/** How many pairs of processes were in one folder at the same time. */
export function countOverlaps(activity: readonly ProcessActivity[]): number {
  return activity.flatMap((one) =>
    activity.filter(({ cwd, first }) => cwd === one.cwd && one.first < first && first < one.last),
  ).length;
}
