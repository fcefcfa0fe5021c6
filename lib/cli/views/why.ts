import type { WhyView } from "../../model/operations.js";
import { wrap } from "../layout.js";
import { bold, dim, joined, type Text } from "../text.js";
import { fromNow, suggest } from "./words.js";

/** Each step under the one that waits for it, and then what would help, the cause's cure first. */
export function describeWhy({ steps }: WhyView): Text {
  const chain = steps.map((step, index) => {
    const isCause = index === steps.length - 1;
    const facts = [
      step.reason,
      step.placeInLine !== null && placeOf(step.placeInLine),
      step.nextCheckAt && `next check ${fromNow(step.nextCheckAt)}`,
    ];
    const lead = index === 0 ? "" : dim("└ ");
    const indent = " ".repeat(2 * Math.min(Math.max(index - 1, 0), maxDepth));
    return [
      wrap(isCause ? bold(step.message) : step.message, [indent, lead]),
      "\n",
      wrap(dim(joined(facts, " · ")), [indent, index > 0 && "  "]),
    ];
  });
  const commands = new Set(steps.toReversed().flatMap(({ command }) => command ?? []));
  const help = [...commands].map((command) => ["\n  ", suggest(command)]);
  return [joined(chain, "\n"), help.length > 0 && ["\n\n", "What would help:", help]];
}

/** Deeper steps stay at this indent, which leaves them room. */
const maxDepth = 6;

function placeOf(place: number): string {
  return place === 1 ? "next in line" : `number ${place} in line`;
}
