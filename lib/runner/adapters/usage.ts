import type { Usage } from "../../model/run.js";

export function combineUsage(
  a: Usage,
  b: Usage,
  operation: (a: number, b: number) => number,
): Usage {
  // Rounded, since a difference of two sums of dollars is rarely exact.
  const costUsd = Number(operation(a.costUsd, b.costUsd).toFixed(9));
  return { costUsd, tokens: operation(a.tokens, b.tokens) };
}

export function addUsage(a: Usage, b: Usage): Usage {
  return combineUsage(a, b, (x, y) => x + y);
}
