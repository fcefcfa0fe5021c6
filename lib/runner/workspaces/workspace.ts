import { mkdir } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { isConfined } from "../../model/config.js";
import type { RunSpec, WorkspaceSpec } from "../../model/protocol.js";
import { driverOf } from "../environments/drivers.js";
import { type GitData, readGitData } from "../git/git-data.js";
import {
  type CheckoutSpec,
  cloneNamedAs,
  ensureCheckout,
  type LocalRepository,
  openRepository,
} from "../git/repository.js";
import { clearStaleLocks } from "../git/stale-locks.js";
import { tryLstat } from "../machine/files.js";
import type { Env } from "../machine/programs.js";
import type { RunContext } from "../processes/run-context.js";
import { blankRecord, readRecord, type WorkspaceRecord, writeRecord } from "./record.js";
import { ensureWorktree } from "./worktree.js";

export interface OpenedWorkspace {
  readonly gitData: GitData | undefined;
  /** Only a worktree has a record, and only a worktree has commands. */
  readonly record?: WorkspaceRecord;
  readonly repository?: LocalRepository;
  /** A commit that the branch must be brought up to before the agent starts. */
  readonly catchUpTo?: string | undefined;
}

/** Makes sure that the run's folder is there and usable. There is no fallback directory. */
export async function openWorkspace(
  context: RunContext,
  run: RunSpec,
  runEnv: Env,
): Promise<OpenedWorkspace> {
  const { workspace: spec, environment } = run;
  // The runner's clone and fetch use the credentials in the agent's `env`, but not its folders.
  const env = { ...runEnv, ...context.baseEnv };

  if (spec.kind === "shared") {
    const repoUrl = spec.checkout?.repoUrl ?? null;
    await ensureCheckout(context, { path: spec.path, repoUrl }, env);
    const gitData = await readGitData(spec.path);
    if (gitData && run.concurrentHolders.length === 0) await clearStaleLocks(context, gitData);
    return { gitData };
  }
  if (spec.kind === "managed" || spec.checkout === null) {
    if (spec.kind === "ephemeral") await writeRecord(context, blankRecord(spec));
    await mkdir(spec.path, { recursive: true });
    return { gitData: undefined };
  }

  const checkout = await findCheckout(context, spec, spec.checkout);
  await ensureCheckout(context, checkout, env);
  const repository = await openRepository(context, checkout.path);
  const placed = { ...spec, checkout };
  const isInPod = environment.kind === "kubernetes" && environment.pod !== undefined;
  const request = { context, repository, spec: placed, env, isInPod };
  const worktree = await ensureWorktree({ ...request, isConfined: isConfined(environment.kind) });
  // Until this worktree has caught up, the worktree is still the other machine's.
  if (spec.kind === "worktree" && worktree.catchUpTo === undefined) context.madeWorktree = true;
  await clearStaleLocks(context, worktree.gitData);
  const confinedBy = driverOf(environment).confine ? environment : worktree.record.confinedBy;
  const record = { ...worktree.record, spec: placed, confinedBy };
  if (!isDeepStrictEqual(record, worktree.record)) await writeRecord(context, record);
  return { ...worktree, record, repository };
}

/** A renamed project gets a new clone. Its worktrees stay with the one that has their commits. */
export async function findCheckout(
  context: RunContext,
  spec: WorkspaceSpec,
  named: CheckoutSpec,
): Promise<CheckoutSpec> {
  if (named.repoUrl === null || named.path !== cloneNamedAs(context, named.path)) return named;
  const made = (await readRecord(context, spec))?.spec.checkout;
  if (made?.repoUrl !== named.repoUrl) return named;
  const path = cloneNamedAs(context, made.path);
  return (await tryLstat(path)) ? { ...named, path } : named;
}
