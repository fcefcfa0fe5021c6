// A small ACP agent, written without the protocol's library. `fakeAcp` gives it its handlers.
import { execSync } from "node:child_process";
import { createInterface } from "node:readline";

const waiting = new Map();
let sessionId = "s-1";
let lastId = 0;

const print = (text) => void process.stdout.write(text);
const send = (message) => print(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const next = (key) => new Promise((resolve) => waiting.set(key, resolve));
const update = (sessionUpdate, fields) =>
  send({ method: "session/update", params: { sessionId, update: { sessionUpdate, ...fields } } });

function ask(method, params) {
  send({ id: `q${++lastId}`, method, params: { sessionId, ...params } });
  return next(`q${lastId}`);
}

const options = ["allow_always", "allow_once", "reject_always", "reject_once"].map((kind) => ({
  kind,
  name: kind,
  optionId: kind,
}));

/** Asks for permission, and runs the command if it is given. Returns the option that was chosen. */
async function run(command) {
  const toolCall = { toolCallId: `call-${lastId}`, kind: "execute", title: command };
  update("tool_call", toolCall);
  const { outcome } = (await ask("session/request_permission", { toolCall, options })).result;
  const isAllowed = outcome.optionId === "allow_once";
  const text = isAllowed ? execSync(command, { encoding: "utf8" }) : "Rejected";
  update("tool_call_update", {
    toolCallId: toolCall.toolCallId,
    status: isAllowed ? "completed" : "failed",
    content: [{ type: "content", content: { type: "text", text } }],
  });
  return outcome.optionId ?? outcome.outcome;
}

const say = (text) => update("agent_message_chunk", { content: { type: "text", text } });
const never = () => new Promise(() => setInterval(() => {}, 1_000));
/** The method and parameters of each request so far. */
const requests = [];
const tools = { print, send, update, ask, run, say, never, next, requests };

const handlers = {
  initialize: () => ({
    protocolVersion: 1,
    agentInfo: { name: "fake", version: "1.0" },
    agentCapabilities: { loadSession: true },
  }),
  "session/new": () => ({ sessionId }),
  "session/load": () => say("An old message."),
  "session/prompt": () => say("Done."),
  ...new Function(`return ${process.env.FAKE_HANDLERS}`)(),
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const message = JSON.parse(line);
  const { id, method, params } = message;
  if (id === undefined || method === undefined) return waiting.get(id ?? method)?.(message);
  requests.push({ method, ...params });
  if (method === "session/load" || method === "session/resume") sessionId = params.sessionId;
  if (!handlers[method]) return send({ id, error: { code: -32601, message: "Method not found" } });
  const text = params.prompt?.[0].text;
  const reply = await handlers[method]({ ...tools, id, text });
  const usual = method === "session/prompt" ? { stopReason: "end_turn" } : null;
  send(reply?.error ? { id, ...reply } : { id, result: reply ?? usual });
});
