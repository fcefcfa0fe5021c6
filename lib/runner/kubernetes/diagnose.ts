/** What `doctor` checks in a launcher's pod. It creates nothing. */
import { randomUUID } from "node:crypto";
import * as z from "zod";
import { WorkspaceStrategy } from "../../model/config.js";
import type { PodSettings } from "../../model/pod-settings.js";
import type { Diagnosis } from "../environments/driver.js";
import { type Cluster, ClusterError, findCluster, pathOf, resources } from "./cluster.js";
import { jobOf } from "./job.js";
import { podRoot } from "./volumes.js";

const AccessReview = z.object({ status: z.object({ allowed: z.boolean() }) });
const reviewsPath = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

export async function diagnoseCluster(
  environment: string,
  settings: PodSettings,
  cluster = findCluster(),
): Promise<Diagnosis> {
  if (!cluster) {
    const exec = "kubectl exec --namespace wakelock deployment/wakelock-launcher --";
    return {
      message: "Its runs go to pods, and this is not a pod with a service account.",
      fix: `Check it from the launcher: \`${exec} wakelock doctor --environment ${environment}\`.`,
    };
  }
  const namespace = settings.namespace ?? cluster.namespace;
  try {
    const denied = await findDenied(cluster, namespace);
    if (denied.length > 0) {
      return {
        message: `In the namespace ${namespace}, the launcher may not ${denied.join(", ")}.`,
        fix: "Apply the Role and RoleBinding of deploy/kubernetes/launcher.yaml there.",
      };
    }
    const path = `${pathOf("jobs", namespace)}?dryRun=All&fieldValidation=Strict`;
    const { warnings } = await cluster.call("POST", path, sampleJob(environment, settings));
    // The cluster accepts a Job whose pods it will refuse, and only warns.
    const refusal = warnings.find((warning) => warning.includes("would violate PodSecurity"));
    if (refusal) return { message: refusal.replace(/^\d+ - /, ""), fix: "Correct pod.template." };
    return { message: `The cluster accepts its Jobs in the namespace ${namespace}` };
  } catch (error) {
    if (!(error instanceof ClusterError)) throw error;
    const isInvalid = [400, 422].includes(error.status);
    const fix = isInvalid
      ? "Correct the environment's pod."
      : "Check the cluster and its policies.";
    return { message: error.message, fix };
  }
}

async function findDenied(cluster: Cluster, namespace: string): Promise<string[]> {
  const reviews = Object.entries(resources).flatMap(([resource, { group, verbs }]) =>
    verbs.map(async (verb) => {
      const spec = { resourceAttributes: { namespace, group, resource, verb } };
      const { body } = await cluster.call("POST", reviewsPath, { spec });
      return AccessReview.parse(body).status.allowed ? [] : [`${verb} ${resource}`];
    }),
  );
  return (await Promise.all(reviews)).flat();
}

function sampleJob(environment: string, settings: PodSettings): object {
  const workspace = {
    id: "doctor",
    kind: "managed",
    path: `${podRoot}/projects/doctor`,
    exclusive: true,
    checkout: null,
    branch: null,
    parentBranch: null,
    movedFrom: null,
    strategy: WorkspaceStrategy.parse({}),
  } as const;
  const identity = { podId: randomUUID(), environment, owner: "doctor" };
  return jobOf(identity, { settings, issueIdentifier: null, workspace });
}
