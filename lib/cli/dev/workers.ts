/** The runners and the GitHub bridge of an instance, kept in step with its config. */

import { once } from "node:events";
import { createClient } from "../../client/client.js";
import type { Config, Environment } from "../../model/config.js";
import { secondMs } from "../../model/duration.js";
import { environmentKinds } from "../../model/environment-kinds.js";
import type { Log } from "../../model/log.js";
import { pause } from "../../system/pause.js";
import type { ControlPlane } from "./control-plane.js";
import { type KeptWorker, keepRunning, type Worker } from "./keep-running.js";
import type { KeepToken } from "./kept-tokens.js";

export interface WorkersOptions {
  readonly control: ControlPlane;
  readonly dataDirectory: string;
  readonly keepToken: KeepToken;
  readonly log: Log;
  readonly withRunners: boolean;
}

export interface Workers {
  /** Starts what `config` calls for, keeps it running, and drains all else. */
  follow(config: Config): Promise<void>;
  /** Drains each worker, and starts another in its place. */
  replace(): void;
  /** Takes no new run, and resolves when the live ones have ended. */
  drain(): Promise<void>;
  /** Stops the live runs too. They are retried later. */
  stop(): Promise<void>;
}

interface Wanted {
  readonly name: string;
  /** A worker is replaced when this changes. Runners read all else from the API. */
  readonly settings: unknown;
  start(): Promise<Worker>;
}

/** A worker that cannot get ready, as on a full disk, holds up a start or an apply this long. */
const readyWaitMs = 10 * secondMs;

export function createWorkers(options: WorkersOptions): Workers {
  const current = new Map<string, KeptWorker>();
  /** With those that are still draining after a change of config. */
  const living = new Set<KeptWorker>();
  let hasEnded = false;

  function start(key: string, { name, start }: Wanted): Promise<void> {
    const worker = keepRunning(name, start, options.log);
    current.set(key, worker);
    living.add(worker);
    void worker.done.then(() => living.delete(worker));
    return worker.ready;
  }

  async function end(how: "drain" | "stop"): Promise<void> {
    hasEnded = true;
    for (const worker of living) worker[how]();
    await Promise.all([...living].map(({ done }) => done));
  }

  return {
    async follow(config) {
      if (hasEnded) return;
      const all = [...wantedRunners(config, options), ...wantedBridge(config, options)];
      const wanted = new Map(all.map((one) => [JSON.stringify([one.name, one.settings]), one]));
      for (const [key, worker] of current) {
        if (wanted.has(key)) continue;
        current.delete(key);
        worker.drain();
      }
      const starts = [...wanted].map(([key, one]) => current.has(key) || start(key, one));
      const allReady = new AbortController();
      void Promise.all(starts).then(() => allReady.abort());
      await pause(readyWaitMs, allReady.signal);
    },
    replace() {
      for (const worker of current.values()) worker.replace();
    },
    drain: () => end("drain"),
    stop: () => end("stop"),
  };
}

function wantedRunners(config: Config, options: WorkersOptions): Wanted[] {
  if (!options.withRunners) return [];
  return Object.entries(config.environments).flatMap(([id, environment]) => {
    const { runner, keys } = environmentKinds[environment.kind];
    if (runner === "deployed") return [];
    // A launched runner was started with its kind's own keys.
    const settings = Object.entries(environment).filter(
      ([key]) => runner === "launched" && key in keys,
    );
    const start = (): Promise<Worker> => startRunnerFor(id, environment, options);
    return { name: `The runner of ${id}`, settings, start };
  });
}

async function startRunnerFor(
  environment: string,
  config: Environment,
  { control, dataDirectory, keepToken, log }: WorkersOptions,
): Promise<Worker> {
  const { url, fetch } = control;
  const name = `dev runner ${environment}`;
  const renewToken = (): Promise<string> => keepToken({ name, role: "runner", environment });
  const token = await renewToken();
  const { driverOf } = await import("../../runner/environments/drivers.js");
  const remote = driverOf(config).launchRunner?.({ url, token, renewToken, environment, log });
  // A host that is switched off must not hold up the rest, and the runner logs its own attempts.
  if (remote) return { ...remote, ready: Promise.resolve() };
  const { startRunner } = await import("../../runner/runner.js");
  return startRunner({ url, fetch, token, environment, dataDirectory, log });
}

function wantedBridge({ projects }: Config, options: WorkersOptions): Wanted[] {
  const feeds = Object.entries(projects).flatMap(([id, { github }]) =>
    github ? [{ id, github }] : [],
  );
  if (feeds.length === 0) return [];
  const start = (): Promise<Worker> => startBridgeFor(projects, options);
  return [{ name: "The GitHub bridge", settings: feeds, start }];
}

async function startBridgeFor(
  projects: Config["projects"],
  { control, dataDirectory, keepToken, log }: WorkersOptions,
): Promise<Worker> {
  const { startBridge } = await import("../../github/bridge.js");
  const token = await keepToken({ name: "github", role: "operator" });
  const stopping = new AbortController();
  const stop = (): void => stopping.abort();

  /** The bridge would go on trying with a revoked token. Its next start gets a new one. */
  async function fetch(url: string, init: RequestInit): Promise<Response> {
    const response = await control.fetch(url, init);
    if (response.status === 401) stop();
    return response;
  }

  const client = createClient({ url: control.url, fetch, token });
  const bridge = startBridge({ client, projects, dataDirectory, log });
  const done = Promise.race([once(stopping.signal, "abort"), bridge.done]).then(
    bridge.stop,
    bridge.stop,
  );
  return { ready: Promise.resolve(), done, drain: stop, stop };
}
