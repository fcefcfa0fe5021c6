/** A runner task is work that is not a run: a quota hook, or the teardown of a worktree. */
import { existsSync } from "node:fs";
import { formatDuration, secondMs } from "../../model/duration.js";
import { clipBytes, messageOf } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import type { RunnerTaskSpec } from "../../model/protocol.js";
import { keepTail } from "../logs/capped-text.js";
import type { TaskOutcome } from "../ports.js";
import { firstOf } from "../processes/first-of.js";
import { type GuardedLease, RunContext } from "../processes/run-context.js";
import { tearDown } from "../workspaces/teardown.js";
import { type BindingSources, baseEnvOf, loadRedactor, resolveAccountEnv } from "./run-env.js";

const stopGraceMs = secondMs;
const outputCharacters = 1_000;

export async function runTask(
  runner: BindingSources,
  lease: GuardedLease,
  mark: string,
  spec: RunnerTaskSpec,
  stop: AbortSignal,
): Promise<TaskOutcome> {
  const redactor = loadRedactor(runner);
  let output = "";
  const context = new RunContext(lease, mark, {
    baseEnv: baseEnvOf(runner.env, redactor),
    redactor,
    stopGraceMs,
    write: (text) => {
      output = keepTail(output, text, outputCharacters);
    },
  });

  async function work(): Promise<TaskOutcome> {
    context.makeScratch();
    if (spec.kind === "quota_hook") return runQuotaHook(context, spec, runner);
    const { path } = spec.workspace;
    if (!(await context.holdFolder(path, true))) throw new Error(`A run is using ${path}.`);
    return { ok: true, ...(await tearDown(context, spec.workspace)) };
  }

  const working = work();
  const end = await firstOf(Promise.allSettled([working]), [stop], spec.timeoutMs);
  context.stop();
  try {
    return await working.finally(() => context.end(stopGraceMs));
  } catch (error) {
    const why = {
      settled: messageOf(error),
      aborted: "The runner was stopped.",
      "timed out": `It did not end within ${formatDuration(spec.timeoutMs)}.`,
    }[end];
    // The secrets are loaded again, since the hook may have set a secret.
    const message = loadRedactor(runner).redact(`${why}\n${output}`.trim());
    return { ok: false, message: clipBytes(message, limits.errorMessageCharacters) };
  }
}

async function runQuotaHook(
  context: RunContext,
  spec: Extract<RunnerTaskSpec, { kind: "quota_hook" }>,
  sources: BindingSources,
): Promise<TaskOutcome> {
  const { command, cwd, account, reason, model } = spec;
  const accountEnv: Record<string, string> = {};
  for (const [name, binding] of Object.entries(spec.env ?? {})) {
    try {
      Object.assign(accountEnv, resolveAccountEnv({ [name]: binding }, sources, context.redactor));
    } catch (error) {
      // The hook goes on without this variable, since it may be there to set that very secret.
      context.log(messageOf(error));
    }
  }
  const { root, binDirectory, dataDirectory } = context.directories;
  const env = {
    ...context.baseEnv,
    ...accountEnv,
    PATH: [binDirectory, accountEnv.PATH ?? context.baseEnv.PATH].filter(Boolean).join(":"),
    WAKELOCK_ACCOUNT: account,
    WAKELOCK_REASON: reason,
    ...(model && { WAKELOCK_MODEL: model }),
    WAKELOCK_DATA: dataDirectory,
  };
  // The config's folder is on the machine that applied it, which may not be this one.
  const launch = { argv: ["/bin/sh", "-c", command], cwd: cwd && existsSync(cwd) ? cwd : root };
  const { exitCode } = await context.exec({ ...launch, env, output: "log" });
  if (exitCode !== 0) throw new Error(`The hook ended with ${exitCode ?? "a signal"}.`);
  return { ok: true };
}
