import type { WakeReport } from "../../model/wake.js";
import { wrap } from "../layout.js";
import { note } from "../output.js";
import { dim, yellow } from "../text.js";

/** Says whom an action woke, and why it did not wake others. */
export function noteWakes(wakes: readonly WakeReport[] = []): void {
  for (const { woken, message } of wakes) note(wrap(woken ? dim(message) : yellow(message)));
}

export function noteAdvice({ advice }: { readonly advice?: string }): void {
  if (advice) note(wrap(yellow(advice)));
}

/**
 * Whether to tell the user of a replay. If the user gave no key, the replay is only this command's
 * own retry after a lost reply.
 */
export function isReplay(
  reply: { readonly replayed?: boolean },
  options: { readonly idempotencyKey?: string },
): boolean {
  return reply.replayed === true && options.idempotencyKey !== undefined;
}

export const replayed = "This idempotency key was used before, so nothing new was saved.";
