import type { RunCandidate, WaitCheck } from "../check.js";
import { retryIsDue } from "./retry-delay.js";

/** Delays a run whose last pod did not start. */
export const nextPodIsDue: WaitCheck<RunCandidate> = {
  reason: "pod_unavailable",
  decide: (candidate) =>
    candidate.run.holdOff?.reason === "pod_unavailable"
      ? retryIsDue.decide(candidate, undefined)
      : undefined,
  waitsFor: () => "a pod that starts",
  explain: (_, { run }) => ({
    message:
      `its last pod did not start, and another will be tried. ${run.holdOff?.pod?.reason ?? ""}`.trim(),
  }),
};
