/** P1, P2 and P4 where they matter: among the processes on all machines. */
import type { RunnerTaskSpec, RunSpec } from "../../../lib/model/protocol.js";
import { type Machine, realPathOf } from "../world/machine.js";
import type { Stage } from "../world/stage.js";
import type { Ledger } from "./ledger.js";

export interface Process {
  readonly machine: Machine;
  readonly leaseId: string;
  readonly spec: RunSpec | RunnerTaskSpec;
  kill(): void;
  /** Its guard would kill it now. */
  isOverdue(): boolean;
}

export class Processes {
  /** What each run was given when its agent started, in order. */
  readonly given = new Map<string, RunSpec>();
  private readonly alive = new Set<Process>();

  constructor(
    private readonly stage: Stage,
    private readonly ledger: Ledger,
  ) {}

  /** A frozen process does nothing, so it counts only once it has thawed. */
  find(test: (process: Process) => boolean): Process | undefined {
    return [...this.alive].find((process) => !process.machine.isAsleep && test(process));
  }

  findIn(folderId: string): Process | undefined {
    return this.find((process) => folderOf(process)?.id === folderId);
  }

  started(process: Process): void {
    const { spec, machine } = process;
    this.stage.note(`${machine.name} starts a process for ${nameOf(process)}`);
    this.stage.reach(`process: ${"kind" in spec ? spec.kind : spec.role}`);
    if ("runId" in spec) {
      if (this.given.has(spec.runId)) this.stage.fail("P4", `${spec.runId} was started twice.`);
      this.given.set(spec.runId, spec);
    }
    this.check(process);
    this.alive.add(process);
  }

  exited(process: Process): void {
    if (this.alive.delete(process)) this.stage.note(`The process of ${nameOf(process)} is gone`);
  }

  killAll(machine: Machine): void {
    for (const process of this.alive) if (process.machine === machine) process.kill();
  }

  /** The guard is taken to strike at once. In truth there is a moment first: a known limit. */
  thaw(machine: Machine): void {
    for (const process of this.alive) {
      if (process.machine !== machine) continue;
      if (process.isOverdue()) process.kill();
      else this.check(process);
    }
  }

  private check(process: Process): void {
    const { spec, leaseId } = process;
    const name = nameOf(process);
    const beside = (rule: string, where: string, test: (other: Process) => boolean) => {
      const other = this.find((each) => each !== process && test(each));
      if (other) this.stage.fail(rule, `${name} runs beside ${nameOf(other)} ${where}.`);
    };

    if ("runId" in spec) {
      const run = this.ledger.live.get(spec.runId);
      if (run?.start?.leaseId !== leaseId || this.ledger.get("lease", leaseId)?.revoked) {
        this.stage.fail("P4", `${name} has a process under a lease that does not hold it.`);
      }
      const id = spec.issue?.id;
      if (id) beside("P1", "on one issue", ({ spec }) => "issue" in spec && spec.issue?.id === id);
    } else if (spec.kind === "quota_hook") {
      beside("P8", "for one account", (other) => nameOf(other) === name);
    }
    const folder = folderOf(process);
    if (!folder) return;
    beside("P2", `in ${folder.id}`, (each) => {
      const other = folderOf(each);
      return other?.id === folder.id && (other.exclusive || folder.exclusive);
    });
    if (this.find((each) => each !== process && folderOf(each)?.id === folder.id)) {
      this.stage.reach("process: alongside another");
    }
  }
}

function nameOf({ spec }: Process): string {
  if ("runId" in spec) return spec.runId;
  return spec.kind === "teardown" ? `teardown of ${spec.issueIdentifier}` : `hook ${spec.account}`;
}

function folderOf({ spec, machine }: Process): { id: string; exclusive: boolean } | undefined {
  if (!("workspace" in spec) || ("merge" in spec && spec.merge)) return undefined;
  const { path, exclusive } = spec.workspace;
  return { id: `${machine.volume}:${realPathOf(path)}`, exclusive };
}
