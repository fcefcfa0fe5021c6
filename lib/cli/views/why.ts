import type { WhyView } from "../../model/operations.js";
import { fromNow } from "../../model/phrases.js";
import { wrap } from "../layout.js";
import { bold, dim, joined, suggest, type Text } from "../text.js";

/** Deeper steps are not indented further, so that their text still fits. */
const maxDepth = 6;

/** Shows the chain of waits, then the commands that would help, the root cause's first. */
export function describeWhy({ steps }: WhyView): Text {
  const chain = steps.map((step, index) => {
    const isCause = index === steps.length - 1;
    const lead = index > 0 && ["  ".repeat(Math.min(index - 1, maxDepth)), dim("└ ")];
    return wrap([isCause ? bold(step.message) : step.message, factsOf(step)], lead);
  });
  const commands = new Set(steps.toReversed().flatMap(({ command }) => command ?? []));
  const help = [...commands].map((command) => ["\n  ", suggest(command)]);
  return [joined(chain, "\n"), help.length > 0 && ["\n\n", "What would help:", help]];
}

function factsOf({ reason, placeInLine, nextCheckAt }: WhyView["steps"][number]): Text {
  if (placeInLine === null && nextCheckAt === null) return null;
  const place = placeInLine === 1 ? "next in line" : `number ${placeInLine} in line`;
  const facts = [
    reason,
    // The wait queue for an issue's blockers holds only that issue, so its place says nothing.
    placeInLine !== null && reason !== "issue_dependencies_blocked" && place,
    nextCheckAt && `next check ${fromNow(nextCheckAt)}`,
  ];
  return ["\n", dim(joined(facts, " · "))];
}
