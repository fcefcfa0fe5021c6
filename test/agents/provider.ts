/** A loopback stand-in for Anthropic's Messages, OpenAI's Responses and Chat Completions, and Gemini. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

/** One reply of the model. It costs `tokens` of input, and 10 of output. */
type Reply = { tokens?: number } & (
  | { say: string }
  | { run: string }
  | { write: string; content: string }
  | { tool: string; input: object; namespace?: string }
);
export type Refusal = { status: number; error: object; headers?: Record<string, string> };
type Move = Reply | Refusal | "hang";
/** A function chooses by the request's body. */
export type Step = Move | ((request: string) => Move);

const id = (prefix: string) => `${prefix}_${randomUUID().slice(0, 8)}`;

function anthropicEvents(reply: Reply, model: string) {
  const tool = (name: string, input: object) => ({
    block: { type: "tool_use", id: id("toolu"), name, input: {} },
    delta: { type: "input_json_delta", partial_json: JSON.stringify(input) },
  });
  const { block, delta } =
    "say" in reply
      ? { block: { type: "text", text: "" }, delta: { type: "text_delta", text: reply.say } }
      : "run" in reply
        ? tool("Bash", { command: reply.run })
        : "tool" in reply
          ? tool(reply.tool, reply.input)
          : tool("Write", { file_path: reply.write, content: reply.content });
  const usage = { input_tokens: reply.tokens ?? 100, output_tokens: 1 };
  const message = { id: id("msg"), type: "message", role: "assistant", model, content: [], usage };
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    {
      type: "message_delta",
      delta: { stop_reason: "say" in reply ? "end_turn" : "tool_use" },
      usage: { output_tokens: 10 },
    },
    { type: "message_stop" },
  ];
}

function openAiEvents(reply: Reply) {
  const tool = (name: string, input: object) => ({
    type: "function_call",
    call_id: id("call"),
    name,
    arguments: JSON.stringify(input),
  });
  const command = (cmd: string) => tool("exec_command", { cmd, yield_time_ms: 30_000 });
  const patch = (path: string, content: string) =>
    `apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${path}\n+${content}\n*** End Patch\nEOF`;
  const item =
    "say" in reply
      ? { type: "message", role: "assistant", content: [{ type: "output_text", text: reply.say }] }
      : "tool" in reply
        ? { ...tool(reply.tool, reply.input), namespace: reply.namespace }
        : command("run" in reply ? reply.run : patch(reply.write, reply.content));
  const tokens = reply.tokens ?? 100;
  const usage = { input_tokens: tokens, output_tokens: 10, total_tokens: tokens + 10 };
  const response = { id: id("resp") };
  return [
    { type: "response.created", response },
    { type: "response.output_item.done", item: { id: id("item"), ...item } },
    { type: "response.completed", response: { ...response, usage } },
  ];
}

/** With the tools of Gemini CLI. */
function geminiEvents(reply: Reply) {
  const tool = (name: string, args: object) => ({ functionCall: { name, args } });
  const part =
    "say" in reply
      ? { text: reply.say }
      : "run" in reply
        ? tool("run_shell_command", { command: reply.run })
        : "tool" in reply
          ? tool(reply.tool, reply.input)
          : tool("write_file", { file_path: reply.write, content: reply.content });
  const tokens = reply.tokens ?? 100;
  return [
    {
      candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
      usageMetadata: {
        promptTokenCount: tokens,
        candidatesTokenCount: 10,
        totalTokenCount: tokens + 10,
      },
    },
  ];
}

/** With the tools of opencode. */
function chatEvents(reply: Reply) {
  const tool = (name: string, input: object) => {
    const call = { name, arguments: JSON.stringify(input) };
    return { tool_calls: [{ index: 0, id: id("call"), type: "function", function: call }] };
  };
  const delta =
    "say" in reply
      ? { content: reply.say }
      : "run" in reply
        ? tool("bash", { command: reply.run })
        : "tool" in reply
          ? tool(reply.tool, reply.input)
          : tool("write", { filePath: reply.write, content: reply.content });
  const tokens = reply.tokens ?? 100;
  const usage = { prompt_tokens: tokens, completion_tokens: 10, total_tokens: tokens + 10 };
  const finish_reason = "say" in reply ? "stop" : "tool_calls";
  return [
    { choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
    { choices: [{ index: 0, delta: {}, finish_reason }], usage },
  ];
}

/** Each API's events, by the end of its path. */
const apis: Record<string, (reply: Reply, model: string) => object[]> = {
  "/v1/messages": anthropicEvents,
  "/v1/responses": openAiEvents,
  "/v1/chat/completions": chatEvents,
  ":streamGenerateContent": geminiEvents,
};

const asEvent = (event: object) =>
  `${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;

/** Plays the steps of `script` in order, one for each request, and repeats the last. */
export async function startProvider(...script: Step[]) {
  const requests: string[] = [];
  const paths: string[] = [];
  const credentials: string[] = [];
  let steps = script;
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const path = new URL(request.url!, "http://localhost").pathname;
    const eventsOf = Object.entries(apis).find(([end]) => path.endsWith(end))?.[1];
    if (!eventsOf) return response.writeHead(404).end();
    paths.push(path);
    requests.push(body);
    const { authorization } = request.headers;
    const key = request.headers["x-api-key"] ?? request.headers["x-goog-api-key"];
    credentials.push([authorization?.replace("Bearer ", ""), key].filter(Boolean).join(" and "));
    const next = steps.length > 1 ? steps.shift()! : steps[0]!;
    const step = typeof next === "function" ? next(body) : next;
    if (step === "hang") return;
    if ("status" in step) {
      response.writeHead(step.status, { "content-type": "application/json", ...step.headers });
      return response.end(JSON.stringify({ type: "error", error: step.error }));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(eventsOf(step, JSON.parse(body).model).map(asEvent).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** The body of each request for a reply. */
    requests,
    paths,
    /** What each of those requests was authorised with. */
    credentials,
    play(...next: Step[]) {
      steps = next;
    },
    close() {
      server.close().closeAllConnections();
    },
  };
}
