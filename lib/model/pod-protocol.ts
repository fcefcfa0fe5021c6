/**
 * What a launcher and the control plane say to each other about pods. A pod has one id, which is
 * also that of its lease, and of its run's claim or its teardown's attempt.
 */
import * as z from "zod";
import { EnvBinding } from "./config.js";
import { limits } from "./limits.js";
import { PodSettings } from "./pod-settings.js";
import { RunSpec, StartRequest, WorkspaceSpec } from "./protocol.js";

export const PodWork = z.union([z.object({ runId: z.uuid() }), z.object({ taskId: z.string() })]);
export type PodWork = z.infer<typeof PodWork>;

export const RegisterPodRequest = z.object({
  /** The launcher's own lease. The pod gets its volume. */
  leaseId: z.uuid(),
  work: PodWork,
  /** The launcher's namespace, which the pod is in unless the config names another. */
  namespace: z.string().max(63),
  /** `hashToken` of the pod's token. A repeated call sends the same one. */
  tokenHash: StartRequest.shape.tokenHash,
});
export type RegisterPodRequest = z.infer<typeof RegisterPodRequest>;

/** What decides a pod's image, volumes and secrets. */
export const PodPlan = z.object({
  settings: PodSettings,
  issueIdentifier: z.string().nullable(),
  workspace: WorkspaceSpec,
  /** A teardown has none. */
  run: RunSpec.pick({ runId: true, agentId: true, agent: true, accountEnv: true }).optional(),
  merge: z
    .object({
      env: z.record(z.string(), EnvBinding),
      /** The parent issue's worktree, if the merge is into its branch. */
      parentPath: z.string().nullable(),
    })
    .optional(),
});
export type PodPlan = z.infer<typeof PodPlan>;

/** No plan: the work is not on offer any more, or another launcher has it. */
export const RegisterPodReply = z.object({ plan: PodPlan.nullable() });

export const PodReport = z.object({
  name: z.string().max(253).nullable(),
  reason: z.string().max(limits.errorMessageCharacters).nullable(),
  /** The cluster refused the pod, or shows it as ended or deleted. It may still have processes. */
  isOver: z.boolean(),
});
export type PodReport = z.infer<typeof PodReport>;

/** The launcher deletes the Job of an `unwanted` pod. */
export const PodReportReply = z.object({ state: z.enum(["starting", "started", "unwanted"]) });
export type PodReportReply = z.infer<typeof PodReportReply>;
