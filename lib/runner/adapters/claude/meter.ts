import { join } from "node:path";
import type { Usage } from "../../../model/run.js";
import type { Env } from "../../machine/programs.js";
import type { AdapterContext } from "../adapter.js";
import { listNames, readLastRecords } from "../json-cli/session-files.js";
import { addUsage, combineUsage, noUsage, storedTotals } from "../usage.js";
import { CostRecord, type Result } from "./events.js";

/** Subagents interleave their messages, so this many message ids are remembered. */
const rememberedMessages = 100;

/** What a run of Claude used. Tokens come with each message, and dollars only at the end. */
export class ClaudeMeter {
  private readonly before: Usage;
  private readonly messages = new Map<string, number>();
  private streamedTokens = 0;
  /** The part of `streamedTokens` that came after `reported` and `totals` were last set. */
  private recentTokens = 0;
  private reported = noUsage;
  /** The session's totals, if this version of Claude carries them over from run to run. */
  private totals: Usage | undefined;

  constructor(private readonly context: AdapterContext) {
    this.before = storedTotals(context.spec);
  }

  /** A message comes once for each of its blocks, each time with its usage. */
  addMessage(id: string | undefined, tokens: number): void {
    const counted = id === undefined ? 0 : (this.messages.get(id) ?? 0);
    const added = Math.max(0, tokens - counted);
    this.streamedTokens += added;
    this.recentTokens += added;
    if (id === undefined) return;
    this.messages.set(id, Math.max(tokens, counted));
    const [oldest = ""] = this.messages.keys();
    if (this.messages.size > rememberedMessages) this.messages.delete(oldest);
  }

  addResult(result: Result): void {
    const { total_cost_usd: costUsd, modelUsage, model_usage_since_last_result: recent } = result;
    const total = { costUsd, tokens: Math.max(modelUsage?.tokens ?? 0, result.usage) };
    const carriedOver = total.tokens >= this.before.tokens + Math.max(1, result.usage);
    if (total.tokens > 0) this.recentTokens = 0;
    if (recent || carriedOver) this.totals = total;
    if (recent) this.reported = addUsage(this.reported, recent);
    else if (!carriedOver) this.reported = combineUsage(this.reported, total, Math.max);
  }

  /** A run that was stopped printed no result, but its session's file has the totals. */
  readSessionFile(sessionId: string): void {
    const saved = readSavedTotals(this.context.env, sessionId);
    if (!saved || saved.tokens < (this.totals?.tokens ?? 0)) return;
    if (saved.tokens > (this.totals ?? this.before).tokens) this.recentTokens = 0;
    this.totals = saved;
  }

  read(): { usage: Usage; totals: Usage } {
    const recent = { costUsd: 0, tokens: this.recentTokens };
    const streamed = { costUsd: 0, tokens: this.streamedTokens };
    const grown = combineUsage(this.totals ?? this.before, this.before, (a, b) => a - b);
    const stated = addUsage(combineUsage(this.reported, grown, Math.max), recent);
    const usage = combineUsage(stated, streamed, Math.max);
    const totals = this.totals ? addUsage(this.totals, recent) : addUsage(this.before, usage);
    return { usage, totals };
  }
}

/** The totals that Claude wrote to the session's file when it last exited. */
export function readSavedTotals(env: Env, sessionId: string): Usage | undefined {
  const projects = join(env.CLAUDE_CONFIG_DIR ?? join(env.HOME ?? "", ".claude"), "projects");
  return listNames(projects)
    .flatMap((project) =>
      readLastRecords(join(projects, project, `${sessionId}.jsonl`), CostRecord),
    )
    .at(-1);
}
