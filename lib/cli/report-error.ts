import { ApiError } from "../client/transport.js";
import { messageOf } from "../model/fields.js";
import { CliError, type ExitName, exitCodes } from "./errors.js";
import { wrap } from "./layout.js";
import { note, printJson } from "./output.js";
import { dim, red } from "./text.js";

const exitsByStatus: Readonly<Record<number, ExitName>> = {
  400: "usage",
  401: "denied",
  403: "denied",
  404: "notFound",
  409: "conflict",
  413: "usage",
};

/** Shows a command's error, in the API's error shape with `--json`, and returns the exit code. */
export function reportError(thrown: unknown, json: boolean): number {
  const { code, message, hint, exit } = explainError(thrown);
  if (json) printJson({ error: { code, message, hint } });
  note(wrap([red("error: "), message]));
  if (hint) note(wrap(dim(hint)));
  if (process.env.WAKELOCK_DEBUG) console.error(thrown);
  return exitCodes[exit];
}

export function explainError(thrown: unknown): CliError {
  if (thrown instanceof CliError) return thrown;
  if (!(thrown instanceof ApiError)) {
    const hint = "Set WAKELOCK_DEBUG=1 to see where it happened.";
    return new CliError(messageOf(thrown), { exit: "failed", hint });
  }
  // The retrying client's own error is more specific than the `ApiError` that wraps it.
  if (thrown.cause instanceof CliError) return thrown.cause;
  return new CliError(thrown.message, {
    code: thrown.code,
    exit: exitsByStatus[thrown.status] ?? (thrown.retryable ? "unreachable" : "failed"),
    hint: thrown.status === 401 ? "`wakelock doctor` shows which token is in use." : undefined,
  });
}
