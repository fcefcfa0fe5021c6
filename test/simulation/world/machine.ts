/** A machine with one runner: the production supervisor, on simulated clocks, disk and network. */
import { createRunnerClient } from "../../../lib/client/runner-client.js";
import { ApiError } from "../../../lib/client/transport.js";
import { secondMs } from "../../../lib/model/duration.js";
import type { Instant } from "../../../lib/runner/guard/deadline.js";
import type { Report, RunnerHandle, SupervisorPorts } from "../../../lib/runner/ports.js";
import { startSupervisor } from "../../../lib/runner/supervisor.js";
import { GuardedTenure } from "./tenure.js";
import type { World } from "./world.js";

/** The one symbolic link on every machine. */
export function realPathOf(path: string): string {
  return path === "/link/app" ? "/src/app" : path;
}

/** One life of the runner's process. */
interface Life {
  state: "running" | "paused" | "dead";
  handle?: RunnerHandle;
  readonly tenures: GuardedTenure[];
}

const drainMs = 10 * secondMs;

export class Machine {
  isAsleep = false;
  isCutOff = false;
  /** How fast its monotonic clock runs, and how far its wall clock is out. */
  skew = { rate: 1, offsetMs: 0 };
  private life: Life | undefined;
  private sleptMs = 0;
  /** What could not happen while the machine slept or the runner was paused. */
  private putOff: (() => void)[] = [];
  private readonly disk = new Map<string, Map<string, Report>>();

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

  /** Starts the runner, unless it is up. A service manager starts it again if it gives up. */
  start(): void {
    if (this.life) return;
    const life: Life = { state: "running", tenures: [] };
    this.life = life;
    life.handle = startSupervisor(this.portsOf(life), drainMs);
    life.handle.done.then(
      () => this.bury(life),
      (error) => {
        const { stage } = this.world;
        const isExplained = error instanceof ApiError && error.code === "invalid_reply";
        if (!isExplained) stage.fail("errors", `Runner ${this.name} gave up: ${error}`);
        this.bury(life);
        this.after(secondMs, () => this.start());
      },
    );
  }

  async leave(how: "drain" | "stop"): Promise<void> {
    if (this.life?.state !== "running" || this.isAsleep) return;
    this.world.stage.note(`${this.name} is told to ${how}`);
    this.world.stage.reach(`runner: ${how}`);
    await this.life.handle?.[how]();
  }

  kill(): void {
    this.world.stage.faults.strike("runner killed", this.name);
    if (this.life) this.bury(this.life);
  }

  /** SIGSTOP to the runner alone. Its agents and its guard go on. */
  async pause(ms: number): Promise<void> {
    const { life, world } = this;
    if (life?.state !== "running") return;
    world.stage.faults.strike("runner paused", `${this.name} for ${ms} ms`);
    life.state = "paused";
    await world.stage.time.sleep(ms);
    if (life.state === "paused") life.state = "running";
    this.catchUp();
  }

  async cutOff(ms: number): Promise<void> {
    this.world.stage.faults.strike("runner cut off", `${this.name} for ${ms} ms`);
    this.isCutOff = true;
    await this.world.stage.time.sleep(ms);
    this.isCutOff = false;
  }

  async sleep(ms: number): Promise<void> {
    if (this.isAsleep) return;
    this.world.stage.faults.strike("machine asleep", `${this.name} for ${ms} ms`);
    this.isAsleep = true;
    await this.world.stage.time.sleep(ms);
    this.sleptMs += ms;
    this.isAsleep = false;
    this.world.processes.thaw(this);
    for (const tenure of this.life?.tenures ?? []) tenure.wake();
    this.catchUp();
  }

  private catchUp(): void {
    const { time, random } = this.world.stage;
    for (const act of this.putOff.splice(0)) time.after(random.between(0, 3), act);
  }

  private bury(life: Life): void {
    life.state = "dead";
    for (const tenure of life.tenures) tenure.orphan();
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
    const isUp = () => !this.isCutOff && !this.isAsleep;
    return {
      environment,
      client: createRunnerClient(network.connect(this.token, { isUp, deliver })),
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
          return { host: name, volume, root: "/data", realPaths };
        },
        openTenure: async (leaseId) => {
          const tenure = new GuardedTenure(this, leaseId, deliver);
          life.tenures.push(tenure);
          disk.set(leaseId, new Map());
          return tenure;
        },
        recover: async () => {
          await new Promise<void>((resolve) => after(1, resolve));
          this.world.processes.killAll(this);
          return [...disk].map(([leaseId, saved]) => {
            return { leaseId, reports: [...saved.values()], isEmpty: true };
          });
        },
      },
      results: {
        save: (report) => void disk.get(report.leaseId)?.set(report.claimId, report),
        remove: (report) => void disk.get(report.leaseId)?.delete(report.claimId),
        forgetLease: async (leaseId) => void disk.delete(leaseId),
      },
      log: {
        info: () => undefined,
        warn: (message) => stage.note(`${name}: ${message}`),
        error(message) {
          if (message.includes("did not answer as Wakelock does")) return;
          stage.fail("errors", `Runner ${name} logged: ${message}`);
        },
      },
    };
  }
}
