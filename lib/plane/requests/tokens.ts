import { randomBytes, timingSafeEqual } from "node:crypto";
import { isUuid } from "../../model/fields.js";
import type { Role, TokenRequest, TokenView } from "../../model/operations.js";
import type { Author } from "../../model/stored/issue.js";
import {
  isPodLease,
  isTakeoverLease,
  type PodLease,
  type TakeoverLease,
} from "../../model/stored/resources.js";
import type { Run } from "../../model/stored/run.js";
import { formatToken, hashToken, parseToken } from "../../model/token.js";
import { authorOf, person, requireActingRun } from "../issues/authors.js";
import type { Plane } from "../ports/plane.js";
import { RequestError, requireName } from "../replies/request-error.js";
import { tokenView } from "../replies/views.js";
import type { Serves } from "../runners/leases.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import { Transaction } from "../store/transaction.js";

export interface Principal {
  readonly role: Role | "run" | "pod" | "takeover";
  readonly author: Author;
  readonly serves: Serves;
  /** The caller's run, if the token is a run's own. */
  readonly run?: Run;
  /** The caller's lease, if the token is a pod's. */
  readonly pod?: PodLease;
  /** The caller's lease, if the token is that of `wakelock attach`. */
  readonly takeover?: TakeoverLease;
}

export async function createToken(
  plane: Plane,
  request: TokenRequest,
): Promise<TokenView & { token: string }> {
  const { name, role } = request;
  if ((role === "runner") !== (request.environment !== undefined)) {
    const message =
      "A runner token needs the environment that it serves, and no other role takes one.";
    throw new RequestError("invalid", "invalid_request", message);
  }
  const id = plane.uuid();
  const token = formatToken({ kind: "wl", id }, randomBytes(32).toString("hex"));
  const record = await step(plane, async (tx) => {
    // Only a runner's token needs the config, so an admin's can be made to repair it.
    const environment = request.environment
      ? requireName("environment", (await loadCurrent(tx)).config.environments, request.environment)
      : null;
    const fresh = { id, name, role, environment, hash: hashToken(token), createdAt: tx.now };
    return (await tx.get(kinds.token, id)) ?? tx.put(kinds.token, fresh);
  });
  return { ...tokenView(record), token };
}

export function revokeToken(plane: Plane, id: string): Promise<TokenView> {
  let found: TokenView | undefined;
  return step(plane, async (tx) => {
    const token = isUuid(id) ? await tx.get(kinds.token, id.toLowerCase()) : undefined;
    if (token) {
      tx.delete(kinds.token, token.id);
      found = tokenView(token);
    }
    if (found) return found;
    const message = `There is no token "${id}". \`wakelock token list\` shows them.`;
    throw new RequestError("not_found", "token_not_found", message);
  });
}

export async function authenticate(plane: Plane, token: string): Promise<Principal> {
  const tx = new Transaction(plane);
  const ref = parseToken(token);
  const matches = (hash: string | undefined): boolean =>
    hash !== undefined && timingSafeEqual(Buffer.from(hash), Buffer.from(hashToken(token)));

  if (ref?.kind === "wl") {
    const record = await tx.peek(kinds.token, ref.id);
    if (record && matches(record.hash)) {
      return { role: record.role, author: person(record.name), serves: record.environment };
    }
  } else if (ref?.kind === "wlp") {
    const lease = await tx.peek(kinds.lease, ref.id);
    if (isPodLease(lease) && matches(lease.pod.tokenHash)) {
      return { role: "pod", author: person(lease.host), serves: lease.environment, pod: lease };
    }
  } else if (ref?.kind === "wlt") {
    const lease = await tx.peek(kinds.lease, ref.id);
    if (isTakeoverLease(lease) && matches(lease.takeover.tokenHash)) {
      const { host, environment } = lease;
      return { role: "takeover", author: person(host), serves: environment, takeover: lease };
    }
  } else if (ref && matches((await tx.peek(kinds.run, ref.id))?.start?.tokenHash)) {
    const run = await requireActingRun(tx, ref.id);
    return { role: "run", author: authorOf(run), serves: null, run };
  }
  const message =
    "This token is not valid here. It may be mistyped, revoked or another installation's.";
  throw new RequestError("unauthenticated", "invalid_token", message);
}
