/** Scenarios for conflicts, and for a waiting run's retry message. */
import assert from "node:assert";
import { hourMs, minuteMs, secondMs } from "../../../lib/model/duration.js";
import { hiding, putting, type Scenarios, setScene } from "./scene.js";

export const stepScenarios = {
  async "a step whose tries are spent sends itself a new message"(world) {
    const { faults, work } = await setScene(world);
    faults.plan(putting("claimed"), { fault: "conflict" }, 4);
    await (await work(1)).reaches("claimed", 4 * secondMs);
  },

  async "concurrent claims and finishes in different folders seldom conflict"(world) {
    const { work, rest } = await setScene(world);
    await Promise.all(Array.from({ length: 60 }, () => work(1, { project: "tree" })));
    await rest();
    assert(world.table.conflicts <= 12, `${world.table.conflicts} commits conflicted.`);
  },

  async "a retry message that is a minute late keeps its run, and a lost one is replaced"(world) {
    const { faults, time, until, waiting } = await setScene(world, {}, { runners: 0 });
    faults.plan(hiding, { fault: "message late", ms: minuteMs }, 2);
    faults.plan(hiding, { fault: "message lost" });
    const { run } = await waiting(1);
    const { carrier: first } = run().deferral!;
    await time.sleep(3 * minuteMs);
    assert.equal(run().deferral?.carrier, first, "A late retry message was replaced.");
    await until("another message carries the run", 2 * minuteMs, () => {
      return ![null, first].includes(run().deferral!.carrier);
    });
  },

  async "three hours' wait makes no dead letter"(world) {
    const { time, waiting, addRunner } = await setScene(world, {}, { runners: 0 });
    const waiter = await waiting(1);
    await time.sleep(3 * hourMs);
    assert.deepEqual(world.queue.dead, []);
    await addRunner();
    await waiter.reaches("succeeded");
  },
} satisfies Scenarios;
