/** A machine with one runner: the production supervisor, on simulated clocks, disk and network. */

import { createRunnerClient } from "../../../lib/client/runner-client.js";
import { secondMs } from "../../../lib/model/duration.js";
import { Capability } from "../../../lib/model/protocol.js";
import type { Instant } from "../../../lib/runner/guard/deadline.js";
import type { RunnerHandle, RunReport, SupervisorPorts } from "../../../lib/runner/ports.js";
import { startSupervisor } from "../../../lib/runner/supervisor/supervisor.js";
import { Hearing } from "../checks/hearing.js";
import type { Fault } from "./faults.js";
import { GuardedScope } from "./lease-scope.js";
import type { World } from "./world.js";

/** The one symbolic link on every machine. */
export function realPathOf(path: string): string {
  return path === "/link/app" ? "/src/app" : path;
}

/** One life of the runner's process. */
interface Life {
  state: "running" | "paused" | "dead";
  handle?: RunnerHandle;
  readonly scopes: GuardedScope[];
  readonly hearing: Hearing;
  readonly isOutdated: boolean;
}

const drainMs = 10 * secondMs;
const fullDisk = "The disk is full.";

export class Machine {
  isAsleep = false;
  isCutOff = false;
  isDiskFull = false;
  /** A runner that is started now has no capabilities, as in release 0.1.0. */
  isOutdated = false;
  private isIntercepted = false;
  private lagMs = 0;
  /** How fast its monotonic clock runs, and how far its wall clock is out. */
  skew = { rate: 1, offsetMs: 0 };
  private life: Life | undefined;
  private sleptMs = 0;
  /** What could not happen while the machine slept or the runner was paused. */
  private putOff: (() => void)[] = [];
  private readonly disk = new Map<string, Map<string, RunReport>>();

  constructor(
    readonly world: World,
    readonly name: string,
    readonly environment: string,
    readonly volume: string,
    private readonly token: string,
  ) {}

  now(): Instant {
    const { time, startedAt } = this.world.stage;
    const monotonicMs = (time.now - startedAt - this.sleptMs) * this.skew.rate;
    return { monotonicMs, wallMs: time.now + this.skew.offsetMs };
  }

  /** On the monotonic clock, which stands still in sleep. */
  after(ms: number, act: () => void): () => void {
    const { time } = this.world.stage;
    const dueMs = this.now().monotonicMs + ms;
    let isCancelled = false;
    const check = () => {
      if (isCancelled) return;
      const leftMs = dueMs - this.now().monotonicMs;
      if (this.isAsleep) this.putOff.push(check);
      else if (leftMs > 0) cancel = time.after(leftMs / this.skew.rate, check);
      else act();
    };
    let cancel = time.after(ms / this.skew.rate, check);
    return () => {
      isCancelled = true;
      cancel();
    };
  }

  /** Starts the runner, unless it is up. Its token is never refused, so it must never give up. */
  start(): void {
    if (this.life) return;
    const hearing = new Hearing(this.world.stage, this.name);
    hearing.mayRefuseWork = this.isDiskFull;
    const life: Life = { state: "running", scopes: [], hearing, isOutdated: this.isOutdated };
    this.life = life;
    life.handle = startSupervisor(this.portsOf(life), drainMs);
    life.handle.done.then(
      () => this.bury(life),
      (error) => this.world.stage.fail("runner", `Runner ${this.name} gave up: ${error}`),
    );
  }

  async leave(how: "drain" | "stop"): Promise<void> {
    if (this.life?.state !== "running" || this.isAsleep) return;
    this.world.stage.note(`${this.name} is told to ${how}`);
    this.world.stage.reach(`runner: ${how}`);
    this.life.hearing.mayRefuseWork = true;
    await this.life.handle?.[how]();
  }

  async upgrade(): Promise<void> {
    this.isOutdated = false;
    if (!this.life?.isOutdated) return;
    await this.leave("drain");
    this.start();
  }

  kill(): void {
    this.world.stage.faults.record("runner killed", this.name);
    if (this.life) this.bury(this.life);
  }

  /** SIGSTOP to the runner alone. Its agents and its guard go on. */
  async pause(ms: number): Promise<void> {
    const { life, world } = this;
    if (life?.state !== "running") return;
    world.stage.faults.record("runner paused", `${this.name} for ${ms} ms`);
    life.state = "paused";
    await world.stage.time.sleep(ms);
    if (life.state === "paused") life.state = "running";
    this.catchUp();
  }

  cutOff(ms: number): Promise<void> {
    return this.suffer("runner cut off", ms, (isOn) => {
      this.isCutOff = isOn;
    });
  }

  intercept(ms: number): Promise<void> {
    return this.suffer("proxy answers", ms, (isOn) => {
      this.isIntercepted = isOn;
    });
  }

  slowDown(ms: number, lagMs: number): Promise<void> {
    return this.suffer("slow link", ms, (isOn) => {
      this.lagMs = isOn ? lagMs : 0;
    });
  }

  fillDisk(ms: number): Promise<void> {
    return this.suffer("disk full", ms, (isOn) => {
      this.isDiskFull = isOn;
      if (this.life) this.life.hearing.mayRefuseWork = true;
    });
  }

  private async suffer(fault: Fault, ms: number, toggle: (isOn: boolean) => void): Promise<void> {
    this.world.stage.faults.record(fault, `${this.name} for ${ms} ms`);
    toggle(true);
    await this.world.stage.time.sleep(ms);
    toggle(false);
  }

  async sleep(ms: number): Promise<void> {
    if (this.isAsleep) return;
    this.world.stage.faults.record("machine asleep", `${this.name} for ${ms} ms`);
    this.isAsleep = true;
    await this.world.stage.time.sleep(ms);
    this.sleptMs += ms;
    this.isAsleep = false;
    this.world.processes.thaw(this);
    for (const scope of this.life?.scopes ?? []) scope.wake();
    this.catchUp();
  }

  private catchUp(): void {
    const { time, random } = this.world.stage;
    for (const act of this.putOff.splice(0)) time.after(random.between(0, 3), act);
  }

  private bury(life: Life): void {
    life.state = "dead";
    for (const scope of life.scopes) scope.orphan();
    if (this.life === life) this.life = undefined;
  }

  private portsOf(life: Life): SupervisorPorts {
    const { stage, network } = this.world;
    const { name, environment, volume, disk } = this;
    const deliver = (act: () => void): void => {
      if (life.state === "dead") return;
      if (life.state === "running" && !this.isAsleep) act();
      else this.putOff.push(() => deliver(act));
    };
    const after = (ms: number, act: () => void) => {
      let isCancelled = false;
      const cancel = this.after(ms, () => deliver(() => isCancelled || act()));
      return () => {
        isCancelled = true;
        cancel();
      };
    };
    const save = (report: RunReport) => {
      if (!this.isDiskFull) disk.get(report.leaseId)?.set(report.claimId, report);
    };
    const client = createRunnerClient(
      network.connect(this.token, {
        deliver,
        isUp: () => !this.isCutOff && !this.isAsleep,
        isIntercepted: () => this.isIntercepted,
        lagMs: () => this.lagMs,
      }),
    );
    return {
      environment,
      client: life.hearing.watch(client),
      clock: { now: () => this.now(), after },
      ids: {
        uuid: stage.random.uuid,
        random: stage.random.next,
        secret: () => stage.random.uuid().replaceAll("-", ""),
      },
      machine: {
        describe(paths) {
          const linked = paths.filter((path) => realPathOf(path) !== path);
          const realPaths = Object.fromEntries(linked.map((path) => [path, realPathOf(path)]));
          const capabilities = life.isOutdated ? undefined : Capability.options;
          return { host: name, volume, root: "/data", realPaths, capabilities };
        },
        openLeaseScope: async (leaseId) => {
          if (this.isDiskFull) throw Object.assign(new Error(fullDisk), { code: "ENOSPC" });
          const scope = new GuardedScope(this, leaseId, deliver, life);
          life.scopes.push(scope);
          disk.set(leaseId, new Map());
          return scope;
        },
        findShortage: () => (this.isDiskFull ? fullDisk : undefined),
        recover: async () => {
          await new Promise<void>((resolve) => after(1, resolve));
          this.world.processes.killAll(this);
          return [...disk].map(([leaseId, saved]) => {
            return { leaseId, reports: [...saved.values()], isEmpty: true };
          });
        },
      },
      results: {
        save,
        remove: (report) => void disk.get(report.leaseId)?.delete(report.claimId),
        forgetLease: async (leaseId) => void disk.delete(leaseId),
      },
      log: {
        info: () => undefined,
        warn: (message) => stage.note(`${name}: ${message}`),
        error: (message) => stage.fail("errors", `Runner ${name} logged: ${message}`),
      },
    };
  }
}
