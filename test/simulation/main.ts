/** `npm run simulate`. */

import { setImmediate } from "node:timers/promises";
import { Command, InvalidArgumentError } from "commander";
import { build, type Simulator } from "./build.js";
import { mergeSafeguards } from "./mutants/merging.js";
import { catchMutant, firstSeeds } from "./mutants/mutant.js";
import { protocolRules } from "./mutants/protocol.js";
import { finerSafeguards, safeguards } from "./mutants/safeguards.js";
import { Coverage } from "./report/coverage.js";
import type { Subject } from "./simulator.js";

interface Options {
  readonly from: number;
  readonly seed?: number;
  readonly scenario?: string;
  readonly mutants?: boolean;
}

const progressEvery = 500;
const seedsForMutant = 2_000;

function wholeNumber(text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number.");
}

async function playSeeds({ simulate }: Simulator, from: number, count: number): Promise<boolean> {
  const coverage = new Coverage();
  const failed: number[] = [];
  for (let seed = from; seed < from + count; seed++) {
    const { violation, reached } = await simulate(seed);
    coverage.add(reached);
    if (violation) {
      failed.push(seed);
      console.log(`Seed ${seed} breaks ${violation.rule}: ${violation.message}`);
    }
    if ((seed - from + 1) % progressEvery === 0) console.error(`${seed - from + 1} of ${count}`);
    // A seed never yields to the event loop.
    await setImmediate();
  }
  console.log(`${coverage}\n\n${count - failed.length} of ${count} seeds passed.`);
  if (failed.length > 0) console.log(`For a trace: npm run simulate -- --seed ${failed[0]}`);
  return failed.length === 0;
}

async function trace({ simulate }: Simulator, subject: Subject): Promise<boolean> {
  const { violation, trace, requestsPerRun } = await simulate(subject, true);
  const verdict = violation
    ? `This breaks ${violation.rule}: ${violation.message}`
    : `Passed, with ${Math.round(requestsPerRun)} requests for each run.`;
  console.log([...trace, "", verdict].join("\n"));
  return !violation;
}

async function catchMutants({ simulate }: Simulator): Promise<boolean> {
  let allCaught = true;
  for (const mutant of [...safeguards, ...mergeSafeguards, ...finerSafeguards, ...protocolRules]) {
    if (mutant.scenario && (await simulate(mutant.scenario)).violation) {
      throw new Error(`"${mutant.scenario}" fails on the real code, so it can show nothing.`);
    }
    const caught = await catchMutant(mutant, firstSeeds(seedsForMutant));
    const by = typeof caught?.subject === "number" ? `seed ${caught.subject}` : "its scenario";
    const verdict = caught ? `caught by ${by}. ${caught.rule}: ${caught.message}` : "NOT CAUGHT";
    console.log(`Without ${mutant.without}: ${verdict.split("\n")[0]}`);
    allCaught &&= caught !== undefined;
  }
  return allCaught;
}

async function run(count: number, { from, seed, scenario, mutants }: Options): Promise<boolean> {
  const simulator = await build();
  if (mutants) return catchMutants(simulator);
  if (seed !== undefined) return trace(simulator, seed);
  if (scenario === undefined) return playSeeds(simulator, from, count);

  const { scenarioNames } = simulator;
  const [name, ...others] = scenarioNames.filter((each) => each.includes(scenario));
  if (name && others.length === 0) return trace(simulator, name);
  console.error(`Give words from exactly one of these:\n${scenarioNames.join("\n")}`);
  return false;
}

await new Command("npm run simulate --")
  .description("Run the control plane and its runners under a virtual clock and random faults")
  .argument("[count]", "how many seeds to play", wholeNumber, 1_000)
  .option("--from <seed>", "the first of them", wholeNumber, 0)
  .option("--seed <seed>", "play one seed, and print its trace", wholeNumber)
  .option("--scenario <words>", "play the scenario with these words in its name, with its trace")
  .option("--mutants", "remove each safeguard in turn, and check that something notices")
  .action(async (count: number, options: Options) => {
    process.exitCode = (await run(count, options)) ? 0 : 1;
  })
  .parseAsync();
