import * as z from "zod";
import type { Ending } from "../../../model/protocol.js";
import type { Usage } from "../../../model/run.js";
import type { AdapterContext } from "../adapter.js";
import { loose } from "../json-cli/loose-fields.js";
import { type CliState, type EventReader, logEntry } from "../json-cli/state.js";
import type { Transcript } from "../json-cli/transcript.js";
import { storedTotals } from "../usage.js";
import { CodexTokens, readSandboxRefusals, readSavedTokens, sandboxRefusalIn } from "./rollout.js";

const OrEmpty = z.string().catch("");

const CodexItem = z.object({
  id: OrEmpty,
  type: OrEmpty,
  status: OrEmpty,
  text: OrEmpty,
  message: OrEmpty,
  command: OrEmpty,
  aggregated_output: OrEmpty,
  exit_code: loose(z.number()),
  changes: z.array(z.object({ kind: OrEmpty, path: OrEmpty })).catch([]),
  server: OrEmpty,
  tool: OrEmpty,
  query: OrEmpty,
  receiver_thread_ids: z.array(z.string()).catch([]),
  agents_states: z.record(z.string(), z.object({ status: OrEmpty })).catch({}),
});
type CodexItem = z.infer<typeof CodexItem>;

const Failure = z.union([
  z.string().transform((message) => ({ message })),
  z.looseObject({ message: OrEmpty }),
]);

/** The events of `codex exec --json`, as far as Wakelock reads them. */
const CodexEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("thread.started"), thread_id: z.string() }),
  z.object({ type: z.literal("turn.started") }),
  z.object({ type: z.literal(["item.started", "item.completed"]), item: CodexItem }),
  z.object({ type: z.literal("error"), message: OrEmpty }),
  z.object({ type: z.literal("turn.completed"), usage: CodexTokens.catch(0) }),
  z.object({ type: z.literal("turn.failed"), error: Failure.catch({ message: "" }) }),
]);

const toolItems = new Set(["command_execution", "file_change", "mcp_tool_call", "web_search"]);

/** Codex logs a tool's failure with the agent's command and the tool's output, over many lines. */
const toolModule = /^\S+ +\w+ (?:codex_core::(?:tools|exec|unified_exec)|(?:codex_)?r?mcp)/;

/** An error after which Codex tries the request again. */
const retryNotice = /^reconnecting\b/i;

/** A subagent's task id is its thread's id after this prefix. */
const subagentPrefix = "subagent ";

function describe({ type, command, changes, server, tool, query }: CodexItem): [string, string] {
  if (type === "command_execution") return ["Run", command];
  if (type === "mcp_tool_call") return [server, tool];
  if (type === "web_search") return ["Search", query];
  return ["Edit", changes.map(({ kind, path }) => `${path} (${kind})`).join(", ")];
}

export class CodexReader implements EventReader {
  overLimit: Ending | undefined;
  private toolCalls = 0;
  private inToolLog = false;
  /** The last call that the transcript shows, so that its end does not show it again. */
  private shownCall: string | undefined;
  private reportedTokens: number | undefined;

  constructor(
    private readonly context: AdapterContext,
    private readonly state: CliState,
    private readonly transcript: Transcript,
  ) {}

  read(json: unknown): void {
    const event = CodexEvent.safeParse(json).data;
    switch (event?.type) {
      case "thread.started":
        this.state.sessionId = event.thread_id;
        this.transcript.note("session", event.thread_id);
        break;
      case "turn.started":
        this.state.beginTurn();
        break;
      case "item.started":
        if (toolItems.has(event.item.type)) this.showCall(event.item);
        this.trackCommand(event.item, true);
        break;
      case "item.completed":
        this.onItem(event.item);
        this.trackCommand(event.item, event.item.status === "in_progress");
        if (event.item.type === "collab_tool_call") this.trackSubagents(event.item);
        break;
      case "error":
        this.transcript.note("error", event.message);
        if (retryNotice.test(event.message)) this.state.errors.add(event.message);
        else this.state.gaveUp(event.message);
        break;
      case "turn.completed":
        this.state.answered();
        this.reportedTokens = event.usage;
        this.state.final = { kind: "succeeded" };
        break;
      case "turn.failed": {
        const { message, ...fields } = event.error;
        if (message !== this.state.errors.lines.at(-1)) this.transcript.note("error", message);
        this.state.final = { kind: "error", message, hint: JSON.stringify(fields) };
      }
    }
  }

  isOwnLine(line: string): boolean {
    if (logEntry.test(line)) this.inToolLog = toolModule.test(line);
    if (!this.inToolLog) return true;
    const denial = /error=(.*(?:rejected|approval request failed).*)/i.exec(line)?.[1];
    if (denial) this.deny(denial);
    return false;
  }

  readUsage(): { usage: Usage; totals: Usage } {
    const { spec, env } = this.context;
    const { sessionId = spec.session?.id, final } = this.state;
    const before = sessionId === spec.session?.id ? storedTotals(spec).tokens : 0;
    const saved = sessionId && final?.kind !== "succeeded" ? readSavedTokens(env, sessionId) : 0;
    const total = Math.max(this.reportedTokens ?? before, saved);
    // If the total fell, this version of Codex counts each run from zero.
    const tokens = total >= before ? total - before : total;
    return { usage: { costUsd: 0, tokens }, totals: { costUsd: 0, tokens: total } };
  }

  readSessionFiles(): void {
    const { sessionId, allowedCalls } = this.state;
    if (!sessionId || allowedCalls > 0 || this.state.final?.kind !== "succeeded") return;
    for (const reason of readSandboxRefusals(this.context.env, sessionId)) this.deny(reason);
  }

  /** Codex lets an agent go on while a command runs, and kills the command when the turn ends. */
  private trackCommand({ id, type, command }: CodexItem, isRunning: boolean): void {
    if (type !== "command_execution") return;
    if (isRunning) this.state.tasks.start(id, this.transcript.oneLine(command));
    else this.state.tasks.finish(id);
  }

  private trackSubagents({ tool, receiver_thread_ids: threads, agents_states }: CodexItem): void {
    const { tasks } = this.state;
    const states = Object.entries(agents_states);
    const taskOf = (thread: string): string => this.transcript.oneLine(subagentPrefix + thread);
    if (tool === "spawn_agent") for (const task of threads.map(taskOf)) tasks.start(task, task);
    if (tool === "close_agent") for (const task of threads.map(taskOf)) tasks.finish(task);
    // Codex does not always say which subagents a wait was for, or how they stand.
    if (tool === "wait" && states.length === 0)
      tasks.finishAll((id) => id.startsWith(subagentPrefix));
    for (const [thread, { status }] of states) {
      if (status !== "running" && status !== "pending_init") tasks.finish(taskOf(thread));
    }
  }

  private deny(call: string): void {
    const line = this.transcript.oneLine(call);
    // The session's file repeats the denials that Codex printed.
    if (this.state.denials.lines.includes(line)) return;
    this.transcript.note("denied", line);
    this.state.denials.add(line);
  }

  private showCall(item: CodexItem): void {
    this.state.answered();
    if (this.shownCall !== item.id || item.id === "") this.transcript.toolCall(...describe(item));
    this.shownCall = item.id;
  }

  private onItem(item: CodexItem): void {
    if (item.type === "error") {
      this.transcript.note("warning", item.message);
    } else if (toolItems.has(item.type)) {
      this.onToolResult(item);
    } else {
      this.state.answered();
      if (item.type !== "agent_message") return;
      this.state.lastMessage = item.text;
      this.transcript.say(item.text);
    }
  }

  private onToolResult(item: CodexItem): void {
    this.showCall(item);
    this.transcript.toolOutput(item.aggregated_output);
    const confined = this.context.spec.agent.permissions === "edit";
    const stopped =
      confined && item.status === "failed" && sandboxRefusalIn(item.aggregated_output);
    if (item.status === "declined" || stopped) {
      this.deny(stopped || describe(item).join(" "));
    } else if (item.status === "failed") {
      this.transcript.note("failed", item.exit_code ? `exit code ${item.exit_code}` : item.type);
      if (item.type !== "file_change") this.state.allowedCalls += 1;
    } else {
      this.state.allowedCalls += 1;
    }
    // Codex has no limit on turns, and does not report them, so each tool call counts as one.
    this.toolCalls += 1;
    const { maxTurns = Number.POSITIVE_INFINITY } = this.context.spec.agent;
    if (this.toolCalls >= maxTurns) this.overLimit = { outcome: "turn_limit" };
  }
}
