import { lookUp } from "../../model/fields.js";

export type RequestErrorKind =
  "invalid" | "unauthenticated" | "forbidden" | "not_found" | "conflict" | "too_large";

/** Thrown when a request cannot be granted as it stands. Nothing was written. */
export class RequestError extends Error {
  override readonly name = "RequestError";

  /** `message` names the cause and the fix. */
  constructor(
    readonly kind: RequestErrorKind,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** Throws a 403 if `reason` is defined. */
export function forbid(reason: string | undefined): void {
  if (reason !== undefined) throw new RequestError("forbidden", "forbidden", reason);
}

/** Finds a name in any letter case, and returns it as the config spells it. */
export function findName(
  known: Readonly<Record<string, unknown>>,
  name: string,
): string | undefined {
  if (lookUp(known, name) !== undefined) return name;
  return Object.keys(known).find((each) => each.toLowerCase() === name.toLowerCase());
}

export function requireName(
  what: "agent" | "project" | "environment" | "account",
  known: Readonly<Record<string, unknown>>,
  name: string,
  kind: RequestErrorKind = "invalid",
): string {
  const found = findName(known, name);
  if (found !== undefined) return found;
  const names = Object.keys(known);
  const fix = names.length > 0 ? `Use one of: ${names.join(", ")}.` : "Add it to the config.";
  throw new RequestError(kind, `${what}_not_found`, `There is no ${what} "${name}". ${fix}`);
}
