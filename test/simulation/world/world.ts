/** One installation: the production control plane and runners, on simulated ports, watched. */

import { createApi } from "../../../lib/api/app.js";
import { type Client, createClient } from "../../../lib/client/client.js";
import { Config, type ConfigInput } from "../../../lib/model/config.js";
import { secondMs } from "../../../lib/model/duration.js";
import type { LogFields } from "../../../lib/model/log.js";
import type { TokenRequest } from "../../../lib/model/operations.js";
import * as handlers from "../../../lib/plane/handlers/handlers.js";
import { sweep } from "../../../lib/plane/handlers/sweep.js";
import { defaultSweepEveryMs, type Plane } from "../../../lib/plane/ports/plane.js";
import type { QueueHandler } from "../../../lib/plane/ports/queue.js";
import { applyConfig } from "../../../lib/plane/requests/apply-config.js";
import { createToken } from "../../../lib/plane/requests/tokens.js";
import { checkCommit } from "../checks/commit.js";
import { Ledger } from "../checks/ledger.js";
import { Merges } from "../checks/merges.js";
import { Processes } from "../checks/processes.js";
import { checkNoneWaitsForTimer } from "../checks/progress.js";
import { narrate } from "../report/narrate.js";
import { type Cast, succeedsAfter } from "./cast.js";
import { injected } from "./faults.js";
import { Machine } from "./machine.js";
import { Network } from "./network.js";
import { MemoryQueue } from "./queue.js";
import { Repository } from "./repository.js";
import type { Stage } from "./stage.js";
import { MemoryTable } from "./table.js";

export class World {
  readonly ledger: Ledger;
  readonly processes: Processes;
  readonly table: MemoryTable;
  readonly queue: MemoryQueue;
  readonly network: Network;
  readonly machines: Machine[] = [];
  readonly repository = new Repository();
  readonly merges = new Merges(this);
  /** Each reading of the control plane's clock is out by up to this, as on different Lambdas. */
  skewMs = 0;
  cast: Cast = {
    agent: () => succeedsAfter(secondMs),
    errand: () => ({ forMs: secondMs, result: () => ({ ok: true }) }),
  };
  private readonly plane: Plane;

  constructor(
    readonly stage: Stage,
    readonly sweepEveryMs = defaultSweepEveryMs,
  ) {
    const { time, random } = stage;
    this.ledger = new Ledger(stage);
    this.processes = new Processes(stage, this.ledger);
    this.table = new MemoryTable(stage, (writes) => {
      const commit = this.ledger.record(writes);
      narrate(stage, this.ledger, commit);
      checkCommit(this, commit);
    });
    this.queue = new MemoryQueue(stage, (name): QueueHandler => consumers[name]);
    this.plane = {
      ...{ table: this.table, queue: this.queue, sweepEveryMs },
      ...{ random: random.next, uuid: random.uuid, sleep: time.sleep },
      log: {
        info: () => undefined,
        warn: (message, fields) => fields?.error && this.excuse(message, fields),
        error: (message, fields) => this.excuse(message, fields),
      },
      now: () => time.now + (this.skewMs && random.between(-this.skewMs, this.skewMs)),
      count: (metric) => stage.reach(`metric: ${metric}`),
      notifyRunners: () => undefined,
      post: (url) => stage.call({ kind: "send", target: url }, () => stage.reach("webhook: post")),
    };
    const consumers = {
      wake: handlers.createWakeHandler(this.plane),
      claim: handlers.createClaimHandler(this.plane),
      recovery: handlers.createRecoveryHandler(this.plane),
    };
    this.network = new Network(stage, createApi(this.plane));
    stage.onIdle = () => checkNoneWaitsForTimer(this);
  }

  /** Applies the first config, starts the sweep, and gives an admin's client. */
  async install(config: ConfigInput): Promise<Client> {
    const done = this.stage.work();
    await applyConfig(this.plane, { config: Config.parse(config) });
    done();
    this.scheduleSweep();
    return this.clientOf(await this.tokenFor({ name: "admin", role: "admin" }));
  }

  /** Adds a machine, without starting its runner. */
  async addMachine(environment: string, volume = "disk"): Promise<Machine> {
    const token = await this.tokenFor({ name: "runner", role: "runner", environment });
    const name = `${environment}-${this.machines.length + 1}`;
    const machine = new Machine(this, name, environment, volume, token);
    this.machines.push(machine);
    return machine;
  }

  clientOf(token: string): Client {
    return createClient(this.network.connect(token));
  }

  private async tokenFor(request: TokenRequest): Promise<string> {
    return (await createToken(this.plane, request)).token;
  }

  /** A schedule fires anywhere within its period. */
  private scheduleSweep(): void {
    const { time, random } = this.stage;
    time.after(this.sweepEveryMs, () => this.scheduleSweep());
    time.after(random.next() * this.sweepEveryMs, () => {
      void sweep(this.plane)
        .catch((error) => this.excuse("The sweep failed", { error: String(error) }))
        .then(this.stage.work());
    });
  }

  private excuse(message: string, fields: LogFields | undefined): void {
    const error = String(fields?.error);
    if (message === "A runner task failed" || error.includes(injected)) return;
    // A `ContentionError` cannot quote the injected conflicts, since they are not errors.
    const followsConflict = this.stage.time.now - this.stage.lastInjectedConflictAt < secondMs;
    if (followsConflict && error.includes("tries met a concurrent write")) return;
    this.stage.fail("errors", `No fault explains "${message}": ${JSON.stringify(fields)}`);
  }
}
