/** The protocol's session updates, as far as Wakelock reads them. Unknown ones are skipped. */
import * as z from "zod";
import { shellQuote } from "../../../system/shell-quote.js";
import { Amount, loose } from "../json-cli/loose-fields.js";

const TextBlock = z.object({ text: z.string() }).catch({ text: "" });

/** An update has only the fields that changed. */
export const ToolCall = z.object({
  toolCallId: z.string(),
  kind: loose(z.string()),
  title: loose(z.string()),
  status: loose(z.string()),
  locations: loose(z.array(z.object({ path: z.string() }))),
  /** A tool's output, or the diffs of its files. */
  content: loose(z.array(z.object({ content: TextBlock, path: loose(z.string()) }))),
  rawInput: loose(z.object({ command: loose(z.union([z.string(), z.array(z.string())])) })),
});
export type ToolCall = z.infer<typeof ToolCall>;

const Update = z.discriminatedUnion("sessionUpdate", [
  z.object({
    sessionUpdate: z.literal(["agent_message_chunk", "agent_thought_chunk"]),
    content: TextBlock,
    messageId: loose(z.string()),
  }),
  ToolCall.extend({ sessionUpdate: z.literal(["tool_call", "tool_call_update"]) }),
  z.object({
    sessionUpdate: z.literal("usage_update"),
    used: Amount,
    cost: loose(z.object({ amount: Amount, currency: z.literal("USD") })),
  }),
]);
export type Update = z.infer<typeof Update>;

export const SessionUpdate = z.object({ sessionId: z.string(), update: Update });

export function pathsOf({ locations = [], content = [] }: ToolCall): string[] {
  return [...locations, ...content].flatMap(({ path }) => path ?? []);
}

/** The protocol has no field for the command. Agents put it in the tool's input, or in the title. */
export function commandOf({ rawInput, title = "" }: ToolCall): string {
  const command = rawInput?.command ?? title;
  if (typeof command === "string") return command;
  const [program = "", option = "", script] = command;
  const isScript =
    command.length === 3 &&
    /^(?:\/usr)?(?:\/bin\/)?(?:ba|z)?sh$/.test(program) &&
    /^-l?c$/.test(option);
  if (isScript && script !== undefined) return script;
  return command.map((word) => (/^[\w./=-]+$/.test(word) ? word : shellQuote(word))).join(" ");
}
