import { toMs } from "../../model/duration.js";
import type { FailureCode } from "../../model/protocol.js";
import type { RunEnvironment } from "../environments/run-environment.js";
import { errorOutputOf } from "../git/git.js";
import type { Env } from "../machine/programs.js";
import { RunFailure } from "../processes/run-failure.js";
import type { WorkspaceRecord } from "./record.js";

const failureCodes = {
  provisionCommand: "provision_failed",
  finishCommand: "finish_command_failed",
  teardownCommand: "runner_error",
} as const satisfies Record<string, FailureCode>;

/** Runs one of a worktree's commands, if it is set. The command is confined as the agent is. */
export async function runCommand(
  environment: RunEnvironment,
  { spec, baseRef }: WorkspaceRecord,
  name: keyof typeof failureCodes,
  env: Env = {},
): Promise<void> {
  const { context } = environment;
  const { [name]: command, commandTimeout } = spec.strategy;
  if (command === undefined) return;
  context.log(`Running ${name}: ${command}`);
  const launch = environment.launch(["/bin/sh", "-c", command], {
    WAKELOCK_BRANCH: spec.branch ?? "",
    WAKELOCK_BASE_REF: baseRef,
    WAKELOCK_CHECKOUT: spec.checkout?.path ?? "",
    ...env,
  });
  const result = await context.exec({ ...launch, output: "log", timeoutMs: toMs(commandTimeout) });
  if (result.exitCode === 0 && !result.timedOut) return;
  const subject = `The ${name} \`${command.slice(0, 200)}\``;
  throw new RunFailure(
    failureCodes[name],
    result.timedOut
      ? `${subject} did not end within ${commandTimeout}. Mend it, or raise commandTimeout.`
      : `${subject} failed in ${spec.path} (exit ${result.exitCode}): ${errorOutputOf(result)}`,
  );
}
