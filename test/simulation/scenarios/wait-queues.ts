/** Hand-offs. Where no fault is planned, a run that is left to a timer fails the scenario. */
import assert from "node:assert";
import { hourMs, minuteMs, secondMs } from "../../../lib/model/duration.js";
import { succeedsAfter } from "../world/cast.js";
import type { World } from "../world/world.js";
import { claimMessageFor, putting, type Scenarios, setScene } from "./scene.js";

/** Queues all the waiters for the folder before its holder ends, and checks their order. */
async function drainWaitQueue(world: World, waiters: number): Promise<void> {
  const { client, ledger, time, underWay, work, until } = await setScene(world);
  const holder = await underWay(3_600);
  for (let count = 0; count < waiters; count += 10) {
    await Promise.all(Array.from({ length: 10 }, () => work(1)));
  }
  await until("all are in the wait queue", minuteMs, () => ledger.all("line").length === waiters);
  await client.cancelRun(holder.run().id);
  while (ledger.live.size + ledger.waiting.size > 0) await time.sleep(secondMs);
  const starts = [...world.processes.given.keys()].map((id) => ledger.get("run", id)!.requestedAt);
  assert.equal(starts.length, waiters + 1);
  assert.deepEqual(starts, starts.toSorted(), "The wait queue was not served in order.");
}

export const waitQueueScenarios = {
  async "a run that joins a wait queue while its holder is ending is handed the folder"(world) {
    const { faults, until, underWay, work } = await setScene(world);
    faults.plan(putting("succeeded"), { ms: 2 * secondMs });
    await underWay(1);
    await until("the holder's last commit is sent", 5 * secondMs, () => faults.isPlanSpent);
    await (await work(1)).reaches("succeeded");
  },

  async "a run whose folder comes free while it joins the wait queue takes it"(world) {
    const { faults, underWay, work } = await setScene(world);
    faults.plan(putting("deferred"), { ms: 2 * secondMs });
    await underWay(1);
    await (await work(1)).reaches("succeeded");
  },

  async "each run that leaves a wait queue notifies the next"(world) {
    const { client, waiting, rest } = await setScene(world);
    await client.pause();
    for (let count = 0; count < 3; count++) await waiting(1, { project: "tree" });
    await client.resume();
    await rest();
  },

  async "a hand-off disturbs only the front of a long wait queue"(world) {
    const { client, faults, underWay, waiting } = await setScene(world);
    const holder = await underWay(3_600);
    const waiters = [];
    for (let count = 0; count < 6; count++) waiters.push(await waiting(3_600));
    faults.plan(claimMessageFor(waiters[5]!.run().id), {});
    await client.cancelRun(holder.run().id);
    await waiters[0]!.reaches("running");
    assert(!faults.isPlanSpent, "The last waiter was notified.");
    faults.forgetPlans();
  },

  async "a raised priority moves a run up its wait queue, and lets it go if it can"(world) {
    const { client, underWay, waiting } = await setScene(world);
    const executionWorkspaceSettings = { sharedWorkspaceConcurrency: "exclusive" } as const;
    await underWay(60, { project: "open" });
    await waiting(1, { project: "open", executionWorkspaceSettings });
    const last = await waiting(1, { project: "open" });
    await client.updateIssue(last.id, { priority: "high" });
    await last.reaches("succeeded");
  },

  async "a lost hand-off costs a minute or two, however long the run has waited"(world) {
    const { client, faults, time, waiting, until } = await setScene(world);
    await client.pause();
    const waiter = await waiting(1);
    await until("the retry message is far off", 15 * minuteMs, () => {
      return waiter.run().deferral!.nextCheckAt > time.now + 4 * minuteMs;
    });
    faults.plan(claimMessageFor(waiter.run().id), { fault: "message lost" });
    await client.resume();
    await waiter.reaches("succeeded", 2 * minuteMs);
  },

  async "a run that needs a busy folder and a busy agent does not lose each in turn"(world) {
    const { time, underWay, waiting } = await setScene(world);
    const streams = [{ assignee: "solo", project: "tree" }, { assignee: "bo" }];
    for (const stream of streams) {
      await underWay(120, stream);
      await time.sleep(30 * secondMs);
    }
    const victim = await waiting(1, { assignee: "solo", priority: "critical" });
    for (const stream of streams) {
      for (let count = 0; count < 10; count++) await waiting(120, stream);
    }
    await victim.reaches("succeeded", 15 * minuteMs);
    assert(time.now - victim.run().createdAt > 10 * minuteMs, "It was never starved.");
  },

  async "a run that has no account available takes whichever reopens first"(world) {
    const { client, time, work, until, waiting } = await setScene(world, {
      accounts: { first: {}, second: {} },
      agents: { ada: { adapter: "claude", account: ["first", "second"] } },
    });
    const ending = { outcome: "quota", resetAt: time.now + hourMs, message: "Limit." } as const;
    world.cast.agent = () => ({ forMs: secondMs, result: () => ({ ending }) });
    const refused = await work(1);
    await until("both accounts have refused it", minuteMs, () => {
      return refused.statuses().filter((status) => status === "parked").length === 2;
    });
    await client.updateIssue(refused.id, { status: "cancelled" });
    world.cast.agent = () => succeedsAfter(secondMs);
    const waiter = await waiting(1);
    await until("the retry message is far off", 15 * minuteMs, () => {
      return waiter.run().deferral!.nextCheckAt > time.now + minuteMs;
    });
    await client.reopenAccount("second");
    await waiter.reaches("succeeded");
    await client.reopenAccount("first");
  },

  "a wait queue of 10 is served in order": (world) => drainWaitQueue(world, 10),
  "a wait queue of 1000 is served in order": (world) => drainWaitQueue(world, 1_000),
} satisfies Scenarios;
