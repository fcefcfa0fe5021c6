/** A whole Wakelock in one process: what `wakelock dev` and `wakelock demo` run. */
import { existsSync, mkdirSync, realpathSync, rmSync, statSync } from "node:fs";
import { type Client, createClient } from "../../client/client.js";
import { Config } from "../../model/config.js";
import { toMs } from "../../model/duration.js";
import { messageOf } from "../../model/fields.js";
import { errorFields, type Log } from "../../model/log.js";
import type { ApplyRequest } from "../../model/operations.js";
import { isSame } from "../../model/tree.js";
import type { Plane } from "../../plane/ports/plane.js";
import { RequestError } from "../../plane/replies/request-error.js";
import { type ApplyContext, applyConfig } from "../../plane/requests/apply-config.js";
import { readCurrent } from "../../plane/store/installation.js";
import type { LoadedFile } from "../config/load.js";
import { devConnectionFile, readConnectionFile, writeConnectionFile } from "../connection-file.js";
import { CliError } from "../errors.js";
import { createConfigSource, type RunningConfig } from "./config-source.js";
import { openControlPlane } from "./control-plane.js";
import { lockInstance } from "./instance-lock.js";
import { retryDelayMs } from "./keep-running.js";
import { openKeptTokens, tokensFile } from "./kept-tokens.js";
import { adaptToSeed, prepareSeed, type SeedRequest } from "./seed.js";
import { type AwsTarget, openStore, type Store, storeFile } from "./store.js";
import { createWorkers } from "./workers.js";

export interface InstanceOptions {
  /** If this is omitted, the stored config is kept. */
  readonly config?: Config;
  /** The file that `config` comes from, which then gets the dashboard's edits. */
  readonly file?: Pick<LoadedFile, "path" | "pulledRevision">;
  readonly dataDirectory: string;
  readonly port?: number;
  readonly withRunners: boolean;
  readonly aws?: AwsTarget;
  readonly seed?: SeedRequest;
  readonly log: Log;
  /** Wraps the store, so that a caller can observe the control plane's requests. */
  readonly wrapStore?: (store: Store) => Store;
}

export interface Instance {
  readonly url: string;
  /** An admin token. */
  readonly token: string;
  readonly client: Client;
  readonly plane: Plane;
  /** Returns the revision. Throws if the config would strand live runs or overwrite an edit. */
  apply(config: Config, pulledRevision?: string): Promise<string>;
  /** The config that the file last gave. It is undefined while an edit keeps the file out. */
  lastApplied(): Config | undefined;
  /** Drains the runners and the GitHub bridge, and starts new ones. */
  replaceWorkers(): void;
  /** Shuts down once the live runs have ended. */
  drain(): Promise<void>;
  /** Shuts down now, even during a drain. Live runs are stopped, and retried at next start. */
  stop(): Promise<void>;
}

/** Cleanup functions for what has been started, which run in reverse order. */
type Undo = (() => unknown)[];

export async function startInstance(options: InstanceOptions): Promise<Instance> {
  const undo: Undo = [];
  try {
    return await assemble(options, undo);
  } catch (error) {
    await unwind(undo, options.log);
    throw error;
  }
}

async function assemble(options: InstanceOptions, undo: Undo): Promise<Instance> {
  const { log, port, withRunners, wrapStore = (store) => store } = options;
  const dataDirectory = makeDataDirectory(options.dataDirectory);
  undo.push(await lockInstance(dataDirectory));
  // A connection file left by a crash would make this instance look ready too early.
  const connectionFile = devConnectionFile(dataDirectory);
  rmSync(connectionFile, { force: true });

  const seed = await prepareSeed(dataDirectory, options.seed, log);
  if (!options.aws) warnOfLostStore(dataDirectory, log);
  const store = await openStore(dataDirectory, log, options.aws);
  undo.push(() => store.close());

  let applied = Config.parse({});
  let following = Promise.resolve();
  let isEnding = false;
  let fromFile: Config | undefined;
  const running: RunningConfig = {
    lastApplied: () => fromFile,
    isStored: async (config) =>
      isSame(await adaptToSeed(config, seed), await readStoredConfig(plane)),
    applyEdit: (config, author) => apply({ config }, { author, mayOverwrite: true }),
  };
  const control = await openControlPlane({
    store: wrapStore(store),
    isRemote: options.aws !== undefined,
    port,
    log,
    leaseMs: () => toMs(applied.settings.lease),
    onConfigApplied: () => follow(),
    configSource: options.file && createConfigSource(options.file.path, running),
  });
  undo.push(control.close);
  const { url, fetch, plane } = control;
  const keepToken = openKeptTokens(control, dataDirectory, log);
  const workers = createWorkers({ control, dataDirectory, keepToken, log, withRunners });
  const token = await keepToken({ name: "dev", role: "admin" });
  const client = createClient({ url, fetch, token });

  /** Updates the workers from the stored config, which `wakelock apply` can also change. */
  function follow(failures = 0): Promise<void> {
    following = following
      .then(async () => {
        if (isEnding) return;
        applied = await adaptToSeed(await readStoredConfig(plane), seed);
        if (seed) await applyConfig(plane, { config: applied }, { mayOverwrite: true });
        await workers.follow(applied);
      })
      .catch((error: unknown) => {
        log.error("Cannot follow the config, and will try again", errorFields(error));
        setTimeout(follow, retryDelayMs(failures), failures + 1).unref();
      });
    return following;
  }

  async function apply(request: ApplyRequest, context?: ApplyContext): Promise<string> {
    const config = await adaptToSeed(request.config, seed);
    const { revision } = await applyConfig(plane, { ...request, config }, { url, ...context });
    fromFile = request.config;
    await follow();
    return revision;
  }

  applied = await adaptToSeed(options.config ?? (await readStoredConfig(plane)), seed);
  // The lock on the data directory does not stop a second instance from using a remote table.
  const stored = options.aws && (await readStoredConfig(plane).catch(() => undefined));
  if (stored?.directory && stored.directory !== applied.directory) {
    log.warn(
      `This table had the config of ${stored.directory}, and its issues now run with this one. ` +
        "To keep the two apart, give each its own --aws-name.",
    );
  }
  try {
    // Forced, because runs that are left from the last start must not keep the file out.
    const request = { config: applied, force: true, pulledRevision: options.file?.pulledRevision };
    await applyConfig(plane, request, { url, mayOverwrite: options.file === undefined });
    fromFile = options.config;
  } catch (error) {
    // The instance starts all the same, so that `config pull` and `apply --force` can reach it.
    if (!(error instanceof RequestError && error.code === "would_overwrite_edit")) throw error;
    log.warn("Starting with the stored config, which has an edit that the file lacks.");
  }
  undo.push(control.startWork());
  undo.push(workers.stop);
  await follow();
  await writeConnectionFile(connectionFile, { url, token });
  undo.push(() => removeConnectionFile(connectionFile, url));

  let ended: Promise<void> | undefined;
  async function end(how: "drain" | "stop"): Promise<void> {
    isEnding = true;
    await workers[how]();
    await following;
    ended ??= unwind(undo, log);
    await ended;
  }

  return {
    url,
    token,
    client,
    plane,
    apply: (config, pulledRevision) => apply({ config, pulledRevision }),
    lastApplied: running.lastApplied,
    replaceWorkers: workers.replace,
    drain: () => end("drain"),
    stop: () => end("stop"),
  };
}

async function readStoredConfig(plane: Plane): Promise<Config> {
  return (await readCurrent(plane)).config;
}

/** Tokens are written only once a store exists, so tokens without a store mean it was lost. */
function warnOfLostStore(dataDirectory: string, log: Log): void {
  const file = storeFile(dataDirectory);
  if (!existsSync(tokensFile(dataDirectory))) return;
  if (statSync(file, { throwIfNoEntry: false })?.size) return;
  log.warn(
    `${file} is missing or empty, so this instance starts with no history. ` +
      "To have it back, stop and put a backup in its place.",
  );
}

/** If the data directory was deleted, the file at this path may be another instance's. */
async function removeConnectionFile(file: string, url: string): Promise<void> {
  const written = await readConnectionFile(file).catch(() => undefined);
  if (written === undefined || written.url === url) rmSync(file, { force: true });
}

function makeDataDirectory(path: string): string {
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    return realpathSync(path);
  } catch (cause) {
    const hint = "Name a folder that this user can write to with --data.";
    throw new CliError(`Cannot keep data in ${path}: ${messageOf(cause)}`, { hint, cause });
  }
}

async function unwind(undo: Undo, log: Log): Promise<void> {
  for (const step of undo.toReversed()) {
    try {
      await step();
    } catch (error) {
      log.error("A part did not shut down cleanly", errorFields(error));
    }
  }
}
