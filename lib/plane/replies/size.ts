/** Keeps lists of long texts well under the 6 MB that a Lambda may reply with. */
import { byteLength } from "../../model/fields.js";

const replyBytes = 1024 * 1024;

export function firstThatFit<T>(items: readonly T[], maxBytes = replyBytes): T[] {
  let bytes = 0;
  const firstOmitted = items.findIndex((item) => {
    bytes += byteLength(JSON.stringify(item));
    return bytes > maxBytes;
  });
  return items.slice(0, firstOmitted < 0 ? undefined : firstOmitted);
}

export function lastThatFit<T>(items: readonly T[]): T[] {
  return firstThatFit(items.toReversed()).reverse();
}
