/** Starts a runner: the supervisor, with its ports connected to this machine. */
import { randomBytes, randomUUID } from "node:crypto";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { createRunnerClient } from "../client/runner-client.js";
import type { ClientOptions } from "../client/transport.js";
import type { Log } from "../model/log.js";
import type { Capability } from "../model/protocol.js";
import { realPathOf } from "../system/real-path.js";
import { LogFiles } from "./logs/log-files.js";
import { resolveDataDirectories } from "./machine/data-directories.js";
import { KeepAwake } from "./machine/keep-awake.js";
import { defaultLockDirectory } from "./machine/liveness-socket.js";
import { createNotificationReceiver } from "./machine/notification-queue.js";
import { SavedLeases } from "./machine/saved-leases.js";
import { openSecrets } from "./machine/secrets.js";
import { Shortages } from "./machine/shortages.js";
import { systemClock } from "./machine/system-clock.js";
import type { RunnerHandle, RunnerMachine, SupervisorPorts } from "./ports.js";
import { openLeaseScope } from "./runs/lease-scope.js";
import type { RunnerServices } from "./runs/run-execution.js";
import { startSupervisor } from "./supervisor/supervisor.js";
import { createMovedFolderFinder } from "./workspaces/moved.js";

export const ids = {
  uuid: randomUUID,
  random: Math.random,
  secret: () => randomBytes(32).toString("hex"),
};

const capabilities: Capability[] = [
  "inspect",
  "verify",
  "review",
  "merge",
  "account_env",
  "acp",
  "silence_timeout",
  "recount",
];

export interface RunnerOptions
  extends Pick<ClientOptions, "url" | "token" | "fetch">,
    Partial<Pick<RunnerServices, "secrets" | "lockName" | "terminal">> {
  readonly environment: string;
  readonly dataDirectory: string;
  readonly log: Log;
  /** @default 10 minutes */
  readonly drainMs?: number;
  /** @default WAKELOCK_LOCK_DIR, or else one folder for each user under /tmp */
  readonly lockDirectory?: string;
  /** What allow-listed variables and `fromEnv` are read from. @default this process's */
  readonly env?: NodeJS.ProcessEnv;
}

/** `adapt` is how a launcher, a pod and a takeover differ from any other runner. */
export function startRunner(
  options: RunnerOptions,
  adapt = (ports: SupervisorPorts): SupervisorPorts => ports,
): RunnerHandle {
  const { url, token, environment, log } = options;
  const { dataDirectory, root } = resolveDataDirectories(options.dataDirectory);
  const lockDirectory = options.lockDirectory ?? defaultLockDirectory();
  const services = {
    url,
    fetch: options.fetch,
    log,
    dataDirectory,
    runnerToken: token,
    env: options.env ?? { ...process.env },
    secrets: options.secrets ?? openSecrets(dataDirectory),
    lockDirectory,
    lockName: options.lockName,
    terminal: options.terminal,
    shortages: new Shortages([dataDirectory, root, lockDirectory, tmpdir()]),
    client: createRunnerClient({ url, token, fetch: options.fetch }),
    leases: new SavedLeases(join(dataDirectory, "leases", encodeURIComponent(environment)), log),
    logFiles: new LogFiles(join(dataDirectory, "logs"), log),
    keepAwake: new KeepAwake(log),
  };
  // The name is read once. A laptop's can change with its network, and folder keys must not.
  const host = hostname();
  const movedFolders = createMovedFolderFinder(root);
  const machine: RunnerMachine = {
    describe: (paths) => ({
      host,
      volume: host,
      root,
      capabilities,
      realPaths: { ...movedFolders(paths), ...resolveRealPaths(paths) },
    }),
    openLeaseScope: (leaseId) => openLeaseScope(services, leaseId),
    recover: () => services.leases.recover(),
    findShortage: services.shortages.find,
  };
  const { client, leases: results } = services;
  const ports = { environment, client, clock: systemClock, ids, machine, results, log };
  const receiveNotification = createNotificationReceiver(log);
  const runner = startSupervisor(adapt({ ...ports, receiveNotification }), options.drainMs);
  void services.logFiles.prune();
  void Promise.allSettled([runner.done]).then(() => services.keepAwake.release());
  return runner;
}

function resolveRealPaths(paths: readonly string[]): Record<string, string> {
  const pairs = paths.map((path) => [path, realPathOf(path)] as const);
  return Object.fromEntries(pairs.filter(([path, real]) => path !== real));
}
