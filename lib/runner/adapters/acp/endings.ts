/** Turns the end of a prompt, or an agent's error, into the terms that every CLI shares. */
import type { RequestError } from "@agentclientprotocol/sdk";
import { classifyRefusal, modelOnlyIn } from "../errors/refusal.js";
import { parseResetTime } from "../errors/reset-time.js";
import type { FinalEvent } from "../json-cli/state.js";

const authRequiredCode = -32000;
const detailCharacters = 2_000;

export const denialAdvice =
  "Allow what the agent needs, such as `allow: { commands: [npm test] }`, or set `permissions: full`.";

export function failed(message: string): FinalEvent {
  return { kind: "ended", ending: { outcome: "failed", code: "process_failed", message } };
}

export function finalOfStop(name: string, stopReason: string): FinalEvent {
  switch (stopReason) {
    case "end_turn":
      return { kind: "succeeded" };
    case "max_turn_requests":
      return { kind: "ended", ending: { outcome: "turn_limit" } };
    case "max_tokens":
      return failed(`${name} ran out of tokens in its context or its answer. Split the issue.`);
    case "refusal":
      return failed(`${name}'s model refused to go on. Its log may say why.`);
    default:
      return failed(`${name} ended its turn unfinished, with the reason "${stopReason}".`);
  }
}

/** `redact` comes before the cut, since half a secret cannot be recognised. */
export function finalOfError(
  name: string,
  { code, message: title, data }: RequestError,
  redact: (text: string) => string,
): FinalEvent {
  // Many agents answer "Internal error", and put the cause in `data`.
  const detail = data == null ? "" : redact(JSON.stringify(data)).slice(0, detailCharacters);
  const message = `${title}\n${detail}`.trim();
  const now = Date.now();
  // The protocol has no error for quota. An agent passes on a 429 only after its own retries.
  if (code === 429) {
    const resetAt = parseResetTime(message.slice(0, detailCharacters), { now });
    return {
      kind: "ended",
      ending: { outcome: "quota", resetAt, message, ...modelOnlyIn(message) },
    };
  }
  if (code === authRequiredCode && classifyRefusal(message, { now })?.outcome !== "quota") {
    const advice = `${name} needs a login. Log it in as the runner's user, or bind a key in \`env\`.`;
    return { kind: "ended", ending: { outcome: "auth", message: `${advice}\n${message}` } };
  }
  return { kind: "error", message, hint: code >= 400 && code < 600 ? `status ${code}` : "" };
}
