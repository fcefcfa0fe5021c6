import { createHash } from "node:crypto";

/** A UUID that follows from its parts, so that doing a thing twice makes one record. */
export function derivedId(...parts: string[]): string {
  const hex = createHash("sha256").update(JSON.stringify(parts)).digest("hex");
  const [a, b, c, d, e] = [
    [0, 8],
    [8, 12],
    [13, 16],
    [17, 20],
    [20, 32],
  ].map((at) => hex.slice(...at));
  return `${a}-${b}-4${c}-8${d}-${e}`;
}
