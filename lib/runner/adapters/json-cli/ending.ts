import type { Ending } from "../../../model/protocol.js";
import type { ProcessExit } from "../../processes/command.js";
import { anyOf, plainText, status } from "../errors/patterns.js";
import {
  type CliRefusal,
  classifyRefusal,
  isLasting,
  modelOnlyIn,
  namesTransientCause,
} from "../errors/refusal.js";
import { isParticular, signatureOf } from "../errors/signature.js";
import { type CliState, logEntry } from "./state.js";

/** How one CLI words things. */
export interface Cli {
  readonly name: string;
  readonly dropsSeconds: boolean;
  /** What the CLI says when it cannot resume a session. */
  readonly unusableSession: RegExp;
  /** The advice for a run in which the CLI denied every tool call. */
  readonly denialAdvice: string;
  /** The advice for the CLI's other known errors. */
  readonly advice: readonly (readonly [error: RegExp, advice: string])[];
}

export interface Evidence {
  readonly state: CliState;
  /** The last lines of standard error, whether or not the model has answered since. */
  readonly stderr: readonly string[];
  readonly exit: ProcessExit;
  readonly wasStopped: boolean;
  redact(text: string): string;
}

/** The error that ended a run. */
interface EndingCause {
  readonly message: string;
  /** What the error's other fields say. */
  readonly hint: string;
}

const quotedLines = 5;

/** Matches a line about a problem that did not stop the CLI. */
const warning = /^(?:\[?\d{4}-\S+ +)?\W{0,3}(?:\(node:\d+\) .*?)?(?:\w*warning|warn|info|debug)\b/i;

/** The provider found fault with the request itself, so the same request cannot succeed later. */
const badRequest = anyOf(status("400|413|422"), /\binvalid_request_error\b/);

/** The CLI's final event decides the ending. The exit code is used only if there is none. */
export function classifyEnding(cli: Cli, evidence: Evidence): Ending {
  const { final, denials, allowedCalls } = evidence.state;
  if (final?.kind === "ended") return final.ending;
  if (final?.kind !== "succeeded") {
    const cause = causeOf(evidence);
    return refusalIn(cli, evidence, cause) ?? failure(cli, evidence, cause);
  }
  if (denials.lines.length === 0 || allowedCalls > 0) return { outcome: "succeeded" };
  return {
    outcome: "failed",
    code: "permission_denied",
    message:
      `${cli.name} denied every tool call, so no work was done. ${cli.denialAdvice}\n` +
      denials.lines.map((line) => `- ${line}`).join("\n"),
  };
}

/**
 * Whether a start that resumed a session failed because of that session. No list of a provider's
 * wordings is complete, so any error before the model's first answer counts, unless it is a refusal.
 */
export function rejectsSession(cli: Cli, evidence: Evidence, ending: Ending): boolean {
  const { state, exit, wasStopped } = evidence;
  if (state.tookTurn) return false;
  const { message, hint } = causeOf(evidence);
  if (cli.unusableSession.test(plainText(`${message}\n${hint}`))) return true;
  // A sandbox or a shell reports a signal as 128 plus its number.
  const wasKilled = wasStopped || (!state.final && (exit.exitCode === null || exit.exitCode > 128));
  return !wasKilled && ending.outcome === "failed" && ending.code === "process_failed";
}

/** Uses the final event's error, or else the error events, or else the plain lines. */
function causeOf(evidence: Evidence): EndingCause {
  const { final, errors } = evidence.state;
  const hint = final?.kind === "error" ? (final.hint ?? "") : "";
  if (final?.kind === "error" && final.message !== "") return { message: final.message, hint };
  const lines = errors.lines.length > 0 ? errors.lines : lastOutputLines(evidence);
  return { message: lines.join("\n"), hint };
}

/** The plain lines that may say why the CLI ended or hung. */
function lastOutputLines({ state, stderr, exit, wasStopped }: Evidence): string[] {
  // The lines of an agent that was stopped while working may be about any temporary problem.
  if (wasStopped && state.tookTurn) return [];
  const recent = state.remarks.lines.filter((line) => !warning.test(line));
  if (recent.length > 0 || !exit.exitCode) return recent;
  // Two pipes have no shared order, so the last error may have been read before the last answer.
  return stderr.slice(-1).filter((line) => !warning.test(line) && !logEntry.test(line));
}

function refusalIn(cli: Cli, evidence: Evidence, cause: EndingCause): Ending | undefined {
  const { final, refusal: stated } = evidence.state;
  const options = { now: Date.now(), dropsSeconds: cli.dropsSeconds };
  const found = [cause.message, cause.hint].flatMap((text) => classifyRefusal(text, options) ?? []);
  // A quota error may come in pieces: an event that has the time, and a message that is only a 429.
  const quotas = [stated, ...found].filter((refusal) => refusal?.outcome === "quota");
  const quota = quotas.find(({ resetAt }) => resetAt !== null) ?? quotas[0];
  const gravest = found.find(isLasting) ?? found[0];
  const refusal: CliRefusal | undefined =
    found[0]?.outcome === "auth" ? found[0] : (quota ?? gravest);
  if (!refusal) return undefined;
  const message = (final?.kind === "error" && plainText(final.message)) || refusal.message;
  if (refusal.outcome === "quota") return { ...refusal, message, ...modelOnlyIn(message) };
  if (isLasting(refusal)) return { ...refusal, message };

  const whole = `${cause.message}\n${cause.hint}`;
  if (final && whole.split("\n").some((line) => badRequest.test(line))) return undefined;
  const signature = namesTransientCause(whole) ? {} : signed(evidence, message, cause.hint);
  return { outcome: "transient", message, ...signature };
}

function failure(cli: Cli, evidence: Evidence, cause: EndingCause): Ending {
  const { exit, state, stderr } = evidence;
  const tail = (lines: readonly string[]): string => lines.slice(-quotedLines).join("\n");
  const error = state.final ? cause.message : tail(cause.message.split("\n"));
  const how = exit.signal ? `was ended by ${exit.signal}` : `exited with code ${exit.exitCode}`;
  const what = `${cli.name} ${state.final ? "reported an error" : `${how} before it finished a turn`}.`;
  const advice = cli.advice.find(([known]) => known.test(error))?.[1];
  const isKnown = advice !== undefined || cli.unusableSession.test(plainText(error));
  return {
    outcome: "failed",
    code: "process_failed",
    message: [what, advice, error || tail(stderr)].filter(Boolean).join("\n"),
    ...(!isKnown && signed(evidence, error || what, cause.hint)),
  };
}

/** The `signature` field for an unknown error that may be the account's. */
function signed({ redact }: Evidence, error: string, hint: string): { signature?: string } {
  return isParticular(error) || isParticular(hint) ? {} : { signature: signatureOf(redact(error)) };
}
