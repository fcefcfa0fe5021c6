/** A token is `wl_<id>_<secret>`, or `wlr_<run id>_<secret>` for a run. Only its hash is stored. */
import { createHash } from "node:crypto";

export interface TokenRef {
  readonly kind: "wl" | "wlr";
  readonly id: string;
}

/** `secret` is at least 32 hexadecimal digits. */
export function formatToken({ kind, id }: TokenRef, secret: string): string {
  return `${kind}_${id}_${secret}`;
}

export function parseToken(token: string): TokenRef | undefined {
  const [, kind, id] = /^(wlr?)_([0-9a-f-]{36})_[0-9a-f]{32,128}$/.exec(token) ?? [];
  return id === undefined ? undefined : { kind: kind === "wlr" ? "wlr" : "wl", id };
}

export function hashToken(token: string): string {
  return createHash("sha256").update(token).digest("hex");
}
