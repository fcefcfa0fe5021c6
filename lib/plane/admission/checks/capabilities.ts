import { waitIn } from "../../../rules/decisions.js";
import { waitQueues } from "../../../rules/wait-queues.js";
import type { RunCandidate, WaitCheck } from "../check.js";
import { loadNeeds, loadRunners } from "../placement.js";

/** It loads the capabilities that the run needs and the best of its runners lacks. */
export const runnerIsCapable: WaitCheck<RunCandidate, readonly string[]> = {
  reason: "runner_outdated",
  async load(tx, candidate) {
    const [needs, runners] = await Promise.all([
      loadNeeds(tx, candidate),
      loadRunners(tx, candidate.environment),
    ]);
    const lacks = runners.map(({ capabilities = [] }) =>
      needs.filter((need) => !capabilities.includes(need)),
    );
    return lacks.sort((a, b) => a.length - b.length)[0] ?? [];
  },
  decide: ({ environment }, lacks) =>
    lacks.length > 0 ? waitIn(waitQueues.otherRunner(environment)) : undefined,
  waitsFor: (environment) => `a newer runner for ${environment}`,
  explain: (environment, _, lacks) => ({
    message: lacks.includes("pod")
      ? `${environment} has \`pod\`, and its runners are too old for that or were started before it was set. Start a launcher in the cluster.`
      : `the runners of ${environment} are too old for it (they lack: ${lacks.join(", ")}). Upgrade Wakelock there, and restart them.`,
    command: `wakelock runner --environment ${environment}`,
  }),
};
