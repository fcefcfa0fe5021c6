/** Reads a launcher's Jobs from the cluster, and puts the state of each one's pod into words. */
import * as z from "zod";
import { clipBytes } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import type { PodReport } from "../../model/pod-protocol.js";
import { type Cluster, pathOf, type resources } from "./cluster.js";
import { containerName } from "./container.js";
import { labelNames } from "./job.js";

const Cause = z.object({ reason: z.string().optional(), message: z.string().optional() });
type Cause = z.infer<typeof Cause>;

const Conditions = z.array(Cause.extend({ type: z.string(), status: z.string() })).default([]);
const Metadata = z.object({
  name: z.string(),
  uid: z.string(),
  labels: z.record(z.string(), z.string()).default({}),
  deletionTimestamp: z.string().optional(),
});
const ContainerStatuses = z
  .array(
    z.object({
      name: z.string(),
      state: z.object({
        waiting: Cause.optional(),
        terminated: Cause.extend({ exitCode: z.number() }).optional(),
      }),
    }),
  )
  .default([]);

export const Job = z.object({ metadata: Metadata, status: z.object({ conditions: Conditions }) });
type Job = z.infer<typeof Job>;

const Pod = z.object({
  metadata: Metadata,
  status: Cause.extend({
    phase: z.string().optional(),
    conditions: Conditions,
    initContainerStatuses: ContainerStatuses,
    containerStatuses: ContainerStatuses,
  }),
});
type Pod = z.infer<typeof Pod>;

const Event = Cause.extend({ involvedObject: z.object({ uid: z.string().optional() }) });

/** The states that every container passes through. */
const usualWaits = ["ContainerCreating", "PodInitializing"];

/** Returns a report for each of the owner's Jobs, by the id of its pod. */
export async function observeJobs(
  cluster: Cluster,
  namespace: string,
  owner: string,
): Promise<Map<string, PodReport>> {
  async function list<T>(
    resource: keyof typeof resources,
    schema: z.ZodType<T>,
    query: Record<string, string>,
  ): Promise<T[]> {
    const path = `${pathOf(resource, namespace)}?${new URLSearchParams(query)}`;
    return z.object({ items: z.array(schema) }).parse((await cluster.call("GET", path)).body).items;
  }
  const podIdOf = ({ metadata }: Job | Pod): string => metadata.labels[labelNames.podId] ?? "";
  const labelSelector = `${labelNames.owner}=${owner}`;

  const jobs = await list("jobs", Job, { labelSelector });
  if (jobs.length === 0) return new Map();
  const pods = new Map((await list("pods", Pod, { labelSelector })).map((p) => [podIdOf(p), p]));
  // Only an event says that a quota or a policy refused a pod, or that a volume does not mount.
  const isStarting = (job: Job): boolean =>
    (pods.get(podIdOf(job))?.status.phase ?? "Pending") === "Pending";
  const events = jobs.some(isStarting)
    ? await list("events", Event, { fieldSelector: "type=Warning" })
    : [];
  const warnings = new Map(events.map((event) => [event.involvedObject.uid, event]));

  return new Map(
    jobs.map((job) => {
      const pod = pods.get(podIdOf(job));
      const ending = pod ? endingOf(pod) : endingWithoutPod(job);
      const wait = pod && waitOf(pod);
      const warning = isStarting(job) ? warnings.get((pod ?? job).metadata.uid) : undefined;
      const cause = ending ?? wait ?? warning;
      const reason = cause ? describe(cause) : null;
      return [podIdOf(job), { name: pod?.metadata.name ?? null, reason, isOver: Boolean(ending) }];
    }),
  );
}

function endingOf({ metadata, status }: Pod): Cause | undefined {
  const disruption = status.conditions.find(isTrue("DisruptionTarget"));
  if (disruption) return disruption;
  if (status.phase === "Failed" && status.reason) return status;
  const containers = [...status.initContainerStatuses, ...status.containerStatuses];
  for (const { name, state } of containers) {
    const { terminated } = state;
    if (!terminated || (name !== containerName && status.phase !== "Failed")) continue;
    if (name !== containerName && terminated.exitCode === 0) continue;
    const { reason, exitCode, message = "" } = terminated;
    const what = reason === "OOMKilled" ? "ran out of memory" : `exited with ${exitCode}`;
    return { reason, message: `The container ${name} ${what}. ${message}` };
  }
  return metadata.deletionTimestamp ? deleted : undefined;
}

const deleted = { message: "The pod was deleted." };

function endingWithoutPod({ status: { conditions } }: Job): Cause | undefined {
  return ["Failed", "FailureTarget", "Complete"].some((type) => conditions.some(isTrue(type)))
    ? deleted
    : undefined;
}

function waitOf({ status }: Pod): Cause | undefined {
  const unscheduled = status.conditions.find(
    ({ type, status }) => type === "PodScheduled" && status === "False",
  );
  const waits = [...status.initContainerStatuses, ...status.containerStatuses].flatMap(
    ({ state }) => state.waiting ?? [],
  );
  return unscheduled ?? waits.find(({ reason = "" }) => !usualWaits.includes(reason));
}

function isTrue(type: string): (condition: { type: string; status: string }) => boolean {
  return (condition) => condition.type === type && condition.status === "True";
}

export function describe({ reason, message }: Cause): string {
  const text = [reason, message?.trim()].filter(Boolean).join(": ");
  return clipBytes(text, limits.errorMessageCharacters);
}
