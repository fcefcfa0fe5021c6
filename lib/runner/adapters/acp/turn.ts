/** Follows what an agent says and does after it is prompted: its transcript, summary and usage. */
import type { Ending } from "../../../model/protocol.js";
import type { Usage } from "../../../model/run.js";
import type { AdapterContext } from "../adapter.js";
import type { CliState } from "../json-cli/state.js";
import type { Transcript } from "../json-cli/transcript.js";
import { combineUsage, storedTotals } from "../usage.js";
import { isAllowed } from "./permissions.js";
import type { Profile } from "./profiles.js";
import { commandOf, pathsOf, type ToolCall, type Update } from "./updates.js";

/** Far more than a summary or the log takes of one message. */
const maxMessageCharacters = 1024 * 1024;
/** An agent need not report that a call has ended, so only the latest calls are remembered. */
const maxOpenCalls = 100;

interface OpenCall {
  fields: ToolCall;
  isShown?: boolean;
  isDenied?: boolean;
}

export class Turn {
  overLimit: Ending | undefined;
  /** A call was denied, and the agent has said nothing and begun no other call since. */
  stoppedAtDenial = false;
  private message = "";
  private messageId: string | undefined;
  private readonly calls = new Map<string, OpenCall>();
  private endedCalls = 0;
  private tokens = { ofRequests: 0, ofPrompts: 0 };
  private sessionCostUsd: number | undefined;

  constructor(
    private readonly context: AdapterContext,
    private readonly profile: Profile | undefined,
    private readonly state: CliState,
    private readonly transcript: Transcript,
  ) {}

  read(update: Update): void {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        this.state.answered();
        if (update.messageId !== this.messageId) this.endMessage();
        this.messageId = update.messageId;
        if (this.message.length < maxMessageCharacters) this.message += update.content.text;
        if (update.content.text.trim() !== "") this.stoppedAtDenial = false;
        break;
      case "agent_thought_chunk":
        // Gemini CLI reports its own retries as thoughts, so one is no proof of an answer.
        break;
      case "tool_call":
      case "tool_call_update":
        this.onToolCall(update);
        break;
      case "usage_update":
        if (this.profile?.reportsEachRequest) this.tokens.ofRequests += update.used;
        this.sessionCostUsd = update.cost?.amount ?? this.sessionCostUsd;
    }
  }

  /** Returns whether the agent may make the call. Without `canAllow`, it never may. */
  decide(asked: ToolCall, canAllow: boolean): boolean {
    const call = this.track(asked);
    this.show(call);
    if (canAllow && isAllowed(call.fields, this.context)) {
      this.state.allowedCalls += 1;
      return true;
    }
    const line = this.transcript.oneLine(describe(call.fields).join(" "));
    this.transcript.note("denied", line);
    this.state.denials.add(line);
    call.isDenied = true;
    this.stoppedAtDenial = true;
    return false;
  }

  /** A message is logged whole, since a secret may be split between its chunks. */
  endMessage(): void {
    if (this.message.trim() !== "") this.state.lastMessage = this.message;
    this.transcript.say(this.message);
    this.message = "";
  }

  /** Takes the tokens that the response to a prompt reports. */
  addTokens(tokens: number): void {
    this.tokens.ofPrompts += tokens;
  }

  readUsage(): { usage: Usage; totals: Usage } {
    const stored = storedTotals(this.context.spec);
    const costUsd = this.sessionCostUsd ?? stored.costUsd;
    // If the session's cost fell, this agent counts each of its processes from zero.
    const before = {
      costUsd: costUsd < stored.costUsd ? 0 : stored.costUsd,
      tokens: stored.tokens,
    };
    const tokens = Math.round(Math.max(this.tokens.ofRequests, this.tokens.ofPrompts));
    const totals = { costUsd, tokens: stored.tokens + tokens };
    return { usage: combineUsage(totals, before, (a, b) => a - b), totals };
  }

  private onToolCall(update: ToolCall): void {
    const call = this.track(update);
    const { status, content = [] } = update;
    // A pending call may not have its arguments yet.
    if (status === undefined || status === "pending") return;
    this.show(call);
    if (status === "in_progress") return;
    this.calls.delete(update.toolCallId);
    if (!call.isDenied) {
      this.transcript.toolOutput(content.map((each) => each.content.text).join("\n"));
      if (status === "failed") this.transcript.note("failed", describe(call.fields).join(" "));
      this.state.allowedCalls += 1;
    }
    // The protocol does not report the model's turns, so each tool call counts as one.
    this.endedCalls += 1;
    const { maxTurns = Number.POSITIVE_INFINITY } = this.context.spec.agent;
    if (this.endedCalls >= maxTurns) this.overLimit = { outcome: "turn_limit" };
  }

  private track(update: ToolCall): OpenCall {
    this.state.answered();
    this.endMessage();
    const known = this.calls.get(update.toolCallId);
    if (!known) this.stoppedAtDenial = false;
    const call = known ?? { fields: update };
    const changes = Object.entries(update).filter(([, value]) => value !== undefined);
    // Of the content, only the paths are needed later, and it may be large.
    const content = (update.content ?? call.fields.content)?.filter(
      ({ path }) => path !== undefined,
    );
    call.fields = { ...call.fields, ...Object.fromEntries(changes), content };
    this.calls.set(update.toolCallId, call);
    const [oldest = ""] = this.calls.keys();
    if (this.calls.size > maxOpenCalls) this.calls.delete(oldest);
    return call;
  }

  private show(call: OpenCall): void {
    if (!call.isShown) this.transcript.toolCall(...describe(call.fields));
    call.isShown = true;
  }
}

function describe(call: ToolCall): [name: string, detail: string] {
  const { kind = "other", title = "" } = call;
  if (kind === "execute") return ["Run", commandOf(call)];
  const paths = [...new Set(pathsOf(call))].join(", ");
  if (["read", "edit", "delete", "move"].includes(kind) && paths !== "")
    return [kind.charAt(0).toUpperCase() + kind.slice(1), paths];
  return [kind === "fetch" ? "Fetch" : "Tool", title];
}
