import { stripVTControlCharacters } from "node:util";
import { limits } from "../../model/limits.js";
import type { Ending } from "../../model/protocol.js";
import type { Env } from "../run-host.js";
import type { AdapterContext, Exit, Invocation, Verdict } from "./adapter.js";
import { type Cli, judge, rejectsSession } from "./cli-ending.js";
import { parseJsonLine } from "./json-lines.js";
import { LineSplitter } from "./lines.js";
import { budgetExceeded, type EventReader, Progress, Remarks } from "./progress.js";
import { buildPrompt } from "./prompt.js";
import { Transcript } from "./transcript.js";

/** An id goes back to the CLI as an argument, and into a file name. */
const safeSessionId = /^\w[\w.-]{0,199}$/;

export interface CliStart extends Cli {
  readonly argv: readonly string[];
  readonly env?: Env;
  createReader(progress: Progress, transcript: Transcript): EventReader;
}

/** One start of a CLI that prints its events as JSON lines. */
export class CliInvocation implements Invocation {
  readonly argv: readonly string[];
  readonly env: Env;
  readonly stdin: string;

  private readonly progress = new Progress();
  /** Kept apart from standard output's, since the order between two pipes is lost. */
  private readonly stderr = new Remarks();
  private readonly lines = {
    stdout: new LineSplitter((line, cut) => this.onLine(line, cut, this.progress.remarks)),
    stderr: new LineSplitter((line, cut) => this.onLine(line, cut, this.stderr)),
  };
  private readonly transcript: Transcript;
  private readonly reader: EventReader;
  private finished = false;
  private stoppedFor: Ending | undefined;

  constructor(
    private readonly context: AdapterContext,
    private readonly cli: CliStart,
  ) {
    this.argv = cli.argv;
    // A reset time with no zone is in the CLI's local time.
    this.env = { ...cli.env, TZ: "UTC" };
    this.stdin = buildPrompt(context.spec, context.services);
    this.transcript = new Transcript(context);
    this.reader = cli.createReader(this.progress, this.transcript);
  }

  onOutput(stream: "stdout" | "stderr", text: string): void {
    this.lines[stream].push(text);
    if (this.stoppedFor) return;
    if (!this.progress.final) {
      this.stoppedFor = this.reader.overLimit ?? this.overBudget();
      if (this.stoppedFor) this.context.end("abort");
    } else if (!this.finished) {
      this.finished = true;
      this.context.end("finished");
    }
  }

  async verdict(exit: Exit): Promise<Verdict> {
    this.lines.stdout.endLine();
    this.lines.stderr.endLine();
    this.reader.settle();
    const { spec } = this.context;
    const { sessionId: id = spec.session?.id, tookTurn } = this.progress;
    const evidence = { progress: this.progress, stderr: this.stderr.lines, exit };
    const ending = this.shorten(this.stoppedFor ?? judge(this.cli, evidence));
    const { usage, totals } = this.reader.meter();
    if (spec.session && rejectsSession(this.cli, evidence)) {
      return { ending, usage, session: null, sessionRejected: true };
    }
    const summary = this.summary(ending);
    const resumable = tookTurn && id !== undefined && safeSessionId.test(id);
    const session = resumable && {
      id,
      adapter: spec.agent.adapter,
      cwd: spec.workspace.path,
      totals,
    };
    return { ending, usage, ...(summary && { summary }), ...(session && { session }) };
  }

  private onLine(raw: string, cut: boolean, remarks: Remarks): void {
    const line = (raw.startsWith("{") ? raw : stripVTControlCharacters(raw)).trim();
    const event = cut ? undefined : parseJsonLine(line);
    if (event !== undefined && remarks !== this.stderr) {
      this.reader.read(event);
    } else if (cut || (event === undefined && line.startsWith("{"))) {
      // A broken event may hold the agent's words, so it is never taken for the CLI's own.
      this.transcript.note(cut ? "overlong line" : "broken event", line);
    } else if (line !== "") {
      this.transcript.say(line);
      if (this.reader.isOwnLine(line)) remarks.add(this.context.redact(line));
    }
  }

  private overBudget(): Ending | undefined {
    const { costUsd, tokens } = this.context.spec.remainingBudget;
    if (costUsd === null && tokens === null) return undefined;
    const { usage } = this.reader.meter();
    if (tokens !== null && usage.tokens > tokens) return budgetExceeded(`${tokens} tokens`);
    return costUsd !== null && usage.costUsd > costUsd ? budgetExceeded("dollars") : undefined;
  }

  private shorten(ending: Ending): Ending {
    if (!("message" in ending)) return ending;
    const message = this.transcript.excerpt(ending.message, limits.errorMessageCharacters);
    return { ...ending, message };
  }

  private summary(ending: Ending): string {
    if (ending.outcome !== "succeeded") return "";
    const { lastMessage, denials } = this.progress;
    const denied = denials.lines.map((line) => `- ${line}`).join("\n");
    const note = denied && `\n\nTool calls that were denied:\n${this.transcript.excerpt(denied)}`;
    const room = limits.textBytes - Buffer.byteLength(note);
    return (this.transcript.excerpt(lastMessage, room) + note).trim();
  }
}
