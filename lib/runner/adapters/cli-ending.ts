import type { Ending } from "../../model/protocol.js";
import type { Exit } from "./adapter.js";
import { plainText } from "./plain-text.js";
import { logEntry, type Progress } from "./progress.js";
import { classifyRefusal, type Refusal } from "./refusal.js";

/** How one CLI words things. */
export interface Cli {
  readonly name: string;
  readonly dropsSeconds: boolean;
  /** What it says when it cannot resume a session. */
  readonly unusableSession: RegExp;
  /** What to do when it denies the agent every tool. */
  readonly denialAdvice: string;
  /** What to do about other errors of its own. */
  readonly advice: readonly (readonly [error: RegExp, advice: string])[];
}

interface Evidence {
  readonly progress: Progress;
  readonly stderr: readonly string[];
  readonly exit: Exit;
}

const quotedLines = 5;

/** The ending, by the CLI's final event. Its exit code only describes a run that has none. */
export function judge(cli: Cli, evidence: Evidence): Ending {
  const { final, denials, allowedCalls } = evidence.progress;
  if (final?.kind === "ended") return final.ending;
  if (final?.kind !== "succeeded") return refusalIn(cli, evidence) ?? failure(cli, evidence);
  if (denials.lines.length === 0 || allowedCalls > 0) return { outcome: "succeeded" };
  return {
    outcome: "failed",
    code: "permission_denied",
    message:
      `${cli.name} denied every tool call, so no work was done. ${cli.denialAdvice}\n` +
      denials.lines.map((line) => `- ${line}`).join("\n"),
  };
}

export function rejectsSession(cli: Cli, evidence: Evidence): boolean {
  const { final, tookTurn } = evidence.progress;
  if (tookTurn || final?.kind === "succeeded") return false;
  return cli.unusableSession.test(plainText(`${finalMessage(evidence)}\n${remarks(evidence)}`));
}

function finalMessage({ progress: { final } }: Evidence): string {
  return final?.kind === "error" ? final.message : "";
}

function remarks({ progress, stderr }: Evidence): string {
  // A CLI logs passing troubles too. They explain a run only if it gave no reason of its own.
  const lines = [...stderr, ...progress.remarks.lines];
  const explained = progress.final?.kind === "error" && progress.final.message !== "";
  return lines.filter((line) => !(explained && logEntry.test(line))).join("\n");
}

function refusalIn(cli: Cli, evidence: Evidence): Refusal | undefined {
  const { final, refusal: stated } = evidence.progress;
  const options = { now: Date.now(), dropsSeconds: cli.dropsSeconds };
  const said = finalMessage(evidence);
  const hint = final?.kind === "error" ? (final.hint ?? "") : "";
  const found = [said, hint, remarks(evidence)].flatMap(
    (text) => classifyRefusal(text, options) ?? [],
  );
  // Quota may be told in pieces: an event that has the time, and a message that is only a 429.
  const quotas = [stated, ...found].filter((refusal) => refusal?.outcome === "quota");
  const quota = quotas.find(({ resetAt }) => resetAt !== null) ?? quotas[0];
  const refusal = found[0]?.outcome === "auth" ? found[0] : (quota ?? found[0]);
  return refusal && { ...refusal, message: plainText(said) || refusal.message };
}

function failure(cli: Cli, evidence: Evidence): Ending {
  const { exit, progress } = evidence;
  const said =
    finalMessage(evidence) || remarks(evidence).split("\n").slice(-quotedLines).join("\n");
  const how = exit.signal ? `was ended by ${exit.signal}` : `exited with code ${exit.exitCode}`;
  const what = progress.final ? "reported an error" : `${how} before it finished a turn`;
  const advice = cli.advice.find(([error]) => error.test(said))?.[1];
  return {
    outcome: "failed",
    code: "process_failed",
    message: [`${cli.name} ${what}.`, advice, said].filter(Boolean).join("\n"),
  };
}
