import type { Usage } from "../../../model/run.js";
import type { AdapterContext } from "../adapter.js";
import { classifyRefusal, modelOnlyIn } from "../errors/refusal.js";
import { parseResetTime } from "../errors/reset-time.js";
import type { CliState, EventReader, FinalEvent } from "../json-cli/state.js";
import type { Transcript } from "../json-cli/transcript.js";
import { budgetExceeded } from "../usage.js";
import { type Assistant, ClaudeEvent, type RateLimit, type Result, type System } from "./events.js";
import { ClaudeMeter } from "./meter.js";

/** Tools that need no permission and do no work, so they do not count as allowed calls. */
const bookkeepingTools = /^(?:TodoWrite|ToolSearch|Task(?:Create|Update|List|Get))$/;

/** The inputs that best say what a tool call does. */
const telling = ["command", "pattern", "file_path", "url", "query", "description", "path"];

function describe(input: Readonly<Record<string, unknown>>): string {
  const values = [...telling.map((key) => input[key]), ...Object.values(input)];
  return values.find((value) => typeof value === "string") ?? "";
}

/** Turns a failed request's status and codes into text that `classifyRefusal` can read. */
function hintOf(status: number | undefined, ...codes: (string | undefined)[]): string {
  return [...codes, status && `status ${status}`].filter(Boolean).join(" ");
}

export class ClaudeReader implements EventReader {
  private readonly usage: ClaudeMeter;
  /** Claude reports a failed request in a message that looks like the agent's own. */
  private apiError: { message: string; hint: string } | undefined;
  /** The ids of the calls that the last result denied, which the next result may repeat. */
  private deniedIds = new Set<string | undefined>();

  constructor(
    context: AdapterContext,
    private readonly state: CliState,
    private readonly transcript: Transcript,
  ) {
    this.usage = new ClaudeMeter(context);
  }

  read(json: unknown): void {
    const event = ClaudeEvent.safeParse(json).data;
    if (event && "session_id" in event && event.session_id) {
      this.state.sessionId = event.session_id;
    }
    switch (event?.type) {
      case "system":
        this.onSystem(event);
        break;
      case "assistant":
        this.onAssistant(event);
        break;
      case "user":
        for (const block of event.message.content) {
          if (block?.type === "tool_result") this.transcript.toolOutput(block.content);
        }
        break;
      case "rate_limit_event":
        this.onRateLimit(event.rate_limit_info);
        break;
      case "error":
        this.transcript.note("error", event.error ?? event.message ?? "");
        this.state.gaveUp(event.error ?? event.message ?? "");
        break;
      case "result":
        this.onResult(event);
    }
  }

  readUsage(): { usage: Usage; totals: Usage } {
    return this.usage.read();
  }

  readSessionFiles(): void {
    const { sessionId, tookTurn, final, awaitsTasks } = this.state;
    if (sessionId && tookTurn && (!final || awaitsTasks)) this.usage.readSessionFile(sessionId);
  }

  private onSystem(event: System): void {
    if (event.subtype === "init") {
      this.state.beginTurn();
      this.transcript.note("session", [event.session_id, event.model].join(" "));
    } else if (event.subtype === "api_retry") {
      this.transcript.note("retry", `attempt ${event.attempt}: ${event.error ?? "error"}`);
      this.state.errors.add(hintOf(event.error_status, event.error));
      // Claude can be set to sleep until a usage limit resets, which would hold the run's locks.
      if (this.state.refusal) this.state.isRefused = true;
    } else {
      this.trackTasks(event);
    }
  }

  private trackTasks(event: System): void {
    const { tasks } = this.state;
    const start = ({ task_id: id, description = id, ambient }: System["tasks"][number]): void => {
      if (!ambient) tasks.start(id, this.transcript.oneLine(description));
    };
    switch (event.subtype) {
      case "background_tasks_changed":
        tasks.finishAll((id) => !event.tasks.some(({ task_id }) => task_id === id));
        event.tasks.forEach(start);
        break;
      case "task_started":
        if (event.is_backgrounded !== false) start(event);
        break;
      case "task_updated":
      case "task_notification": {
        const status = event.status ?? event.patch?.status;
        if (status === "completed" || status === "failed") tasks.finish(event.task_id);
        if (status === "stopped" || status === "killed") tasks.stop(event.task_id);
        if (event.summary && !event.ambient) this.transcript.note(`task ${status}`, event.summary);
      }
    }
  }

  private onAssistant(event: Assistant): void {
    const { id, model, content, usage } = event.message;
    const text = content.flatMap((block) => (block?.type === "text" ? block.text : [])).join("\n");
    const failed =
      event.error !== undefined || event.is_api_error_message || event.isApiErrorMessage;
    const fromSubagent = event.parent_tool_use_id !== undefined;
    if (failed || model === "<synthetic>") {
      this.transcript.note("error", text);
      if (fromSubagent || !(failed || classifyRefusal(text, { now: Date.now() }))) return;
      this.apiError = { message: text, hint: hintOf(event.api_error_status, event.error) };
      this.state.gaveUp(`${this.apiError.hint}\n${text}`.trim());
      return;
    }
    this.state.answered();
    this.usage.addMessage(id, usage);
    this.transcript.say(text);
    if (!fromSubagent) {
      this.apiError = undefined;
      this.state.beginTurn();
      this.state.tasks.acknowledge();
      this.state.lastMessage = text || this.state.lastMessage;
    }
    for (const block of content) {
      if (block?.type !== "tool_use") continue;
      this.transcript.toolCall(block.name, describe(block.input));
      if (!bookkeepingTools.test(block.name)) this.state.allowedCalls += 1;
    }
  }

  private onRateLimit(limit: RateLimit): void {
    const { status, resetsAt, rateLimitType = "usage", isUsingOverage } = limit;
    if (status !== "rejected" || isUsingOverage) {
      this.state.refusal = undefined;
      this.state.isRefused = false;
      return;
    }
    const message = `Claude's ${rateLimitType.replaceAll("_", " ")} limit is reached.`;
    const resetAt = parseResetTime(`resets ${resetsAt}`, { now: Date.now() });
    this.transcript.note("quota", message);
    this.state.refusal = { outcome: "quota", resetAt, message, ...modelOnlyIn(message) };
  }

  private onResult(result: Result): void {
    this.usage.addResult(result);
    this.onDenials(result.permission_denials);
    const final = this.finalOf(result);
    if (final.kind === "error" && final.message !== this.apiError?.message) {
      this.transcript.note("error", final.message);
    }
    if (result.num_turns === 0 && final.kind !== "ended") {
      // This result may only close an earlier run's background task, before the real work starts.
      if (final.kind === "error") this.state.gaveUp(`${final.hint}\n${final.message}`.trim());
      else if (result.result) this.state.remarks.add(result.result);
      return;
    }
    if (final.kind !== "error") this.state.tookTurn = true;
    const isNewText = result.result !== this.state.lastMessage;
    if (final.kind === "succeeded" && result.result && isNewText) {
      this.state.lastMessage = result.result;
      this.transcript.say(result.result);
    }
    if (result.queued_turn_count > 0) return;
    this.state.final = final;
    this.state.awaitsTasks = final.kind === "succeeded" && this.state.tasks.areRunning;
  }

  private onDenials(denials: Result["permission_denials"]): void {
    for (const { tool_name: name = "A tool", tool_use_id: id, tool_input: input } of denials) {
      if (id !== undefined && this.deniedIds.has(id)) continue;
      const call = this.transcript.oneLine(`${name} ${describe(input)}`);
      this.transcript.note("denied", call);
      this.state.denials.add(call);
      this.state.allowedCalls -= 1;
    }
    this.deniedIds = new Set(denials.map(({ tool_use_id }) => tool_use_id));
  }

  private finalOf(result: Result): FinalEvent {
    const { subtype = "success", result: text = "" } = result;
    if (subtype === "error_max_turns") return { kind: "ended", ending: { outcome: "turn_limit" } };
    if (subtype === "error_max_budget_usd") {
      return { kind: "ended", ending: budgetExceeded("dollars") };
    }
    const echoesRefusal =
      this.state.refusal && text !== this.state.lastMessage && classifyRefusal(text, { now: 0 });
    if (subtype === "success" && !result.is_error && !this.apiError && !echoesRefusal) {
      return { kind: "succeeded" };
    }
    // A refusal has the subtype `success`. With another, `result` may be the agent's last words.
    const own = subtype !== "success" && text === this.state.lastMessage ? "" : text;
    const message = [own, result.error, ...result.errors].filter(Boolean).join("\n");
    const codes = [this.apiError?.hint, result.api_error, result.startup_failure_reason];
    return {
      kind: "error",
      message: message || (this.apiError?.message ?? ""),
      hint: hintOf(result.api_error_status, ...codes),
    };
  }
}
