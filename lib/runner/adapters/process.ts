/** Any command as an agent. Exit 0 is success, unless its result file says more. */
import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import * as z from "zod";
import { fromEpoch } from "../../model/duration.js";
import { describeProblems, messageOf } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import type { Ending } from "../../model/protocol.js";
import type { Usage } from "../../model/run.js";
import { hasCode, machineFaultCodes, unless, unlessMachineFault } from "../../system/os-error.js";
import { keepTail } from "../logs/capped-text.js";
import type { ProcessExit } from "../processes/command.js";
import type { Adapter, AdapterContext, AgentResult, Invocation } from "./adapter.js";
import { buildPrompt } from "./prompt.js";

const maxResultBytes = limits.requestBytes;
const stderrCharacters = 500;

const resetAdvice = "must be a time such as 2026-01-31T09:00:00Z, or epoch seconds";
const Epoch = z.number().min(0).max(1e14).transform(fromEpoch);
const ResetAt = z.union(
  [
    z.iso.datetime({ offset: true, local: true }).transform((time) => Date.parse(time)),
    Epoch,
    z.string().regex(/^\d+$/).transform(Number).pipe(Epoch),
  ],
  resetAdvice,
);

const ResultFile = z.object({
  outcome: z.enum(["succeeded", "failed", "transient", "quota"]).nullish(),
  // A time that cannot be read must not turn a wait for quota into a failure.
  resetAt: z.unknown().optional(),
  summary: z.string().nullish(),
  costUsd: z.number().min(0).nullish(),
  tokens: z.number().min(0).nullish(),
});
type ResultFile = z.infer<typeof ResultFile>;

export const processAdapter: Adapter = {
  variables: () => [],
  homeVariables: [],
  output: "text",
  invoke,
};

function invoke(context: AdapterContext): Invocation {
  const { spec, services, briefing, resultFile, write, onProgress } = context;
  let stderr = "";
  /** The last usage that the result file gave. An agent may die while it rewrites the file. */
  let usage: Usage | undefined;
  function readResultAndUsage(): ResultFile | string {
    const result = readResultFile(resultFile);
    if (typeof result !== "string" && (result.costUsd || result.tokens)) {
      usage = { costUsd: result.costUsd ?? 0, tokens: result.tokens ?? 0 };
    }
    return result;
  }
  return {
    argv: [...(spec.agent.command ?? []), ...spec.agent.args],
    env: {},
    stdin: buildPrompt(spec, services, briefing),
    onOutput(stream, text) {
      if (stream === "stderr") stderr = keepTail(stderr, text, stderrCharacters);
      write(text);
    },
    poll() {
      unlessMachineFault(readResultAndUsage);
      onProgress({ usage });
    },
    async readResult(exit, wasStopped): Promise<AgentResult> {
      const result = readResultAndUsage();
      if (typeof result === "string") {
        const message = `${describeExit(exit)} Its WAKELOCK_RESULT_FILE cannot be used: ${result}.`;
        const ending = { outcome: "failed", code: "process_failed", message } as const;
        return { ending, usage, wasStopped };
      }
      if (!ResetAt.nullish().safeParse(result.resetAt).success)
        write(`\n[wakelock] Ignored the result's resetAt: it ${resetAdvice}.\n`);
      const ending = endingOf(result, exit, stderr.trim());
      return { ending, summary: result.summary ?? undefined, usage, wasStopped };
    },
  };
}

function endingOf(result: ResultFile, exit: ProcessExit, stderr: string): Ending {
  const outcome = result.outcome ?? (exit.exitCode === 0 ? "succeeded" : "failed");
  const cause = result.outcome ? `The agent reported "${outcome}".` : describeExit(exit);
  const message = `${cause}\n${result.summary ?? stderr}`.trim();
  if (outcome === "succeeded") return { outcome };
  if (outcome === "failed") return { outcome, code: "process_failed", message };
  const resetAt = ResetAt.safeParse(result.resetAt).data ?? null;
  return outcome === "quota" ? { outcome, resetAt, message } : { outcome, message };
}

function describeExit({ exitCode, signal }: ProcessExit): string {
  return signal ? `The agent was killed by ${signal}.` : `The agent exited with ${exitCode}.`;
}

/** Returns the result, or what is wrong with it. A missing or empty file is an empty result. */
function readResultFile(path: string): ResultFile | string {
  let text: string;
  try {
    text = readOwnFile(path).trim();
  } catch (error) {
    if (hasCode(error, ...machineFaultCodes)) throw error;
    return messageOf(error);
  }
  try {
    const result = ResultFile.safeParse(JSON.parse(text || "{}"));
    return result.data ?? describeProblems(result.error);
  } catch {
    // The parser's message would quote a piece of the file, too short for a secret to be spotted.
    return 'it is not JSON such as {"outcome": "succeeded"}';
  }
}

/** A link could lead out of a sandbox, and a named pipe would never end. */
function readOwnFile(path: string): string {
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const descriptor = unless(["ENOENT"], () => openSync(path, flags));
  if (descriptor === undefined) return "";
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new Error("it is not a plain file");
    if (stats.size > maxResultBytes) throw new Error(`it is over ${maxResultBytes / 1024} KiB`);
    const bytes = Buffer.alloc(stats.size);
    return bytes.toString("utf8", 0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}
