/** Keeps a result small enough for a model's context. */
import { byteLength } from "../../model/fields.js";
import { count } from "../../model/phrases.js";

/** About 10,000 tokens. Claude Code takes up to 25,000 from one call. */
export const maxResultBytes = 32 * 1024;

export function fitsResult(value: unknown): boolean {
  return byteLength(JSON.stringify(value)) <= maxResultBytes;
}

/**
 * The value as JSON. If it is too long, its lists are cut and a note says so. Texts stay whole,
 * since the API limits each.
 */
export function boundedJson(value: unknown): string[] {
  let maxItems = Infinity;
  for (;;) {
    let longest = 0;
    const json = JSON.stringify(value, (_, field) => {
      if (!Array.isArray(field)) return field;
      longest = Math.max(longest, field.length);
      return field.slice(0, maxItems);
    });
    const shown = Math.min(longest, maxItems);
    if (byteLength(json) > maxResultBytes && shown > 1) maxItems = Math.ceil(shown / 2);
    else if (shown === longest) return [json];
    else return [json, `This is cut: each list stops after ${count(shown, "item")}.`];
  }
}
