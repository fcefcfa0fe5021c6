/** `--seed-from`: an instance that starts as a copy of another, and must never act for it. */

import { existsSync, realpathSync, rmSync } from "node:fs";
import { join, posix, relative } from "node:path";
import * as z from "zod";
import { copyEmbeddedStore } from "../../embedded/store.js";
import { type Config, defaultModeOf, type Project, strategyOf } from "../../model/config.js";
import { environmentKinds } from "../../model/environment-kinds.js";
import type { Log } from "../../model/log.js";
import { createPlane } from "../../plane/ports/plane.js";
import { detachCopy } from "../../plane/requests/detach-copy.js";
import { copySecrets } from "../../runner/machine/secrets.js";
import { realPathOf } from "../../system/real-path.js";
import { findCheckout } from "../config/checkout.js";
import { configFileNames } from "../config/find.js";
import { CliError } from "../errors.js";
import { findDefaultDataDirectory } from "./data-directory.js";
import { readState, writeState } from "./state-file.js";
import { openStore, storeFile } from "./store.js";

export interface SeedRequest {
  /** The other instance's data directory, or the folder of its config. */
  readonly from: string;
  /** Folders that may lie in the worktree that the copy is to work in, likeliest first. */
  readonly here: readonly string[];
}

const Seed = z.object({
  from: z.string(),
  here: z.array(z.string()),
  /** When the copy was complete. Null while it is being made. */
  at: z.iso.datetime().nullable(),
});
type Seed = z.infer<typeof Seed>;

function seedFile(dataDirectory: string): string {
  return join(dataDirectory, "seed.json");
}

export function holdsCopy(dataDirectory: string): boolean {
  return existsSync(seedFile(dataDirectory));
}

/** Makes the copy if it is asked for and not there yet. A copy stays one without the flag. */
export async function prepareSeed(
  dataDirectory: string,
  request: SeedRequest | undefined,
  log: Log,
): Promise<Seed | undefined> {
  const file = seedFile(dataDirectory);
  const known = readSeed(file);
  const from = request ? findSource(request.from, dataDirectory) : known?.from;
  if (from === undefined) return undefined;
  if (known?.at && known.from === from) {
    log.info(`This is a copy of ${from}, made at ${known.at}.`);
    return known;
  }
  const isHalfCopied = known?.at === null;
  if (!isHalfCopied && existsSync(storeFile(dataDirectory))) {
    throw new CliError(`${dataDirectory} already holds an instance, which a copy would replace.`, {
      exit: "conflict",
      hint: "Name an empty folder with --data, or leave out --seed-from.",
    });
  }
  const here = [...(request?.here ?? known?.here ?? [])];
  writeState(file, { from, here, at: null } satisfies Seed);
  await copyInstance(from, dataDirectory, log);
  const seed = { from, here, at: new Date().toISOString() };
  writeState(file, seed);
  log.info(`Copied ${from}. Its issues run here only when a person asks.`);
  return seed;
}

function readSeed(file: string): Seed | undefined {
  const saved = readState(file, Seed);
  if (saved.kind !== "damaged") return saved.kind === "read" ? saved.state : undefined;
  throw new CliError(`${file} is damaged, and without it this copy would act for its source.`, {
    hint: "Restore it, or remove the whole data directory and copy again with --seed-from.",
  });
}

function findSource(named: string, dataDirectory: string): string {
  const candidates = [named, findDefaultDataDirectory(join(named, configFileNames[0]))];
  const found = candidates.find((folder) => existsSync(storeFile(folder)));
  if (found === undefined) {
    throw new CliError(`There is no instance in ${named} to copy.`, {
      hint: "Name the data directory of another `wakelock dev`, or the folder of its config.",
    });
  }
  if (realpathSync(found) !== dataDirectory) return realpathSync(found);
  throw new CliError(`An instance cannot be a copy of itself: both are in ${dataDirectory}.`, {
    hint: "Give the copy a folder of its own with --data.",
  });
}

async function copyInstance(from: string, to: string, log: Log): Promise<void> {
  for (const suffix of ["", "-wal", "-shm"]) rmSync(`${storeFile(to)}${suffix}`, { force: true });
  await copyEmbeddedStore(storeFile(from), storeFile(to));
  await copySecrets(from, to);
  const store = await openStore(to, log);
  try {
    await detachCopy(createPlane({ table: store.table, queue: store.queue, log }));
  } finally {
    await store.close();
  }
}

/** The config as a copy must have it. Adapting twice changes nothing more. */
export async function adaptToSeed(original: Config, seed: Seed | undefined): Promise<Config> {
  if (!seed?.at) return original;
  const config = structuredClone(original);
  const { worktreeExecutionCutoff: cutoff = seed.at } = config.settings;
  const isLater = Date.parse(cutoff) > Date.parse(seed.at);
  config.settings.worktreeExecutionCutoff = isLater ? cutoff : seed.at;
  // Both instances have an APP-1, and must not want one branch or one remote folder for it.
  const name = `copy-${Date.parse(seed.at).toString(36)}`;
  for (const environment of Object.values(config.environments)) {
    const { kind, remoteData = "~/.local/state/wakelock" } = environment;
    if ("remoteData" in environmentKinds[kind].keys && !remoteData.endsWith(name))
      environment.remoteData = posix.join(remoteData, name);
  }
  // The source still owns the webhook, the schedules, GitHub and the worktrees' folder.
  delete config.settings.webhookUrl;
  delete config.settings.webhookSecret;
  delete config.settings.dashboardUrl;
  delete config.schedules;
  for (const project of Object.values(config.projects)) {
    delete project.github;
    // A copy shares the source's branches and remote, so it merges only on request and never pushes.
    delete project.merge;
    delete project.executionWorkspacePolicy?.workspaceStrategy?.worktreeParentDir;
    prefixBranches(config, project, `${name}/`);
    if (project.workspace?.cwd) project.workspace.cwd = await rebind(project.workspace.cwd, seed);
  }
  return config;
}

function prefixBranches(config: Config, project: Project, prefix: string): void {
  const strategy = strategyOf(project);
  if (!project.workspace || strategy.branchTemplate.startsWith(prefix)) return;
  project.executionWorkspacePolicy = {
    ...project.executionWorkspacePolicy,
    defaultMode: defaultModeOf(config, project),
    workspaceStrategy: { ...strategy, branchTemplate: prefix + strategy.branchTemplate },
  };
}

async function rebind(cwd: string, { here }: Seed): Promise<string> {
  const [own, ...candidates] = await Promise.all([cwd, ...here].map(findCheckout));
  const siblings = candidates.filter((other) => other?.repository === own?.repository);
  const target = siblings.find((other) => other?.isLinked) ?? siblings[0];
  return own && target ? join(target.root, relative(own.root, realPathOf(cwd))) : cwd;
}
