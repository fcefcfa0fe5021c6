import type { Wake } from "../../model/stored/wake.js";
import type { WakeRequest } from "../../model/wake.js";
import { findIssue } from "../issues/find.js";
import { addWake } from "../outbox/outbox.js";
import type { Plane } from "../ports/plane.js";
import { findName } from "../replies/request-error.js";
import { derivedId } from "../store/ids.js";
import { loadCurrent } from "../store/installation.js";
import { kinds, wakeRetentionMs } from "../store/kinds.js";
import { step } from "../store/step.js";

/** Where a wake came from: a person's call, or a message on the wake queue. */
export type Origin =
  { readonly byPerson: true } | { readonly byPerson: false; readonly messageId: string };

/**
 * Stores a wake, or finds the first with the same key. An unknown agent or issue is not an error
 * here. The wake step skips such a wake and records why.
 */
export function acceptWake(
  plane: Plane,
  request: WakeRequest,
  origin: Origin,
): Promise<{ wake: Wake; replayed: boolean }> {
  const unkeyedId = origin.byPerson ? plane.uuid() : derivedId("message", origin.messageId);
  return step(plane, async (tx) => {
    const { idempotencyKey, issue: reference } = request;
    const id = idempotencyKey
      ? derivedId("wake", request.agent.toLowerCase(), idempotencyKey)
      : unkeyedId;
    const [{ config }, first, issue] = await Promise.all([
      loadCurrent(tx),
      tx.get(kinds.wake, id),
      reference ? findIssue(tx, reference) : undefined,
    ]);
    // The table drops an item days after it expires, so the key's end is decided here.
    if (first && (first.outcome === "pending" || tx.now < first.createdAt + wakeRetentionMs))
      return { wake: first, replayed: Boolean(idempotencyKey) };

    const wake = addWake(tx, {
      id,
      agent: findName(config.agents, request.agent) ?? request.agent,
      issueId: issue?.id ?? reference ?? null,
      wakeReason: "on_demand",
      note: request.note || null,
      byPerson: origin.byPerson,
    });
    return { wake, replayed: false };
  });
}
