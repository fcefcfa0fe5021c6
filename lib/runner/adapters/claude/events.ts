/** The events of `claude -p --output-format stream-json`, as far as Wakelock reads them. */
import * as z from "zod";
import { Amount, loose } from "../json-cli/loose-fields.js";

const MaybeText = loose(z.string());
const Flag = loose(z.boolean());
const ToolInput = z.record(z.string(), z.unknown()).catch({});

const ClaudeTokens = z
  .object({
    input_tokens: Amount,
    output_tokens: Amount,
    cache_creation_input_tokens: Amount,
    cache_read_input_tokens: Amount,
  })
  .transform((counts) => Object.values(counts).reduce((sum, count) => sum + count))
  .catch(0);

const ModelUsage = z.object({
  costUSD: Amount,
  inputTokens: Amount,
  outputTokens: Amount,
  cacheCreationInputTokens: Amount,
  cacheReadInputTokens: Amount,
});

/** The sum over all models, which includes subagents. */
const UsageByModel = z.record(z.string(), ModelUsage).transform((models) => {
  const usage = { costUsd: 0, tokens: 0 };
  for (const { costUSD, ...counts } of Object.values(models)) {
    usage.costUsd += costUSD;
    for (const count of Object.values(counts)) usage.tokens += count;
  }
  return usage;
});

const Words = z.union([
  z.string(),
  z
    .array(z.object({ text: MaybeText }))
    .transform((parts) => parts.map((p) => p.text ?? "").join("\n")),
]);

const Block = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("tool_use"), name: z.string(), input: ToolInput }),
  z.object({ type: z.literal("tool_result"), content: Words.catch("") }),
]);
const Blocks = z.array(loose(Block)).catch([]);

const ErrorText = z.union([
  z.string(),
  z.object({ message: z.string() }).transform(({ message }) => message),
]);

const Assistant = z.object({
  type: z.literal("assistant"),
  session_id: MaybeText,
  parent_tool_use_id: MaybeText,
  error: loose(ErrorText),
  api_error_status: loose(z.number()),
  is_api_error_message: Flag,
  isApiErrorMessage: Flag,
  message: z.object({ id: MaybeText, model: MaybeText, content: Blocks, usage: ClaudeTokens }),
});
export type Assistant = z.infer<typeof Assistant>;

const Result = z.object({
  type: z.literal("result"),
  session_id: MaybeText,
  subtype: MaybeText,
  is_error: Flag,
  num_turns: loose(z.number()),
  queued_turn_count: Amount,
  result: MaybeText,
  error: loose(ErrorText),
  errors: z.array(ErrorText).catch([]),
  api_error: MaybeText,
  api_error_status: loose(z.number()),
  startup_failure_reason: MaybeText,
  total_cost_usd: Amount,
  usage: ClaudeTokens,
  modelUsage: loose(UsageByModel),
  model_usage_since_last_result: loose(UsageByModel),
  permission_denials: z
    .array(z.object({ tool_name: MaybeText, tool_use_id: MaybeText, tool_input: ToolInput }))
    .catch([]),
});
export type Result = z.infer<typeof Result>;

const RateLimit = z.object({
  status: MaybeText,
  resetsAt: loose(z.union([z.number(), z.string()])),
  rateLimitType: MaybeText,
  isUsingOverage: Flag,
});
export type RateLimit = z.infer<typeof RateLimit>;

/** An `ambient` task is Claude's own housekeeping, and none of the agent's work. */
const Task = z.object({ task_id: z.string().catch(""), description: MaybeText, ambient: Flag });

const System = Task.extend({
  type: z.literal("system"),
  subtype: MaybeText,
  session_id: MaybeText,
  model: MaybeText,
  error: MaybeText,
  error_status: loose(z.number()),
  attempt: Amount,
  tasks: z.array(Task).catch([]),
  is_backgrounded: Flag,
  status: MaybeText,
  summary: MaybeText,
  patch: loose(z.object({ status: MaybeText })),
});
export type System = z.infer<typeof System>;

export const ClaudeEvent = z.discriminatedUnion("type", [
  Assistant,
  Result,
  z.object({ type: z.literal("user"), message: z.object({ content: Blocks }) }),
  z.object({ type: z.literal("rate_limit_event"), rate_limit_info: RateLimit }),
  z.object({ type: z.literal("error"), error: loose(ErrorText), message: MaybeText }),
  System,
]);

/** In a session's file. Claude writes one as it exits, even when it is stopped. */
export const CostRecord = z
  .object({ type: z.literal("cost-state"), totalCostUSD: Amount, modelUsage: UsageByModel })
  .transform(({ totalCostUSD, modelUsage }) => ({ ...modelUsage, costUsd: totalCostUSD }));
