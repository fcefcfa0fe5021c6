/** A token is `<kind>_<id>_<secret>`. Only its hash is stored. */
import { createHash } from "node:crypto";

/** The token of a person or a runner, of a run, of a pod, and of a takeover's lease. */
const kinds = ["wl", "wlr", "wlp", "wlt"] as const;

export interface TokenRef {
  readonly kind: (typeof kinds)[number];
  readonly id: string;
}

/** `secret` is at least 32 hexadecimal digits. */
export function formatToken({ kind, id }: TokenRef, secret: string): string {
  return `${kind}_${id}_${secret}`;
}

export function parseToken(token: string): TokenRef | undefined {
  const [, prefix, id] = /^([a-z]+)_([0-9a-f-]{36})_[0-9a-f]{32,128}$/.exec(token) ?? [];
  const kind = kinds.find((each) => each === prefix);
  return kind && id ? { kind, id } : undefined;
}

export function hashToken(token: string): string {
  return createHash("sha256").update(token).digest("hex");
}
