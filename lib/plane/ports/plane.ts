import type { Log } from "../../model/log.js";
import type { ConfigSource } from "./config-source.js";
import type { NotificationQueues } from "./notifications.js";
import type { Queue } from "./queue.js";
import type { Table } from "./table.js";
import { postWebhook, type WebhookBody } from "./webhook.js";

export type Metric =
  | "RunsLost"
  | "RunsParked"
  | "RecoveryScoped"
  /** A recovery wake lost its scope because the rules say so. */
  | "RecoveryScopeDropped"
  /** A recovery wake lost its scope because its issue could not be read. */
  | "RecoveryScopeError"
  /** A message or request failed on a fault. Deferrals and refusals are not faults. */
  | "Faults";

/** Everything that the control plane takes from outside, so that a simulator can stand in. */
export interface Plane {
  readonly table: Table;
  readonly queue: Queue;
  /** What the functions on AWS have in place of a long poll. */
  readonly notificationQueues?: NotificationQueues;
  readonly log: Log;
  /** How often the sweep runs. All grace periods are derived from it. */
  readonly sweepEveryMs: number;
  now(): number;
  /** Returns a number in [0, 1). */
  random(): number;
  uuid(): string;
  sleep(ms: number): Promise<void>;
  count(metric: Metric): void;
  /** Ends the long polls of an environment's runners, on a server that has them. */
  notifyRunners(environment: string): void;
  /** Called for each config that the API applies, before the reply is sent. */
  onConfigApplied?(): Promise<void>;
  /** Is set under `wakelock dev`, where an edit goes to the config's file. */
  readonly configSource?: ConfigSource;
  /** Posts JSON to the configured webhook, and throws unless it was accepted. */
  post(url: string, body: WebhookBody, secret?: string): Promise<void>;
}

/** The period of the sweep's schedule on AWS. */
export const defaultSweepEveryMs = 60_000;

/** A plane on the real clock and network. */
export function createPlane(parts: Pick<Plane, "table" | "queue" | "log"> & Partial<Plane>): Plane {
  return {
    sweepEveryMs: defaultSweepEveryMs,
    now: Date.now,
    random: Math.random,
    uuid: () => crypto.randomUUID(),
    sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
    count: () => {},
    notifyRunners: () => {},
    post: postWebhook,
    ...parts,
  };
}
