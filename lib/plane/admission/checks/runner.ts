import { isMerge } from "../../../model/run.js";
import type { Placement } from "../../../model/stored/run.js";
import { type Failed, waitIn } from "../../../rules/decisions.js";
import { waitQueues } from "../../../rules/wait-queues.js";
import type { RunnerRow } from "../../store/rows.js";
import type { RunCandidate, WaitCheck } from "../check.js";
import { loadPlacementOrFailure, loadRunners } from "../placement.js";

const maxShortagesShown = 5;

/** This check also fails a run that the config gives no folder. */
export const runnerIsOnline: WaitCheck<
  RunCandidate,
  [Placement | Failed | undefined, RunnerRow[]]
> = {
  reason: "runner_offline",
  load: (tx, candidate) =>
    Promise.all([loadPlacementOrFailure(tx, candidate), loadRunners(tx, candidate.environment)]),
  decide({ environment }, [placement, runners]) {
    if (placement) return "outcome" in placement ? placement : undefined;
    const takesWork = runners.some(({ shortage }) => !shortage);
    return waitIn(waitQueues[takesWork ? "otherRunner" : "runner"](environment));
  },
  waitsFor: (environment) => `a runner for ${environment}`,
  explain(environment, { run, issue }, [, runners]) {
    const shortages = explainShortages(environment, runners);
    if (shortages) return { message: shortages };
    const command = `wakelock runner --environment ${environment}`;
    const volume = runners.length > 0 && isMerge(run) && issue?.change?.volume;
    const where = volume ? ` on the volume ${volume}, which has the commits` : "";
    return { message: `environment ${environment} has no runner${where}.`, command };
  },
};

/** Returns undefined unless there are runners, and every one has a shortage. */
export function explainShortages(
  environment: string,
  runners: readonly RunnerRow[],
): string | undefined {
  if (runners.length === 0 || runners.some(({ shortage }) => !shortage)) return undefined;
  const causes = new Set(runners.map(({ host, shortage }) => `On ${host}: ${shortage}`));
  const shown = [...causes].slice(0, maxShortagesShown).join(" ");
  return `environment ${environment} takes no work for now. ${shown} Work resumes by itself once that has passed.`;
}
