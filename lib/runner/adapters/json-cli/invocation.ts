import { stripVTControlCharacters } from "node:util";
import { limits } from "../../../model/limits.js";
import type { Ending, RunProgress } from "../../../model/protocol.js";
import type { Usage } from "../../../model/run.js";
import { parseJsonLine } from "../../../system/json-line.js";
import { unlessMachineFault } from "../../../system/os-error.js";
import type { Env } from "../../machine/programs.js";
import type { ProcessExit } from "../../processes/command.js";
import type { AdapterContext, AgentResult, AgentState, Invocation } from "../adapter.js";
import { buildFollowUp, buildPrompt } from "../prompt.js";
import { budgetExceeded } from "../usage.js";
import { type Cli, classifyEnding, rejectsSession } from "./ending.js";
import { LineSplitter } from "./lines.js";
import { CliState, type EventReader, RecentLines } from "./state.js";
import { Transcript } from "./transcript.js";

/** A session id is later used as an argument and in a file name, so its form is checked. */
const safeSessionId = /^\w[\w.:-]{0,199}$/;

export interface CliStart<Reader> extends Cli {
  readonly argv: readonly string[];
  readonly env?: Env;
  /** Its standard error is mostly noise, so only a run that does not succeed logs the end of it. */
  readonly hasNoisyStderr?: boolean;
  createReader(state: CliState, transcript: Transcript): Reader;
}

/** One start of a CLI that prints its events as JSON lines. */
export class CliInvocation<Reader extends EventReader = EventReader> implements Invocation {
  readonly argv: readonly string[];
  readonly env: Env;
  readonly stdin: string;
  readonly reader: Reader;

  private readonly state = new CliState();
  private readonly stderr = new RecentLines();
  private readonly lines = {
    stdout: new LineSplitter((line, cut) => this.onLine(line, cut, "stdout")),
    stderr: new LineSplitter((line, cut) => this.onLine(line, cut, "stderr")),
  };
  private readonly transcript: Transcript;
  private agentState: AgentState = "working";
  private hasNewEvents = false;
  private stoppedFor: Ending | undefined;

  constructor(
    private readonly context: AdapterContext,
    private readonly cli: CliStart<Reader>,
  ) {
    this.argv = cli.argv;
    // A reset time with no zone is in the CLI's local time.
    this.env = { ...cli.env, TZ: "UTC" };
    const { spec, services, briefing, interrupted } = context;
    this.stdin = interrupted
      ? buildFollowUp(spec, interrupted)
      : buildPrompt(spec, services, briefing);
    this.transcript = new Transcript(context);
    this.reader = cli.createReader(this.state, this.transcript);
  }

  onOutput(stream: "stdout" | "stderr", text: string): void {
    this.lines[stream].push(text);
    if (this.hasNewEvents) this.poll();
  }

  poll(): void {
    this.hasNewEvents = false;
    const progress = unlessMachineFault(() => this.readProgress());
    if (progress) this.context.onProgress(progress);
    if (!this.state.final) {
      this.stoppedFor ??= this.reader.overLimit ?? (progress && this.overBudget(progress.usage));
    }
    const agentState = this.currentState();
    if (agentState === this.agentState) return;
    this.agentState = agentState;
    if (agentState === "waiting") {
      this.transcript.note("waiting", this.state.tasks.unfinished.join("; "));
    }
    this.context.onState(agentState);
  }

  async readResult(exit: ProcessExit, wasStopped: boolean): Promise<AgentResult> {
    this.lines.stdout.endLine();
    this.lines.stderr.endLine();
    this.reader.readSessionFiles?.();
    const { spec, redact } = this.context;
    const { state, stderr } = this;
    const evidence = { state, stderr: stderr.lines, exit, wasStopped, redact };
    const ending = this.shorten(this.stoppedFor ?? classifyEnding(this.cli, evidence));
    if (this.cli.hasNoisyStderr && ending.outcome !== "succeeded")
      for (const line of stderr.lines) this.transcript.note("stderr", line);
    // A CLI may hang after a refusal. The refusal is then why the run ended, and the timeout is not.
    const parks = ending.outcome === "auth" || ending.outcome === "quota";
    const result = { ending, ...this.readProgress(), wasStopped: wasStopped && !parks };
    if (spec.session && rejectsSession(this.cli, evidence, ending)) {
      return { ...result, session: null, sessionRejected: true };
    }
    if (ending.outcome !== "succeeded" || wasStopped) return result;
    const summary = this.summary();
    const { unfinished } = state.tasks;
    return { ...result, ...(summary && { summary }), ...(unfinished.length > 0 && { unfinished }) };
  }

  private currentState(): AgentState {
    const { final, awaitsTasks, isRefused } = this.state;
    if (this.stoppedFor) return "over_limit";
    if (final) return awaitsTasks ? "waiting" : "finished";
    return isRefused ? "refused" : "working";
  }

  private readProgress(): RunProgress & { usage: Usage } {
    const { agent, workspace, session: stored } = this.context.spec;
    const { sessionId: id = stored?.id, tookTurn } = this.state;
    const { usage, totals } = this.reader.readUsage();
    // Usage that an earlier run left uncharged changes the totals, even if no turn was taken.
    const hasChanged = tookTurn || (id === stored?.id && usage.tokens + usage.costUsd > 0);
    if (!hasChanged || id === undefined || !safeSessionId.test(id)) return { usage };
    return { usage, session: { id, adapter: agent.adapter, cwd: workspace.path, totals } };
  }

  private onLine(raw: string, cut: boolean, stream: "stdout" | "stderr"): void {
    const line = (raw.startsWith("{") ? raw : stripVTControlCharacters(raw)).trim();
    const event = cut ? undefined : parseJsonLine(line);
    if (event !== undefined && stream === "stdout") {
      this.hasNewEvents = true;
      this.reader.read(event);
    } else if (cut || (event === undefined && line.startsWith("{"))) {
      // A broken event may hold the agent's words, so it is never read as the CLI's own message.
      this.transcript.note(cut ? "overlong line" : "broken event", line);
      if (cut && stream === "stdout") this.reader.onOverlongLine?.(line);
    } else if (line !== "") {
      if (stream === "stdout" || !this.cli.hasNoisyStderr) this.transcript.say(line);
      if (this.reader.isOwnLine?.(line) === false) return;
      const safe = this.context.redact(line);
      this.state.remarks.add(safe);
      if (stream === "stderr") this.stderr.add(safe);
    }
  }

  private overBudget(usage: Usage): Ending | undefined {
    const { costUsd, tokens } = this.context.spec.remainingBudget;
    if (tokens !== null && usage.tokens > tokens) return budgetExceeded(`${tokens} tokens`);
    return costUsd !== null && usage.costUsd > costUsd ? budgetExceeded("dollars") : undefined;
  }

  private shorten(ending: Ending): Ending {
    if (!("message" in ending)) return ending;
    const message = this.transcript.excerpt(ending.message, limits.errorMessageCharacters);
    return { ...ending, message };
  }

  private summary(): string {
    const { lastMessage, denials, tasks } = this.state;
    const list = (title: string, lines: readonly string[]): string => {
      const items = lines.map((line) => `- ${line}`).join("\n");
      return items && `\n\n${title}:\n${this.transcript.excerpt(items)}`;
    };
    const note =
      list("Tool calls that were denied", denials.lines) +
      list("Background tasks that were ended with the run", tasks.unfinished);
    const room = limits.textBytes - Buffer.byteLength(note);
    return (this.transcript.excerpt(lastMessage, room) + note).trim();
  }
}
