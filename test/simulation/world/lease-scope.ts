/** The processes of one lease, and the guard that kills them at the deadline that it was given. */

import { toMs } from "../../../lib/model/duration.js";
import type {
  Ending,
  RunnerTaskSpec,
  RunProgress,
  RunResult,
  RunSpec,
} from "../../../lib/model/protocol.js";
import { type Instant, msUntil } from "../../../lib/runner/guard/deadline.js";
import type { Execution, LeaseScope, RunCalls, TaskOutcome } from "../../../lib/runner/ports.js";
import type { Hearing } from "../checks/hearing.js";
import type { Process } from "../checks/processes.js";
import type { Machine } from "./machine.js";
import { runMerge } from "./merge-run.js";

/** From the guard's deadline, or its runner's death, until the last process is gone. */
const longestKillMs = 200;
const fenced = { ending: { outcome: "lost", cause: "fenced" } } as const;

const ranShort = {
  ending: { outcome: "shortage", message: "The disk filled up.", agentStarted: true },
} as const;

export class GuardedScope implements LeaseScope {
  private readonly processes = new Set<Process>();
  private deadline: Instant | undefined;
  private isFenced = false;
  private cancelGuard = (): void => undefined;

  constructor(
    private readonly machine: Machine,
    private readonly leaseId: string,
    private readonly toRunner: (act: () => void) => void,
    private readonly runner: { hearing: Hearing; isOutdated: boolean },
  ) {}

  renew(deadline: Instant): void {
    this.deadline = deadline;
    this.cancelGuard();
    const leftMs = msUntil(deadline, this.machine.now());
    this.cancelGuard = this.machine.after(leftMs + this.killMs(), () => this.fence());
  }

  /** Its timer stood still while the machine slept, and the real guard watches the wall clock too. */
  wake(): void {
    if (this.deadline && !this.isFenced) this.renew(this.deadline);
  }

  isIntact(): boolean {
    return !this.isFenced && !(this.deadline && msUntil(this.deadline, this.machine.now()) <= 0);
  }

  async close(): Promise<void> {
    this.isFenced = true;
    await new Promise<void>((resolve) =>
      this.machine.after(this.killMs(), () => {
        this.fence();
        this.toRunner(resolve);
      }),
    );
  }

  /** Its runner has died. */
  orphan(): void {
    this.machine.after(this.killMs(), () => this.fence());
  }

  run(
    spec: RunSpec,
    token: string,
    onProgress: (progress: RunProgress) => void,
    calls: RunCalls,
  ): Execution {
    const { machine } = this;
    const { world } = machine;
    if (machine.isDiskFull) throw new Error("The run's scratch folder cannot be made.");
    const { isOutdated } = this.runner;
    if (isOutdated && (spec.verify || spec.merge || spec.role === "reviewer")) {
      world.stage.fail("P10", `${spec.runId} was given to a runner that would skip part of it.`);
    }
    if (spec.merge) return this.merge(spec, calls);
    const script = world.cast.agent(spec, !isOutdated);
    const startedMs = machine.now().monotonicMs;
    const { result, exit, isAlive } = this.spawn<RunResult>(spec, fenced, script.findsFolderLocked);
    this.runner.hearing.spawned(spec.claimId);
    let stopping: Ending | undefined;
    const stop = (ending: Ending) => {
      if (stopping) return;
      stopping = ending;
      this.runner.hearing.obeyed("stop", spec.claimId);
      machine.after(script.stopsInMs ?? 0, () => exit({ ending }));
    };

    if (script.findsFolderLocked) exit({ ending: { outcome: "workspace_busy" } });
    machine.after(toMs(spec.agent.timeout), () => stop({ outcome: "timed_out" }));
    machine.after(
      script.forMs,
      () => isAlive() && exit(machine.isDiskFull ? ranShort : script.result()),
    );
    machine.after(script.forMs / 2, () => {
      const { progress } = script;
      if (progress && isAlive()) this.toRunner(() => onProgress(progress));
    });
    for (const { atMs, evenIfDead, act } of script.calls ?? []) {
      const canCall = () => (evenIfDead || isAlive()) && !machine.isCutOff;
      machine.after(atMs, () => canCall() && void act(world.clientOf(token)));
    }
    return {
      result,
      stop,
      silentForMs: () => (script.isSilent ? Math.round(machine.now().monotonicMs - startedMs) : 0),
    };
  }

  private merge(spec: RunSpec, calls: RunCalls): Execution {
    const { result, exit, isAlive } = this.spawn<RunResult>(spec, fenced);
    const { hearing } = this.runner;
    hearing.spawned(spec.claimId);
    const stopped = new AbortController();
    let stopping: Ending | undefined;
    runMerge(spec, {
      machine: this.machine,
      isAlive,
      isStopped: () => stopping !== undefined,
      record: (candidate, folder) =>
        new Promise((resolve) => {
          const request = { ...candidate, folder };
          this.toRunner(() =>
            resolve(calls.recordCandidate(request, stopped.signal).catch(() => "refused")),
          );
        }),
    }).then((own) => exit(own.merge || !stopping ? own : { ending: stopping }));
    const stop = (ending: Ending) => {
      stopping ??= ending;
      hearing.obeyed("stop", spec.claimId);
      stopped.abort();
    };
    return { result, stop, silentForMs: () => 0 };
  }

  runTask(spec: RunnerTaskSpec, stop: AbortSignal): Promise<TaskOutcome> {
    const script = this.machine.world.cast.errand(spec);
    const stopped = { ok: false, message: "The runner was stopped." };
    const { result, exit, isAlive } = this.spawn<TaskOutcome>(spec, stopped);
    this.machine.after(script.forMs, () => isAlive() && exit(script.result()));
    stop.addEventListener("abort", () => exit(stopped));
    return result;
  }

  private spawn<T>(spec: RunSpec | RunnerTaskSpec, ifKilled: T, startsNothing = false) {
    const { machine, leaseId, processes } = this;
    let exit = (_: T): void => undefined;
    const process: Process = {
      ...{ machine, leaseId, spec },
      kill: () => exit(ifKilled),
      isOverdue: () => !this.isIntact(),
    };
    const result = new Promise<T>((resolve) => {
      exit = (outcome) => {
        if (!processes.delete(process)) return;
        machine.world.processes.exited(process);
        const reported = this.isIntact() ? outcome : ifKilled;
        this.toRunner(() => resolve(reported));
      };
    });
    processes.add(process);
    if (!this.isIntact()) process.kill();
    else if (!startsNothing) machine.world.processes.started(process);
    return { result, exit, isAlive: () => processes.has(process) };
  }

  private fence(): void {
    this.isFenced = true;
    for (const process of this.processes) process.kill();
  }

  private killMs(): number {
    return this.machine.world.stage.random.between(1, longestKillMs);
  }
}
