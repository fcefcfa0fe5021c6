/** The HTTP calls that runners make. */
import * as z from "zod";
import { type Endpoint, Nothing } from "./endpoints.js";
import * as pods from "./pod-protocol.js";
import * as protocol from "./protocol.js";

const runners = ["admin", "runner"] as const;
const runnersAndPods = [...runners, "pod"] as const;
const leaseHolders = [...runnersAndPods, "takeover"] as const;

export const runnerEndpoints = {
  getRunnerSetup: {
    summary: "What a runner must know before it syncs",
    method: "GET",
    path: "/v1/runner/environments/{id}",
    roles: leaseHolders,
    input: Nothing,
    reply: protocol.RunnerSetup,
  },
  awaitDoorbell: {
    summary: "Long-poll for a notification, where a sync reports `rings`",
    method: "GET",
    path: "/v1/runner/environments/{id}/doorbell",
    roles: runners,
    input: z.strictObject({ after: z.coerce.number<number>() }),
    reply: z.object({ rings: z.number() }),
  },
  sync: {
    summary: "Renew a lease, and learn what to run and what to stop",
    method: "POST",
    path: "/v1/runner/sync",
    roles: leaseHolders,
    input: protocol.SyncRequest,
    reply: protocol.SyncReply,
  },
  releaseLease: {
    summary: "Give up a lease whose runs have no process left. Unreported runs are lost",
    method: "POST",
    path: "/v1/runner/leases/{id}/release",
    roles: leaseHolders,
    input: Nothing,
    reply: protocol.Acknowledgement,
  },
  startRun: {
    summary: "Take a claimed run",
    method: "POST",
    path: "/v1/runner/runs/{id}/start",
    roles: leaseHolders,
    input: protocol.StartRequest,
    reply: protocol.StartReply,
  },
  appendLog: {
    summary: "Add to a running run's log",
    method: "POST",
    path: "/v1/runner/runs/{id}/log",
    roles: leaseHolders,
    input: protocol.LogChunk,
    reply: protocol.Acknowledgement,
  },
  appendDiff: {
    summary: "Add to the diff that a run's result will describe",
    method: "POST",
    path: "/v1/runner/runs/{id}/diff",
    roles: leaseHolders,
    input: protocol.LogChunk,
    reply: protocol.Acknowledgement,
  },
  recordCandidate: {
    summary: "Record the commit that a merge is about to move its target to",
    method: "POST",
    path: "/v1/runner/runs/{id}/candidate",
    roles: runnersAndPods,
    input: protocol.CandidateRequest,
    reply: protocol.CandidateReply,
  },
  reportProgress: {
    summary: "Store a running run's session and its usage so far",
    method: "POST",
    path: "/v1/runner/runs/{id}/progress",
    roles: leaseHolders,
    input: protocol.ProgressRequest,
    reply: protocol.Acknowledgement,
  },
  finishRun: {
    summary: "Report how a run ended",
    method: "POST",
    path: "/v1/runner/runs/{id}/finish",
    roles: leaseHolders,
    input: protocol.FinishRequest,
    reply: protocol.Acknowledgement,
  },
  takeErrand: {
    summary: "Take a quota hook or a teardown",
    method: "POST",
    path: "/v1/runner/errands/{id}/take",
    roles: runnersAndPods,
    input: protocol.TakeTaskRequest,
    reply: protocol.TakeTaskReply,
  },
  finishErrand: {
    summary: "Report how a runner task ended",
    method: "POST",
    path: "/v1/runner/errands/{id}/finish",
    roles: runnersAndPods,
    input: protocol.RunnerTaskResult,
    reply: protocol.Acknowledgement,
  },
  registerPod: {
    summary: "Make the lease and token of a pod, for a claimed run or a teardown",
    method: "POST",
    path: "/v1/runner/pods/{id}/register",
    roles: runners,
    input: pods.RegisterPodRequest,
    reply: pods.RegisterPodReply,
  },
  reportPod: {
    summary: "Say what the cluster shows of a pod, which extends its run's claim",
    method: "POST",
    path: "/v1/runner/pods/{id}/report",
    roles: runners,
    input: pods.PodReport,
    reply: pods.PodReportReply,
  },
} as const satisfies Record<string, Endpoint>;
