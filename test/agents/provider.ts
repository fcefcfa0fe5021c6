/** A loopback stand-in for Anthropic's Messages API and OpenAI's Responses API. */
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

/** Plays the steps of `script` in order, one for each request, and repeats the last. */
export async function startProvider(...script: Step[]) {
  const requests: string[] = [];
  const credentials: string[] = [];
  let steps = script;
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const path = new URL(request.url!, "http://localhost").pathname;
    if (path !== "/v1/messages" && path !== "/v1/responses") return response.writeHead(404).end();
    requests.push(body);
    const { authorization, "x-api-key": key } = request.headers;
    credentials.push([authorization?.replace("Bearer ", ""), key].filter(Boolean).join(" and "));
    const next = steps.length > 1 ? steps.shift()! : steps[0]!;
    const step = typeof next === "function" ? next(body) : next;
    if (step === "hang") return;
    if ("status" in step) {
      response.writeHead(step.status, { "content-type": "application/json", ...step.headers });
      return response.end(JSON.stringify({ type: "error", error: step.error }));
    }
    const events =
      path === "/v1/messages" ? anthropicEvents(step, JSON.parse(body).model) : openAiEvents(step);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((e) => `event: ${e.type}\ndata: ${JSON.stringify(e)}\n\n`).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** The body of each request for a reply. */
    requests,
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
