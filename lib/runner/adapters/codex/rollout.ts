/** Codex prints usage only when a run succeeds, but keeps it up to date in the session's file. */
import { join } from "node:path";
import * as z from "zod";
import { minuteMs } from "../../../model/duration.js";
import type { Env } from "../../machine/programs.js";
import { Amount, loose } from "../json-cli/loose-fields.js";
import { listNames, readLastRecords } from "../json-cli/session-files.js";

/** Cached and reasoning tokens are parts of these two. */
export const CodexTokens = z
  .object({ input_tokens: Amount, output_tokens: Amount })
  .transform(({ input_tokens, output_tokens }) => input_tokens + output_tokens);

const Payload = z.object({
  type: loose(z.string()),
  thread_token_usage: loose(CodexTokens),
  info: loose(z.object({ total_token_usage: CodexTokens })),
  output: loose(z.string()),
});
const RolloutEntry = z.object({ payload: Payload }).transform(({ payload }) => payload);

/** The line of a failed command's output that shows that the sandbox stopped it. */
export function sandboxRefusalIn(output: string): string | undefined {
  return /^bwrap: .*|^.*(?:read-only file system|operation not permitted).*/im.exec(output)?.[0];
}

function readEntries(env: Env, threadId: string, keyword?: string): z.infer<typeof Payload>[] {
  const sessions = join(env.CODEX_HOME ?? join(env.HOME ?? "", ".codex"), "sessions");
  // The file is kept by the day it was made, and a version 7 UUID starts with that time.
  const madeAt = Number.parseInt(threadId.replace("-", "").slice(0, 12), 16);
  const dayAt = (ms: number): string =>
    new Date(ms).toISOString().slice(0, 10).replaceAll("-", "/");
  const days = new Set([-minuteMs, minuteMs].map((slack) => dayAt((madeAt || 0) + slack)));
  return [...days].flatMap((day) =>
    listNames(join(sessions, day))
      .filter((name) => name.endsWith(`${threadId}.jsonl`))
      .flatMap((name) => readLastRecords(join(sessions, day, name), RolloutEntry, keyword)),
  );
}

/** The session's running total, or zero if its file is out of reach. */
export function readSavedTokens(env: Env, threadId: string): number {
  return readEntries(env, threadId, "token_usage").reduce(
    (most, { thread_token_usage, info }) =>
      Math.max(most, thread_token_usage ?? info?.total_token_usage ?? 0),
    0,
  );
}

/** Why the sandbox stopped commands of the last turn. Codex prints no event if they fail fast. */
export function readSandboxRefusals(env: Env, threadId: string): string[] {
  const all = readEntries(env, threadId);
  return all
    .slice(all.findLastIndex(({ type }) => type === "task_started") + 1)
    .flatMap(({ output }) => sandboxRefusalIn(output ?? "") ?? []);
}
