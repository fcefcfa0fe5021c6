import type { RunCandidate, WaitCheck } from "../check.js";

/** This check also delays a run that a runner handed back, under the reason `workspace_busy`. */
export const retryIsDue: WaitCheck<RunCandidate> = {
  reason: "retry_backoff",
  decide({ run: { holdOff }, now }) {
    if (!holdOff || holdOff.until <= now) return undefined;
    const { reason, until } = holdOff;
    return { outcome: "wait", reason, waitingFor: "timer", queues: [], until };
  },
  waitsFor: () => "the time to retry",
  explain: (_, { run }) => ({
    message: `its last run did not succeed, and retry ${run.attempt} is not due yet.`,
  }),
};
