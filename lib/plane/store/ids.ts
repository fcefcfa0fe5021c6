import { createHash } from "node:crypto";

/** Returns a UUID that is a hash of `parts`, so that doing a thing twice makes one record. */
export function derivedId(...parts: string[]): string {
  const hex = createHash("sha256").update(JSON.stringify(parts)).digest("hex");
  // The two fixed digits are a UUID's version and variant.
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
}
