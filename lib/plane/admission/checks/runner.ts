import { formatDuration } from "../../../model/duration.js";
import type { Placement } from "../../../model/stored/run.js";
import { type Failed, waitIn } from "../../../rules/decisions.js";
import { type HostChoice, hostGraceMs } from "../../../rules/hosts.js";
import { waitQueues } from "../../../rules/wait-queues.js";
import { loadRunnerRows } from "../../store/environments.js";
import type { RunnerRow } from "../../store/rows.js";
import type { RunCandidate, WaitCheck } from "../check.js";
import { loadHosts, loadPlacementOrFailure } from "../placement.js";

const maxShortagesShown = 5;

/** This check also fails a run that the config gives no folder. */
export const runnerIsOnline: WaitCheck<
  RunCandidate,
  [Placement | Failed | undefined, HostChoice, RunnerRow[]]
> = {
  reason: "runner_offline",
  load: (tx, candidate) =>
    Promise.all([
      loadPlacementOrFailure(tx, candidate),
      loadHosts(tx, candidate),
      loadRunnerRows(tx, candidate.environment),
    ]),
  decide({ environment }, [placement, { awaySince }, runners]) {
    if (placement) return "outcome" in placement ? placement : undefined;
    const takesWork = runners.some(({ draining, shortage }) => !draining && !shortage);
    const until = awaySince === undefined ? null : awaySince + hostGraceMs;
    return { ...waitIn(waitQueues[takesWork ? "otherRunner" : "runner"](environment)), until };
  },
  waitsFor: (environment) => `a runner for ${environment}`,
  explain(environment, { now }, [, { awaited, awaySince }, all]) {
    const there = all.filter(({ site }) => awaited === undefined || site.volume === awaited);
    const shortages = explainShortages(
      environment,
      there.filter(({ draining }) => !draining),
    );
    if (shortages) return { message: shortages };
    const command = `wakelock runner --environment ${environment}`;
    if (awaited === undefined || all.length === 0)
      return { message: `environment ${environment} has no runner.`, command };
    const where = `on the volume ${awaited}, which has the issue's work`;
    if (there.length > 0) {
      const state = there.every(({ draining }) => draining) ? "draining" : "too old for it";
      return { message: `the runner ${where}, is ${state}.`, command };
    }
    const leftMs = (awaySince ?? Number.NEGATIVE_INFINITY) + hostGraceMs - now;
    const then = leftMs > 0 ? ` In ${formatDuration(leftMs)} the run goes to another host.` : "";
    return { message: `environment ${environment} has no runner ${where}.${then}`, command };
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
