/** The `pod` key of a `kubernetes` environment, which gives each run a pod of its own. */
import * as z from "zod";
import { duration, Text } from "./config-fields.js";

const nameAdvice = "must be a Kubernetes name: lower-case letters, digits and dashes";
const quantityAdvice = "must be a Kubernetes quantity, such as 2, 500m or 4Gi";
const quantityPattern = /^\d*\.?\d+([KMGTPE]i|[mkMGTPE]|[eE]\d+)?$/;
const Quantity = z.union(
  [z.number().min(0, quantityAdvice), z.string().regex(quantityPattern, quantityAdvice)],
  quantityAdvice,
);
const Quantities = z.record(z.string(), Quantity);

const OwnProcesses = z
  .literal(false, "must be false, since a run is fenced by ending every process that it can see.")
  .optional();

export const PodSettings = z.strictObject({
  image: Text.regex(/^\S+$/, "must have no spaces").describe("Has wakelock, git and the agents"),
  volumeClaim: z
    .string()
    .regex(/^[a-z0-9]([a-z0-9.-]{0,118}[a-z0-9])?$/, nameAdvice)
    .describe("The PersistentVolumeClaim for clones, worktrees and homes"),
  namespace: z
    .string()
    .regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, nameAdvice)
    .optional()
    .describe("By default, the launcher's own"),
  resources: z
    .strictObject({ requests: Quantities.optional(), limits: Quantities.optional() })
    .optional(),
  template: z
    .strictObject({
      metadata: z.looseObject({}).optional(),
      spec: z
        .looseObject({ hostPID: OwnProcesses, shareProcessNamespace: OwnProcesses })
        .optional(),
    })
    .optional()
    .describe("A pod template, which is merged into Wakelock's own"),
  startTimeout: duration("1s", "1d").default("10m").describe("How long a pod may take to start"),
});
export type PodSettings = z.infer<typeof PodSettings>;
