/** The entry of the bundle that `build` makes: all that runs under the virtual clock. */
import assert from "node:assert";
import { secondMs } from "../../lib/model/duration.js";
import { messageOf } from "../../lib/model/fields.js";
import { type ScenarioName, scenarios } from "./scenarios/scenarios.js";
import { playSeed } from "./workload/seed.js";
import { Stage, type Violation } from "./world/stage.js";
import { World } from "./world/world.js";

export type Subject = number | ScenarioName;

export interface Outcome {
  readonly violation: Violation | undefined;
  /** How often each state, reason and fault came up. */
  readonly reached: ReadonlyMap<string, number>;
  readonly requestsPerRun: number;
  /** The trace is empty unless it was asked for. */
  readonly trace: readonly string[];
}

/** One seed in this many has no faults. In those, nothing may wait for a timer. */
const calmEvery = 4;
/** One seed in this many crosses into a new month, which resets budgets. */
const monthEndEvery = 5;

const midMonth = Date.UTC(2026, 0, 15);
const lateInMonth = Date.UTC(2026, 1) - 25 * secondMs;

export const scenarioNames = Object.keys(scenarios) as ScenarioName[];

/** Plays a seed, or the scenario of that name. */
export async function simulate(subject: Subject, isTraced = false): Promise<Outcome> {
  const isSeed = typeof subject === "number";
  const startedAt = isSeed && subject % monthEndEvery === 0 ? lateInMonth : midMonth;
  const stage = new Stage(isSeed ? subject : 0, startedAt, isTraced);
  const sweepEveryMs = isSeed ? stage.random.pick([10, 20, 20, 60]) * secondMs : undefined;
  const world = new World(stage, sweepEveryMs);
  play(world, subject).then(
    () => stage.time.stop(),
    (error) => stage.fail("scenario", messageOf(error)),
  );
  await stage.time.run();

  const { violation, reached, requests } = stage;
  const rename = renamer(world);
  const trace = stage.trace.map(
    ([ms, text]) => `${(ms / secondMs).toFixed(3).padStart(9)}  ${rename(text)}`,
  );
  world.network.close();
  return {
    violation: violation && { ...violation, message: rename(violation.message) },
    reached,
    requestsPerRun: requests / world.ledger.all("run").length,
    trace,
  };
}

async function play(world: World, subject: Subject): Promise<void> {
  if (typeof subject === "number") return playSeed(world, subject % calmEvery !== 0);
  await scenarios[subject](world);
  assert(world.stage.faults.isPlanSpent, "A fault that the scenario planned was never injected.");
}

/** Puts `run 3` or `APP-1` in place of a UUID. */
function renamer({ ledger }: World): (text: string) => string {
  const names = new Map<string, string>();
  for (const kind of ["run", "wake", "lease"] as const) {
    for (const [index, { id }] of ledger.all(kind).entries()) names.set(id, `${kind} ${index + 1}`);
  }
  for (const { id, identifier } of ledger.all("issue")) names.set(id, identifier);
  const uuid = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;
  return (text) => text.replace(uuid, (id) => names.get(id) ?? id.slice(0, 8));
}
