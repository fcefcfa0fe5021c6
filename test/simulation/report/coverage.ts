/** What the seeds reached, so that a pass can be told from a workload that tests nothing. */
import { DeferralReason, RunStatus } from "../../../lib/model/run.js";
import { WakeReason } from "../../../lib/model/wake.js";
import { callFaults, machineFaults } from "../world/faults.js";

/** What even the quick seeds must reach. */
const required = Object.entries({
  run: RunStatus.options,
  // No simulated environment has `pod`.
  deferred: DeferralReason.exclude(["pod_unavailable"]).options,
  wake: WakeReason.options,
  fault: [...callFaults, ...machineFaults],
  gate: ["closed", "probing", "open"],
  workspace: ["shared", "managed", "worktree", "ephemeral"],
  process: [
    "assignee",
    "mentioned",
    "taskless",
    "reviewer",
    "merge",
    "alongside another",
    "quota_hook",
    "teardown",
  ],
  "claim withdrawn": ["workspace_busy"],
  refused: ["run_ended"],
  merge: ["merged", "conflict", "transient", "not_merged"],
}).flatMap(([group, names]) => names.map((name) => `${group}: ${name}`));

const width = 100;

export class Coverage {
  private readonly counts = new Map<string, number>(required.map((what) => [what, 0]));

  add(reached: ReadonlyMap<string, number>): void {
    for (const [what, count] of reached)
      this.counts.set(what, (this.counts.get(what) ?? 0) + count);
  }

  get missed(): string[] {
    return required.filter((what) => this.counts.get(what) === 0);
  }

  /** A paragraph for each group, with its most frequent members first. */
  toString(): string {
    const groups = new Map<string, string[]>();
    for (const [what, count] of [...this.counts].sort(([, a], [, b]) => b - a)) {
      const [group = "", name] = what.split(": ");
      const lines = groups.get(group) ?? [`${group}:`];
      const entry = ` ${name} ${count.toLocaleString("en")},`;
      lines.push(lines.at(-1)!.length + entry.length > width ? ` ${entry}` : lines.pop() + entry);
      groups.set(group, lines);
    }
    const paragraphs = [...groups.values()].map((lines) => lines.join("\n").slice(0, -1));
    return paragraphs.sort().join("\n");
  }
}
