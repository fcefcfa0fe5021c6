/** The words for a run. */
import { awaited } from "../model/phrases.js";
import type { RunView } from "../model/run.js";
import { labelOf } from "./labels.js";
import { withoutMarkup } from "./parts/markdown.js";

/** A merge is a run without an agent, and a takeover is a person's. */
export function actorOf({ kind, agent, takeover }: RunView): string {
  if (takeover) return `${takeover.person} (a person)`;
  return kind === "merge" ? "merge queue" : agent;
}

/** The status as a person would put it. The API's does not change once a run has been parked. */
export function stateOf(run: RunView): string {
  const { status } = run;
  if (run.finishedAt === null && run.stopRequested) return "stopping";
  if (run.stale) return "stale";
  if (status === "parked" && isGivenUp(run)) return "cancelled";
  if (status === "parked" && run.failsOver) return "failed_over";
  if (run.kind !== "merge" || run.checkOnly) return status;
  return status === "running" ? "merging" : status === "succeeded" ? "merged" : status;
}

/** Whether a parked run will never be carried on. */
export function isGivenUp({ status, awaitsRecovery, nextRunId }: RunView): boolean {
  return status === "parked" && !awaitsRecovery && nextRunId === null;
}

export function describeRun(run: RunView): string {
  const target = run.mergeTarget ?? "its target";
  if (run.deferral) return `Waits for ${awaited(run, folderName)}`;
  if (run.stopRequested && !run.finishedAt) return `Stopping: ${labelOf(run.stopRequested)}`;
  if (run.checkOnly) return "Checks whether an interrupted merge landed";
  if (run.error) return run.error.message;
  if (run.kind === "merge") return `${run.finishedAt ? "Merged" : "Merges"} into ${target}`;
  if (run.takeover) return `Attached on ${run.takeover.host}`;
  if (run.summary) return withoutMarkup(run.summary);
  return run.cwd ? `In ${folderName(run.cwd)}` : labelOf(run.wakeReason);
}

/** Where a run's pod is, and why it has not started if the cluster says. */
export function describePod({ pod }: RunView): string | undefined {
  if (!pod) return undefined;
  const name = pod.name ? `Pod ${pod.name}` : "No pod yet";
  return `${name} in ${pod.namespace}${pod.reason ? `: ${pod.reason}` : ""}`;
}

/** The end of a path, which is the part that tells folders apart. */
export function folderName(path: string): string {
  return path.split("/").slice(-2).join("/");
}
