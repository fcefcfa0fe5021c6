/** The runners and the GitHub bridge of an instance, kept in step with its config. */
import { once } from "node:events";
import { createClient } from "../../client/client.js";
import type { Config, Environment } from "../../model/config.js";
import { messageOf } from "../../model/fields.js";
import type { Log } from "../../model/log.js";
import type { ControlPlane } from "./control-plane.js";
import { keptToken } from "./kept-tokens.js";

export interface WorkersOptions {
  readonly control: ControlPlane;
  readonly dataDirectory: string;
  readonly log: Log;
  readonly withRunners: boolean;
}

export interface Workers {
  /** Starts what `config` calls for and drains what it no longer does. One call at a time. */
  follow(config: Config): Promise<void>;
  /** Takes no new run, and resolves when the live ones have ended. */
  drain(): Promise<void>;
  /** Stops the live runs too. They are retried later. */
  stop(): Promise<void>;
}

interface Worker {
  readonly ready: Promise<void>;
  readonly done: Promise<void>;
  drain(): unknown;
  stop(): unknown;
}

interface Wanted {
  readonly name: string;
  /** A worker is replaced when this changes. Runners read all else from the API. */
  readonly settings: unknown;
  start(): Promise<Worker>;
}

export function createWorkers(options: WorkersOptions): Workers {
  const current = new Map<string, Worker>();
  /** With those that are still draining after a change of config. */
  const living = new Map<Worker, Promise<void>>();

  async function start(key: string, { name, start }: Wanted): Promise<void> {
    const worker = await start();
    const ended = worker.done
      .catch((error: unknown) => options.log.error(`${name} stopped: ${messageOf(error)}`))
      .finally(() => {
        living.delete(worker);
        if (current.get(key) === worker) current.delete(key);
      });
    current.set(key, worker);
    living.set(worker, ended);
    await Promise.race([worker.ready, ended]);
  }

  async function end(how: "drain" | "stop"): Promise<void> {
    for (const worker of living.keys()) worker[how]();
    await Promise.all(living.values());
  }

  return {
    async follow(config) {
      const all = [...wantedRunners(config, options), ...wantedBridge(config, options)];
      const wanted = new Map(all.map((one) => [JSON.stringify([one.name, one.settings]), one]));
      for (const [key, worker] of current) {
        if (wanted.has(key)) continue;
        current.delete(key);
        worker.drain();
      }
      for (const [key, one] of wanted) {
        if (current.has(key)) continue;
        await start(key, one).catch((error: unknown) => {
          options.log.error(`${one.name} did not start: ${messageOf(error)}`);
        });
      }
    },
    drain: () => end("drain"),
    stop: () => end("stop"),
  };
}

function wantedRunners(config: Config, options: WorkersOptions): Wanted[] {
  if (!options.withRunners) return [];
  return Object.entries(config.environments)
    .filter(([, { kind }]) => kind !== "kubernetes")
    .map(([id, environment]) => {
      const { host, sshArgs, remoteCommand, remoteData } = environment;
      return {
        name: `The runner of ${id}`,
        settings: { host, sshArgs, remoteCommand, remoteData },
        start: () => startRunnerFor(id, environment, options),
      };
    });
}

async function startRunnerFor(
  environment: string,
  config: Environment,
  { control, dataDirectory, log }: WorkersOptions,
): Promise<Worker> {
  const { url, fetch } = control;
  const name = `dev runner ${environment}`;
  const token = await keptToken(control, dataDirectory, { name, role: "runner", environment });
  if (config.kind !== "ssh") {
    const { startRunner } = await import("../../runner/runner.js");
    return startRunner({ url, fetch, token, environment, dataDirectory, log });
  }
  const { startSshRunner } = await import("../../runner/environments/ssh.js");
  const remote = startSshRunner({ url, token, environment, config, log });
  // A host that is switched off must not hold up the rest, and the runner logs its own attempts.
  const ready = Promise.race([Promise.resolve(), remote.ready]);
  return { ready, done: remote.done, drain: () => remote.drain(), stop: () => remote.stop() };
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
  { control, dataDirectory, log }: WorkersOptions,
): Promise<Worker> {
  const { startBridge } = await import("../../github/bridge.js");
  const token = await keptToken(control, dataDirectory, { name: "github", role: "operator" });
  const client = createClient({ url: control.url, fetch: control.fetch, token });
  const bridge = startBridge({ client, projects, dataDirectory, log });
  const stopping = new AbortController();
  const stop = (): void => stopping.abort();
  const done = once(stopping.signal, "abort").then(() => bridge.stop());
  return { ready: Promise.resolve(), done, drain: stop, stop };
}
