import { mkdir } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import type { RunSpec, WorkspaceSpec } from "../../model/protocol.js";
import { isWrapped } from "../environments/run-environment.js";
import { type GitData, readGitData } from "../git/git-data.js";
import {
  type CheckoutSpec,
  cloneNamedAs,
  ensureCheckout,
  openRepository,
} from "../git/repository.js";
import { clearStaleLocks } from "../git/stale-locks.js";
import { tryLstat } from "../machine/files.js";
import type { Env, RunHost } from "../processes/launch.js";
import { blankRecord, readRecord, type WorkspaceRecord, writeRecord } from "./record.js";
import { ensureWorktree } from "./worktree.js";

export interface OpenedWorkspace {
  readonly gitData: GitData | undefined;
  /** Only a worktree has one, and only a worktree has commands. */
  readonly record?: WorkspaceRecord;
  /** A commit that the branch must be brought up to before the agent starts. */
  readonly catchUpTo?: string | undefined;
}

/** Makes sure that the run's folder is there and usable. There is no fallback directory. */
export async function openWorkspace(
  host: RunHost,
  run: RunSpec,
  runEnv: Env,
): Promise<OpenedWorkspace> {
  const { workspace: spec, environment } = run;
  // Credentials in the agent's `env` serve the runner's clone and fetch too, but not its folders.
  const env = { ...runEnv, ...host.baseEnv };

  if (spec.kind === "shared") {
    await ensureCheckout(host, { path: spec.path, repoUrl: spec.checkout?.repoUrl ?? null }, env);
    const gitData = await readGitData(spec.path);
    if (gitData && run.concurrentHolders.length === 0) await clearStaleLocks(host, gitData);
    return { gitData };
  }
  if (spec.kind === "managed" || spec.checkout === null) {
    if (spec.kind === "ephemeral") await writeRecord(host, blankRecord(spec));
    await mkdir(spec.path, { recursive: true });
    return { gitData: undefined };
  }

  const checkout = await findCheckout(host, spec, spec.checkout);
  await ensureCheckout(host, checkout, env);
  const repository = await openRepository(host, checkout.path);
  const placed = { ...spec, checkout };
  const worktree = await ensureWorktree({ host, repository, spec: placed, environment, env });
  // Until it has caught up, the other machine's is still the one that counts.
  if (spec.kind === "worktree" && worktree.catchUpTo === undefined) host.worktreeMade();
  await clearStaleLocks(host, worktree.data);
  const confinedBy = isWrapped(environment) ? environment : worktree.record.confinedBy;
  const record = { ...worktree.record, spec: placed, confinedBy };
  if (!isDeepStrictEqual(record, worktree.record)) await writeRecord(host, record);
  return { gitData: worktree.data, record, catchUpTo: worktree.catchUpTo };
}

/** A renamed project gets a new clone, but its worktrees stay with the clone that has their commits. */
async function findCheckout(
  host: RunHost,
  spec: WorkspaceSpec,
  named: CheckoutSpec,
): Promise<CheckoutSpec> {
  if (named.repoUrl === null || named.path !== cloneNamedAs(host, named.path)) return named;
  const made = (await readRecord(host, spec))?.spec.checkout;
  if (made?.repoUrl !== named.repoUrl) return named;
  const path = cloneNamedAs(host, made.path);
  return (await tryLstat(path)) ? { ...named, path } : named;
}
