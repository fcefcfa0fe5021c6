/** One seed: a burst of random work, under random faults or none, and then calm until it ends. */

import { secondMs } from "../../../lib/model/duration.js";
import { awaitRest, checkNothingIsLeft } from "../checks/progress.js";
import { checkWakesAnswered } from "../checks/wakes.js";
import { callFaults, type Fault, machineFaults } from "../world/faults.js";
import type { Machine } from "../world/machine.js";
import { mainBranch } from "../world/repository.js";
import type { World } from "../world/world.js";
import { Improvisers } from "./agents.js";
import { accounts, drawConfig, drawEnvironments, leaseSeconds } from "./config.js";
import { Operator } from "./operator.js";

const stormMs = 30 * secondMs;

/** The longest that a late request, message or commit can still be on its way. */
const aftermathMs = 30 * secondMs;

/** Pushes are few and come late, so their faults are in more seeds, and never stop. */
const isOfPush = (fault: Fault) => fault.startsWith("push");

export async function playSeed(world: World, hasFaults: boolean): Promise<void> {
  const { stage } = world;
  const { random, time } = stage;
  const environments = drawEnvironments(random);
  const hasStages = random.chance(0.4);
  const config = drawConfig(random, environments, time.now, hasStages);
  if (random.chance(0.5)) world.repository.checkouts.set(mainBranch, "/src/tree");
  const cast = new Improvisers(world);
  world.cast = cast;
  const operator = new Operator(world, await world.install(config), cast, config, hasStages);
  for (const environment of environments) {
    const volume = random.pick(["disk", "disk", `${environment}-disk`]);
    const count = random.chance(0.7 / environments.length ** 2) ? 2 : 1;
    await world.addMachine(environment, volume);
    // The second machine shares the first one's files only if those are on the common disk.
    if (count > 1) await world.addMachine(environment, volume === "disk" ? volume : `${volume}-2`);
  }

  const all = [...callFaults, ...machineFaults];
  const chanceOf = (fault: Fault) => (isOfPush(fault) ? 0.8 : 0.4);
  const faults = hasFaults ? all.filter((fault) => random.chance(chanceOf(fault))) : [];
  world.merges.onRecorded = (runId, machine) => {
    if (random.chance(0.7)) return;
    const kills = !cast.isWindingDown && faults.includes("runner killed") && random.chance(0.5);
    time.after(
      random.between(0, 300),
      () => void (kills ? trouble(machine, ["runner killed"]) : operator.cancelRun(runId)),
    );
  };
  stage.faults.allow(faults, random.pick([0.3, 1, 2]));
  if (faults.includes("clock skew")) skewClocks(world);
  for (const machine of world.machines) {
    machine.isOutdated = random.chance(0.1);
    time.after(random.pick([0, 0, 3 * secondMs]), () => machine.start());
    time.after(
      random.between(0, random.pick([5 * secondMs, stormMs])),
      () => void trouble(machine, faults),
    );
  }
  if (random.chance(0.3)) cast.throttle(random.pick(accounts));
  // Most seeds are small, which keeps them cheap and their traces short.
  const size = random.chance(0.1) ? 6 : 3;
  for (let count = random.between(2, size) + (hasStages ? 1 : 0); count > 0; count--)
    void operator.createIssue();
  // The work comes in bursts, since a race needs two things to happen at once.
  for (let bursts = random.between(size - 1, size); bursts > 0; bursts--) {
    const at = random.between(0, stormMs);
    for (let count = random.between(1, 4); count > 0; count--) {
      time.after(at + random.between(0, 150), () => void operator.makeMove());
    }
  }
  await time.sleep(stormMs + secondMs);

  stage.note("Faults stop, and the way is cleared");
  stage.faults.allow(faults.filter(isOfPush), 1);
  cast.isWindingDown = true;
  void keepClearing(world, operator);
  await time.sleep(hasFaults ? aftermathMs : 0);
  await awaitRest(world);
  const findings = [
    ...checkWakesAnswered(world, operator.notes),
    ...checkNothingIsLeft(world),
    ...world.merges.checkAtRest(),
  ];
  for (const [rule, message] of findings) stage.fail(rule, message);
}

/** A late request can restore a pause or a hold. */
async function keepClearing({ stage, machines }: World, operator: Operator): Promise<void> {
  for (;;) {
    for (const machine of machines) void machine.upgrade();
    await operator.clearTheWay();
    await stage.time.sleep(10 * secondMs);
  }
}

/** Together with the guard's delay, the skew stays within the last fifth of the lease. */
function skewClocks(world: World): void {
  const { random, faults, time } = world.stage;
  faults.record("clock skew", "every clock");
  world.skewMs = (leaseSeconds * secondMs) / 25;
  for (const { skew } of world.machines) {
    skew.rate = 0.98 + 0.04 * random.next();
    skew.offsetMs = random.between(-3_600, 3_600) * secondMs;
    time.after(random.between(0, stormMs), () => {
      skew.offsetMs += random.pick([-secondMs, 30 * secondMs]);
    });
  }
}

async function trouble(machine: Machine, faults: readonly Fault[]): Promise<void> {
  const { random, time } = machine.world.stage;
  const ms = random.between(1, 2 * leaseSeconds) * secondMs;
  const restartAfter = async (end: unknown) => {
    await end;
    await time.sleep(random.pick([10, ms]));
    machine.start();
  };
  const troubles: Partial<Record<Fault, () => Promise<void>>> = {
    "runner killed": () => restartAfter(machine.kill()),
    "runner paused": () => machine.pause(ms),
    "runner cut off": () => machine.cutOff(ms),
    "machine asleep": () => machine.sleep(ms),
    "proxy answers": () => machine.intercept(ms),
    // The delay exceeds a third of a lease, after which a runner sends its next sync.
    "slow link": () =>
      machine.slowDown(stormMs + ms, random.pick([0.36, 0.7]) * leaseSeconds * secondMs),
    "disk full": () => machine.fillDisk(ms),
  };
  const possible = faults.flatMap((fault) => troubles[fault] ?? []);
  if (random.chance(0.15)) await restartAfter(machine.leave(random.pick(["drain", "stop"])));
  else await random.pick(possible)?.();
}
