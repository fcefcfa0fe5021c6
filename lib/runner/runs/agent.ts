/** Runs a run's agent, which may take up to three starts of its process. */
import { isDeepStrictEqual } from "node:util";
import { toMs } from "../../model/duration.js";
import type { Ending, RunProgress, RunSpec, Session } from "../../model/protocol.js";
import { signatureOf } from "../adapters/errors/signature.js";
import { storedTotals } from "../adapters/json-cli/state.js";
import { addUsage } from "../adapters/usage.js";
import { type AgentRun, runAgentProcess, type StartResult } from "./agent-process.js";

export { type AgentRun, leftoverGraceMs } from "./agent-process.js";

/** `exit` is that of the agent's last start. */
export type AgentOutcome = Omit<StartResult, "sessionRejected" | "unfinished">;

export async function runAgent(spec: RunSpec, run: AgentRun): Promise<AgentOutcome> {
  const { session: stored, agent } = spec;
  const { site, job } = run;
  const mayResume =
    site.keepsSession && stored?.adapter === agent.adapter && stored.cwd === site.cwd;
  const starts = new AgentStarts(spec, run);

  let result = await starts.start(mayResume ? stored : null);
  if (mayResume && result.sessionRejected) {
    if (job.signal.aborted) return starts.outcome({ ...result, wasStopped: true });
    job.log("The stored session cannot be resumed. Starting a fresh one.");
    const rejected = result;
    result = await starts.start(null);
    if (!result.session && isSameFailure(rejected.ending, result.ending)) {
      job.log("The fresh session failed in the same way, so the stored one is kept.");
      const totals = addUsage(storedTotals(spec), rejected.usage ?? noUsage);
      starts.report({ session: { ...stored, totals } });
    }
  }

  if (result.unfinished && result.session) {
    if (job.signal.aborted)
      return starts.outcome({ ...result, summary: undefined, wasStopped: true });
    job.log("The agent's background tasks were cut off. Resuming it, to finish its work.");
    const followUp = await starts.start(result.session, result.unfinished);
    // An environment that keeps no home between starts has no session to resume.
    if (!followUp.sessionRejected || followUp.wasStopped || site.keepsSession) result = followUp;
  }
  return starts.outcome(result);
}

const noUsage = { costUsd: 0, tokens: 0 };

function isSameFailure(a: Ending, b: Ending): boolean {
  if (a.outcome !== "failed" || b.outcome !== "failed") return false;
  return signatureOf(a.message) === signatureOf(b.message);
}

/** Sums the usage of a run's starts, keeps their latest session, and reports each change. */
class AgentStarts {
  private progress: RunProgress = {};
  private readonly deadlineMs: number;

  constructor(
    private readonly spec: RunSpec,
    private readonly run: AgentRun,
  ) {
    this.deadlineMs = performance.now() + toMs(spec.agent.timeout);
  }

  async start(session: Session | null, interrupted?: readonly string[]): Promise<StartResult> {
    const { spec, run, deadlineMs } = this;
    const spent = this.progress.usage;
    const onProgress = ({ usage, session }: RunProgress): void =>
      this.report({ usage: usage && spent ? addUsage(spent, usage) : usage, session });
    const { costUsd, tokens } = spec.remainingBudget;
    const remainingBudget = {
      costUsd: costUsd === null ? null : costUsd - (spent?.costUsd ?? 0),
      tokens: tokens === null ? null : tokens - (spent?.tokens ?? 0),
    };
    const result = await runAgentProcess(
      { ...spec, session, remainingBudget },
      { ...run, deadlineMs, interrupted, onProgress },
    );
    onProgress(result);
    return result;
  }

  /** A field that is left out keeps its value. Usage is left out until there is some. */
  report({ usage, session }: RunProgress): void {
    const progress = {
      ...this.progress,
      ...(usage && usage.costUsd + usage.tokens > 0 && { usage }),
      ...(session !== undefined && this.run.site.keepsSession && { session }),
    };
    if (isDeepStrictEqual(progress, this.progress)) return;
    this.progress = progress;
    this.run.onProgress(progress);
  }

  outcome({ ending, summary, exit, wasStopped }: StartResult): AgentOutcome {
    return { ending, summary, exit, wasStopped, ...this.progress };
  }
}
