/** A project's policy: the keys of its config that an admin may edit through the API. */
import * as z from "zod";
import { Time } from "./fields.js";
import { clockTime } from "./phrases.js";

const policy = "executionWorkspacePolicy";
const strategy = `${policy}.workspaceStrategy`;

/** Each setting's key, which is its path in the project. No other key is sent or changed. */
export const settingKeys = {
  defaultMode: `${policy}.defaultMode`,
  sharing: `${policy}.sharedWorkspaceConcurrency`,
  baseRef: `${strategy}.baseRef`,
  branchTemplate: `${strategy}.branchTemplate`,
  worktreeParentDir: `${strategy}.worktreeParentDir`,
  copyFiles: `${strategy}.copyFiles`,
  provisionCommand: `${strategy}.provisionCommand`,
  finishCommand: `${strategy}.finishCommand`,
  teardownCommand: `${strategy}.teardownCommand`,
  commandTimeout: `${strategy}.commandTimeout`,
  verifyCommand: "verify.command",
  verifyAttempts: "verify.attempts",
  verifyTimeout: "verify.timeout",
  reviewer: "review.agent",
  reviewRounds: "review.rounds",
  mergeWhen: "merge.when",
  mergePush: "merge.push",
} as const;

/** The settings of each service, whose keys are `services.NAME.FIELD`. */
export const serviceFields = ["command", "readyPath", "readyTimeout"] as const;

/** The sections that an edit may remove, besides each `services.NAME`. */
export const stages = ["verify", "review", "merge"] as const;

export const SettingValue = z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]);
export type SettingValue = z.infer<typeof SettingValue>;

export const PolicySettings = z
  .record(z.string(), SettingValue)
  .describe("By path in the project, such as verify.command. Defaults are filled in");
export type PolicySettings = z.infer<typeof PolicySettings>;

/** An edit, with those of its settings that still have the value that it gave them. */
export const EditView = z.object({
  revision: z.string(),
  author: z.string(),
  createdAt: Time,
  project: z.string(),
  settings: z.array(z.string()),
});
export type EditView = z.infer<typeof EditView>;

export function describeEdit({ project, settings, author, createdAt }: EditView): string {
  const keys = settings.map((key) =>
    key.replace(/^executionWorkspacePolicy\.(workspaceStrategy\.)?/, ""),
  );
  return `${author} changed ${keys.join(", ")} of project ${project} at ${clockTime(createdAt, "UTC")}.`;
}

export const PolicyView = z.object({
  project: z.string(),
  revision: z.string(),
  settings: PolicySettings,
  choices: z
    .record(z.string(), z.array(z.object({ value: SettingValue.nullable(), effect: z.string() })))
    .describe("For each setting with a fixed set of values, what each would do in this project"),
  file: z.string().nullable().describe("The file that edits are written to, under `wakelock dev`"),
  edits: z.array(EditView).describe("Oldest first"),
});
export type PolicyView = z.infer<typeof PolicyView>;

export const PolicyRequest = z.strictObject({
  ifRevision: z.string().describe("The revision that the edit was made on"),
  settings: z
    .record(z.string().max(200), SettingValue.nullable())
    .describe("Null clears a setting, or removes verify, review, merge or services.NAME"),
  dryRun: z.boolean().optional(),
});
export type PolicyRequest = z.infer<typeof PolicyRequest>;

const PolicyProblem = z.object({ setting: z.string(), message: z.string() });
export type PolicyProblem = z.infer<typeof PolicyProblem>;

const PolicyChange = z.object({
  setting: z.string(),
  before: SettingValue.nullable(),
  after: SettingValue.nullable(),
  effect: z.string().nullable(),
});
export type PolicyChange = z.infer<typeof PolicyChange>;

export const PolicyReply = z.object({
  revision: z.string(),
  changed: z.boolean(),
  changes: z.array(PolicyChange),
  errors: z.array(PolicyProblem).describe("Only a dry run has any. Otherwise they give a 400"),
  warnings: z.array(PolicyProblem),
  notes: z.array(z.string()).describe("What else changes in the file, with no effect on runs"),
});
export type PolicyReply = z.infer<typeof PolicyReply>;
