/** The Job and the Secret of one pod. */
import { secondMs, toMs } from "../../model/duration.js";
import type { PodPlan } from "../../model/pod-protocol.js";
import { containerName, initCommand, podNameVariable } from "./container.js";
import type { Handoff } from "./handoff.js";
import { mergeManifests } from "./merge-manifests.js";
import { podDataDirectory, podRoot, volumeFoldersOf } from "./volumes.js";

export const labelNames = {
  /** Tells one installation's environment from all others in the namespace. */
  owner: "wakelock/owner",
  podId: "wakelock/pod-id",
  run: "wakelock/run",
} as const;

export interface PodIdentity {
  readonly podId: string;
  readonly environment: string;
  /** The value of the `owner` label. */
  readonly owner: string;
}

const handoffName = "handoff.json";
const handoffDirectory = "/run/wakelock";
/** The launcher deletes its Jobs. This is for those that end while there is none. */
const keepEndedJobSeconds = 3_600;
/** Beyond the agent's `stopGrace`, for the runner to clean up and report. */
const reportingSeconds = 30;

/**
 * The folders are made here, since the kubelet would make them as root. The Secret is copied, so
 * that the runner can delete its copy before it starts anything.
 */
const prepareScript = `cp /secret/${handoffName} ${handoffDirectory} && cd /volume && mkdir -p . "$@"`;

const confined = {
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ["ALL"] },
};

/** A repeat of the same launch has the same name, so the cluster refuses it. */
export function jobNameOf(podId: string): string {
  return `wakelock-${podId}`;
}

export function jobOf(identity: PodIdentity, plan: PodPlan): object {
  const labels = {
    "app.kubernetes.io/managed-by": "wakelock",
    [labelNames.owner]: identity.owner,
    [labelNames.podId]: identity.podId,
    ...(plan.run && { [labelNames.run]: plan.run.runId }),
  };
  const required = { metadata: { labels }, spec: requiredSpecOf(identity, plan) };
  const template = [{ spec: defaultSpecOf(plan) }, plan.settings.template ?? {}, required];
  return {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { name: jobNameOf(identity.podId), labels },
    spec: {
      backoffLimit: 0,
      ttlSecondsAfterFinished: keepEndedJobSeconds,
      template: template.reduce<unknown>((all, next) => mergeManifests(all, next), {}),
    },
  };
}

/** The Job owns the Secret, so the cluster deletes the two together. */
export function secretOf(handoff: Handoff, jobUid: string): object {
  const name = jobNameOf(handoff.podId);
  const ownerReferences = [{ apiVersion: "batch/v1", kind: "Job", name, uid: jobUid }];
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name, ownerReferences },
    immutable: true,
    stringData: { [handoffName]: JSON.stringify(handoff) },
  };
}

/** What `pod.template` may change. It meets the `restricted` Pod Security level. */
function defaultSpecOf({ settings: { image, resources }, run }: PodPlan): object {
  const container = {
    image,
    resources,
    securityContext: confined,
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
  const stopGraceSeconds = Math.ceil(toMs(run?.agent.stopGrace ?? "0s") / secondMs);
  return {
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: stopGraceSeconds + reportingSeconds,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 1000,
      runAsGroup: 1000,
      fsGroup: 1000,
      fsGroupChangePolicy: "OnRootMismatch",
      seccompProfile: { type: "RuntimeDefault" },
    },
    initContainers: [{ name: "prepare", ...container }],
    containers: [
      { name: containerName, ...container, volumeMounts: [{ name: "tmp", mountPath: "/tmp" }] },
    ],
    volumes: [{ name: "tmp", emptyDir: {} }],
  };
}

function requiredSpecOf({ podId, environment }: PodIdentity, plan: PodPlan): object {
  const folders = volumeFoldersOf(plan);
  const handoffMount = { name: "wakelock-handoff", mountPath: handoffDirectory };
  const prepare = {
    name: "prepare",
    command: ["/bin/sh", "-c", prepareScript, "prepare"],
    args: folders.map(({ subPath }) => subPath),
    volumeMounts: [
      { name: "wakelock-secret", mountPath: "/secret" },
      { name: "wakelock-volume", mountPath: "/volume" },
      handoffMount,
    ],
  };
  const main = {
    name: containerName,
    command: initCommand,
    args: ["runner", "--environment", environment, "--pod", `${handoffDirectory}/${handoffName}`],
    env: [{ name: podNameVariable, valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }],
    volumeMounts: [
      handoffMount,
      { name: "wakelock-data", mountPath: podDataDirectory },
      { name: "wakelock-root", mountPath: podRoot },
      ...folders.map((folder) => ({ name: "wakelock-volume", ...folder })),
    ],
  };
  return {
    restartPolicy: "Never",
    initContainers: [prepare],
    containers: [main],
    volumes: [
      { name: "wakelock-secret", secret: { secretName: jobNameOf(podId) } },
      { name: "wakelock-handoff", emptyDir: { medium: "Memory" } },
      { name: "wakelock-data", emptyDir: {} },
      { name: "wakelock-root", emptyDir: {} },
      { name: "wakelock-volume", persistentVolumeClaim: { claimName: plan.settings.volumeClaim } },
    ],
  };
}
