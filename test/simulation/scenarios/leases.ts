/** Syncs, fences and revocations. */
import assert from "node:assert";
import { minuteMs, secondMs } from "../../../lib/model/duration.js";
import { requesting, type Scenarios, setScene, writing } from "./scene.js";

const leaseMs = 2 * minuteMs;

export const leaseScenarios = {
  async "a result that only a proxy acknowledged is sent again after the next sync"(world) {
    const { faults, work } = await setScene(world);
    faults.plan(requesting("/finish"), { fault: "foreign reply", body: '{"accepted":true}' });
    await (await work(1)).reaches("succeeded", 20 * secondMs);
  },

  async "the reply to a sync that was overtaken starts nothing"(world) {
    const { faults, ledger, time, work } = await setScene(world);
    const listsTheOffer = () => ledger.liveWhere(({ status }) => status === "claimed").length > 0;
    faults.plan((call) => requesting("/sync")(call) && listsTheOffer(), {
      fault: "reply late",
      ms: 25 * secondMs,
    });
    await (await work(1)).reaches("succeeded", 20 * secondMs);
    await time.sleep(20 * secondMs);
    const starts = world.network.sent.filter((path) => path.endsWith("/start"));
    assert.equal(starts.length, 1, "The runner acted on an overtaken reply.");
  },

  async "a runner whose every reply is late still starts and stops runs"(world) {
    const { client, machine, time, work } = await setScene(world);
    void machine.slowDown(10 * minuteMs, 11 * secondMs);
    await time.sleep(15 * secondMs);
    const issue = await work(3_600);
    await issue.reaches("running", minuteMs);
    await client.cancelRun(issue.run().id);
    await issue.reaches("cancelled", minuteMs);
  },

  async "a result outlasts a proxy's error pages"(world) {
    const { machine, underWay, rest } = await setScene(world);
    const issue = await underWay(1);
    await machine.intercept(30 * secondMs);
    await rest();
    assert.deepEqual(issue.statuses(), ["succeeded"]);
  },

  async "a full disk pauses the runner, and costs no issue an attempt"(world) {
    const { machine, underWay, work, rest } = await setScene(world);
    const caught = await underWay(1);
    const filled = machine.fillDisk(3 * minuteMs);
    const later = await work(1);
    await filled;
    const starts = world.network.sent.filter((path) => path.endsWith("/start"));
    assert.equal(starts.length, 1, "The runner took work while its disk was full.");
    await rest();
    assert.deepEqual([caught.statuses(), later.statuses()], [["lost", "succeeded"], ["succeeded"]]);
    assert.equal(caught.runs()[1]!.attempt, 0);
  },

  async "a run that an old sync does not mention is not lost"(world) {
    const { faults, until, work, rest } = await setScene(world);
    faults.plan(requesting("/sync"), { fault: "request late", ms: 20 * secondMs });
    await until("the sync is sent", 10 * secondMs, () => faults.isPlanSpent);
    const issue = await work(30);
    await issue.reaches("running", 20 * secondMs);
    await rest();
    assert.deepEqual(issue.statuses(), ["succeeded"]);
  },

  async "a lease that is renewed just before its revocation lands keeps its runs"(world) {
    const { faults, until, addRunner, underWay, rest } = await setScene(world, {}, { runners: 0 });
    // With no reply yet the runner has no deadline, so it comes back with the same lease.
    faults.plan(requesting("/sync"), { fault: "reply lost" });
    let revocations = 0;
    const isRevocation = writing('"revoked":true');
    faults.plan((call) => isRevocation(call) && ++revocations > 0, { ms: 25 * secondMs }, Infinity);
    const machine = await addRunner();
    machine.isCutOff = true;
    await until("a revocation is sent", 2 * leaseMs, () => revocations > 0);
    machine.isCutOff = false;
    await world.stage.time.sleep(10 * secondMs);
    const issue = await underWay(40);
    await rest();
    assert.equal(world.ledger.all("lease").length, 1);
    assert.deepEqual(issue.statuses(), ["succeeded"]);
  },

  async "a lapsed lease takes only its own runs with it"(world) {
    const { machine, addRunner, underWay, rest } = await setScene(world);
    const doomed = await underWay(200, { project: "tree" });
    machine.kill();
    await addRunner();
    const spared = await underWay(200, { project: "tree" });
    await rest();
    assert.deepEqual(doomed.statuses(), ["lost", "succeeded"]);
    assert.deepEqual(spared.statuses(), ["succeeded"]);
  },

  async "a report that comes after the revocation changes only the run's cost"(world) {
    const { machine, time, underWay, rest } = await setScene(world);
    const usage = { costUsd: 4.5, tokens: 9 };
    world.cast.agent = () => ({
      forMs: secondMs,
      result: () => ({ ending: { outcome: "succeeded" }, usage }),
    });
    const issue = await underWay(1);
    await machine.cutOff(1.5 * leaseMs);
    await rest();
    assert.deepEqual(issue.statuses(), ["lost", "succeeded"]);
    assert.deepEqual(issue.run().usage, usage);
    const sentBefore = world.network.sent.length;
    await time.sleep(minuteMs);
    assert(!world.network.sent.slice(sentBefore).some((path) => path.endsWith("/finish")));
  },

  async "the fence counts from when a sync was sent, not from its reply"(world) {
    const { faults, time, until, underWay } = await setScene(world);
    await underWay(3_600);
    faults.plan(requesting("/sync"), { fault: "reply late", ms: 20 * secondMs });
    faults.plan(requesting("/sync"), { fault: "request lost" }, Infinity);
    await until("the sync is sent", 10 * secondMs, () => faults.isPlanSpent);
    await time.sleep(0.8 * leaseMs + secondMs);
    assert(!world.processes.find(() => true), "A process outlived the fence.");
  },

  async "a fenced run is lost and retried, not failed"(world) {
    const { machine, underWay, rest } = await setScene(world);
    const issue = await underWay(110);
    await machine.cutOff(0.85 * leaseMs);
    await rest();
    assert.deepEqual(issue.statuses(), ["lost", "succeeded"]);
    assert.equal(issue.run().error?.reason, "fenced");
  },

  async "a short sleep does not put off the fence"(world) {
    const { machine, time, underWay } = await setScene(world);
    await underWay(3_600);
    // With the runner paused, only the guard can kill its runs.
    void machine.pause(leaseMs);
    await machine.sleep(0.5 * leaseMs);
    await time.sleep(0.3 * leaseMs + secondMs);
    assert(!world.processes.find(() => true), "A process outlived the fence.");
  },

  async "a machine that wakes after its lease has lapsed runs nothing on"(world) {
    const { machine, addRunner, underWay, rest } = await setScene(world);
    const issue = await underWay(120);
    await addRunner();
    await machine.sleep(1.5 * leaseMs);
    await rest();
    assert.deepEqual(issue.statuses(), ["lost", "succeeded"]);
    assert.equal(issue.runs()[1]!.attempt, 0, "Sleep used an attempt.");
  },
} satisfies Scenarios;
