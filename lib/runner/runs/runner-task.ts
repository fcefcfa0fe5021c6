/** Work for a runner that is not a run: a quota hook, or the teardown of a worktree. */
import { existsSync } from "node:fs";
import { formatDuration, secondMs } from "../../model/duration.js";
import { clipBytes, messageOf } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import type { RunnerTaskSpec } from "../../model/protocol.js";
import { keepTail } from "../logs/capped-text.js";
import { lockFolder, type Release } from "../machine/locks.js";
import type { TaskOutcome } from "../ports.js";
import { firstOf } from "../processes/first-of.js";
import { type Berth, Job } from "../processes/run-context.js";
import { tearDown } from "../workspaces/teardown.js";
import { baseEnvOf, loadRedactor } from "./run-env.js";
import type { RunContext } from "./run-execution.js";

const stopGraceMs = secondMs;
const outputCharacters = 1_000;

export async function runTask(
  context: RunContext,
  berth: Berth,
  spec: RunnerTaskSpec,
  stop: AbortSignal,
): Promise<TaskOutcome> {
  const redactor = loadRedactor(context);
  let output = "";
  const job = new Job(berth, {
    baseEnv: baseEnvOf(context.env, redactor),
    redactor,
    stopGraceMs,
    write: (text) => {
      output = keepTail(output, text, outputCharacters);
    },
  });
  let unlock: Release | undefined;

  async function work(): Promise<TaskOutcome> {
    job.makeScratch();
    if (spec.kind === "quota_hook") return runQuotaHook(job, spec);
    unlock = await lockFolder(berth.identity, spec.workspace.path, true);
    if (!unlock) throw new Error(`A run is using ${spec.workspace.path}.`);
    return { ok: true, ...(await tearDown(job, spec.workspace)) };
  }

  const working = work();
  const end = await firstOf(Promise.allSettled([working]), [stop], spec.timeoutMs);
  job.stop();
  try {
    return await working.finally(async () => {
      await job.end(stopGraceMs);
      unlock?.();
      await job.removeScratch();
    });
  } catch (error) {
    const why = {
      settled: messageOf(error),
      aborted: "The runner was stopped.",
      "timed out": `It did not end within ${formatDuration(spec.timeoutMs)}.`,
    }[end];
    // Read afresh, since the hook may have set a secret.
    const message = loadRedactor(context).redact(`${why}\n${output}`.trim());
    return { ok: false, message: clipBytes(message, limits.errorMessageCharacters) };
  }
}

async function runQuotaHook(
  job: Job,
  { command, cwd, account, reason }: Extract<RunnerTaskSpec, { kind: "quota_hook" }>,
): Promise<TaskOutcome> {
  const { exitCode } = await job.exec({
    argv: ["/bin/sh", "-c", command],
    // The config's folder is on the machine that applied it, which may not be this one.
    cwd: cwd !== null && existsSync(cwd) ? cwd : job.root,
    env: {
      ...job.baseEnv,
      PATH: [job.binDirectory, job.baseEnv.PATH].filter(Boolean).join(":"),
      WAKELOCK_ACCOUNT: account,
      WAKELOCK_REASON: reason,
      WAKELOCK_DATA: job.dataDirectory,
    },
    output: "log",
  });
  if (exitCode !== 0) throw new Error(`The hook ended with ${exitCode ?? "a signal"}.`);
  return { ok: true };
}
