import * as z from "zod";
import { IdempotencyKey, LongText, open, Reference, Time } from "./fields.js";

export const WakeSource = z.enum(["assignment", "on_demand", "timer", "automation"]);
export type WakeSource = z.infer<typeof WakeSource>;

export const WakeReason = z.enum([
  "issue_assigned",
  "issue_commented",
  "issue_comment_mentioned",
  "issue_blockers_resolved",
  "issue_children_completed",
  "provider_quota_exhausted_recovered",
  "heartbeat_timer",
  "on_demand",
  "verification_failed",
  "review_requested",
  "changes_requested",
  "merge_requested",
  "merge_conflict",
]);
export type WakeReason = z.infer<typeof WakeReason>;

export const WakeOutcome = z.enum(["pending", "queued", "coalesced", "skipped"]);

/** The body of `POST /v1/wakes`, and of a message on the wake queue. */
export const WakeRequest = z.strictObject({
  agent: Reference,
  issue: Reference.nullish(),
  note: LongText.nullish(),
  idempotencyKey: IdempotencyKey.nullish(),
});
export type WakeRequest = z.infer<typeof WakeRequest>;

const WakeReport = z.object({
  /** Null for the assignee of an issue that has none. */
  agent: z.string().nullable(),
  woken: z.boolean(),
  /** Why the agent was not woken, such as `issue_terminal_status` or `agent_not_found`. */
  reason: z.string().nullable(),
  message: z.string(),
});
export type WakeReport = z.infer<typeof WakeReport>;

export const WakeReports = z
  .array(WakeReport)
  .optional()
  .describe("Whom the call woke on this issue, and why it did not wake others");

export const WakeView = z.object({
  id: z.string(),
  agent: z.string(),
  issueId: z.string().nullable(),
  source: open(WakeSource),
  wakeReason: open(WakeReason),
  note: z.string().nullable(),
  outcome: open(WakeOutcome),
  /** Why the wake was skipped. */
  reason: z.string().nullable(),
  runId: z.string().nullable(),
  createdAt: Time,
});
export type WakeView = z.infer<typeof WakeView>;
