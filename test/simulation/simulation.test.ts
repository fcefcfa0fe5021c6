import { describe, expect, it, vi } from "vitest";
import { build } from "./build.js";
import { mergeSafeguards } from "./mutants/merging.js";
import { catchMutant, quickSeeds } from "./mutants/mutant.js";
import { protocolRules } from "./mutants/protocol.js";
import { finerSafeguards, safeguards } from "./mutants/safeguards.js";
import { Coverage } from "./report/coverage.js";

// These tests only compute, so on a loaded machine they are slow and not stuck.
vi.setConfig({ testTimeout: 600_000 });

const { simulate, scenarioNames } = await build();
/** This scenario is slow, and has a test file of its own. */
const longWaitQueue = "a wait queue of 1000 is served in order";
const conflictsInTurn = "four changes of one file are merged with three more runs";

describe("the quick seeds", () => {
  it("keep every promise, and reach every state, wait and fault", async () => {
    const coverage = new Coverage();
    for (const seed of quickSeeds) {
      const { violation, reached } = await simulate(seed);
      expect(violation, `npm run simulate -- --seed ${seed}`).toBeUndefined();
      coverage.add(reached);
    }
    // Few seeds have two conflicts at once.
    coverage.add((await simulate(conflictsInTurn)).reached);
    expect(coverage.missed).toEqual([]);
  });

  it("replay exactly", async () => {
    const [first, other, again] = [
      await simulate(1, true),
      await simulate(2, true),
      await simulate(1, true),
    ];
    expect(again).toEqual(first);
    expect(other.trace).not.toEqual(first.trace);
  });

  it.each([...safeguards, ...mergeSafeguards])(
    "find $breaks broken without $without",
    async (mutant) => {
      expect(await catchMutant(mutant, quickSeeds)).toMatchObject({ rule: mutant.breaks });
    },
  );
});

describe("under the virtual clock", () => {
  it.each(scenarioNames.filter((name) => name !== longWaitQueue))("%s", async (name) => {
    expect((await simulate(name)).violation).toBeUndefined();
  });
});

it.each([...finerSafeguards, ...protocolRules])(
  "the mutant without $without, which only `--mutants` plays, still builds",
  async ({ edits }) => {
    await expect(build(edits)).resolves.toHaveProperty("simulate");
  },
);

it("refuses a mutant whose piece of source is gone", async () => {
  const edit = ["lib/plane/admission/admit.ts", "no such code", ""] as const;
  await expect(build([edit])).rejects.toThrow("Update the mutant");
});
