/** Runs a run's agent, which may take up to three starts of its process. */
import { isDeepStrictEqual } from "node:util";
import { toMs } from "../../model/duration.js";
import type { Ending, RunProgress, RunSpec, Session } from "../../model/protocol.js";
import type { AdapterContext } from "../adapters/adapter.js";
import { adapters } from "../adapters/adapters.js";
import { signatureOf } from "../adapters/errors/signature.js";
import { addUsage, noUsage, storedTotals } from "../adapters/usage.js";
import type { PreparedWorkspace } from "../workspaces/prepare.js";
import { agentOnAccount } from "./account-env.js";
import { runAgentProcess, type StartResult } from "./agent-process.js";
import { recount, resumableSession } from "./session.js";

/** The result is that of the last start. `onProgress` gets the session, and all starts' usage. */
export async function runAgent(
  spec: RunSpec,
  workspace: PreparedWorkspace,
  { resultFile, briefing }: Pick<AdapterContext, "resultFile" | "briefing">,
  onProgress: (progress: RunProgress) => void,
): Promise<Omit<StartResult, keyof RunProgress>> {
  const { agent } = spec;
  const { context, keepsSession, env, hasUserHome } = workspace;
  const deadlineMs = performance.now() + toMs(agent.timeout);
  let progress: RunProgress = {};

  /** A field that is left out keeps its value. Usage is left out until there is some. */
  function report({ usage, session }: RunProgress): void {
    const before = progress;
    if (usage && usage.costUsd + usage.tokens > 0) progress = { ...progress, usage };
    if (session !== undefined && keepsSession) progress = { ...progress, session };
    if (!isDeepStrictEqual(progress, before)) onProgress(progress);
  }

  async function start(
    session: Session | null,
    interrupted?: readonly string[],
  ): Promise<StartResult> {
    const spent = progress.usage;
    const reportStart = ({ usage, session }: RunProgress): void =>
      report({ usage: usage && spent ? addUsage(spent, usage) : usage, session });
    const { costUsd, tokens } = spec.remainingBudget;
    const remainingBudget = {
      costUsd: costUsd === null ? null : costUsd - (spent?.costUsd ?? 0),
      tokens: tokens === null ? null : tokens - (spent?.tokens ?? 0),
    };
    const result = await runAgentProcess(workspace, deadlineMs, {
      spec: { ...spec, session, remainingBudget },
      resultFile,
      briefing,
      interrupted,
      onProgress: reportStart,
    });
    reportStart(result);
    return result;
  }

  const gaps =
    adapters[agent.adapter].describeLoginGaps?.(agentOnAccount(spec), env, hasUserHome) ?? [];
  for (const gap of gaps) context.log(gap);
  let stored = resumableSession(spec, workspace);
  if (stored?.needsRecount) stored = (await recount(spec, workspace, stored)) ?? stored;
  let result = await start(stored);
  if (stored && result.sessionRejected) {
    if (context.signal.aborted) return { ...result, wasStopped: true };
    context.log("The stored session cannot be resumed. Starting a fresh one.");
    const rejected = result;
    result = await start(null);
    if (!result.session && isSameFailure(rejected.ending, result.ending)) {
      context.log("The fresh session failed in the same way, so the stored one is kept.");
      const totals = addUsage(storedTotals({ session: stored }), rejected.usage ?? noUsage);
      report({ session: { ...stored, totals } });
    }
  }

  if (!result.unfinished || !result.session) return result;
  if (context.signal.aborted) return { ...result, summary: undefined, wasStopped: true };
  context.log("The agent's background tasks were cut off. Resuming it, to finish its work.");
  const followUp = await start(result.session, result.unfinished);
  // An environment that keeps no home between starts has no session to resume.
  return !followUp.sessionRejected || followUp.wasStopped || keepsSession ? followUp : result;
}

function isSameFailure(a: Ending, b: Ending): boolean {
  if (a.outcome === "auth" && b.outcome === "auth") return true;
  if (a.outcome !== "failed" || b.outcome !== "failed") return false;
  return signatureOf(a.message) === signatureOf(b.message);
}
