import { build, type Edit } from "../build.js";
import type { ScenarioName } from "../scenarios/scenarios.js";
import type { Subject } from "../simulator.js";
import type { Violation } from "../world/stage.js";

/** The production code with one safeguard taken out. It exists only in a bundle, in memory. */
export interface Mutant {
  readonly without: string;
  readonly edits: readonly Edit[];
  /** With none, a seed has to catch it. */
  readonly scenario?: ScenarioName;
}

export function firstSeeds(count: number): number[] {
  return Array.from({ length: count }, (_, seed) => seed);
}

export const quickSeeds = firstSeeds(100);

/** Undefined if the mutant survives. */
export async function catchMutant(
  mutant: Mutant,
  seeds: readonly number[],
): Promise<(Violation & { subject: Subject }) | undefined> {
  const { simulate } = await build(mutant.edits);
  for (const subject of mutant.scenario ? [mutant.scenario] : seeds) {
    const { violation } = await simulate(subject);
    if (violation) return { ...violation, subject };
  }
  return undefined;
}
