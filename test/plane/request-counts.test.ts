/** How many requests each phase of a run makes of the table, and how many go one after another. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { agent, createWorld, type World } from "../support/world.js";

/** Holds each request until nothing else can be sent, and then answers all that are held together. */
function meter(world: World) {
  let counts = { requests: 0, inSeries: 0 };
  let round: Promise<void> | undefined;
  async function answerAll() {
    counts.inSeries++;
    await nextTurn();
    round = undefined;
  }
  for (const [name, call] of Object.entries(world.table)) {
    const metered = async (input: never) => {
      // The DynamoDB adapter sends nothing for an empty batch.
      if (name === "getMany" && (input as unknown[]).length === 0) return [];
      counts.requests++;
      round ??= answerAll();
      await round;
      return call(input);
    };
    Object.assign(world.table, { [name]: metered });
  }
  return async (phase: () => Promise<unknown>) => {
    counts = { requests: 0, inSeries: 0 };
    await phase();
    return [counts.requests, counts.inSeries];
  };
}

/** Delivers the one message that is due, and none that it causes. */
function deliverOne({ handlers, messages }: World) {
  const { queue, id: messageId, body } = messages.shift()!;
  const attributes = { ApproximateReceiveCount: "1" };
  return handlers[queue]({ Records: [{ messageId, receiptHandle: messageId, body, attributes }] });
}

test.each(["app", "iso"])(
  "a short run in project %s takes 33 requests, 23 of them in series",
  async (project) => {
    const world = await createWorld();
    const { client, runner, runnerApi } = world;
    // Each function reads the config once, and keeps it.
    await world.issue();
    await (await world.start()).finish();
    const count = meter(world);
    let offer = { runId: "", claimId: "" };
    const report = {
      ending: { outcome: "succeeded" },
      summary: "Done",
      worktreeMade: true,
      log: { offset: 0, text: "Log" },
    } as const;

    expect({
      create: await count(() =>
        client.createIssue({ title: "Work", description: "More", assignee: "coder", project }),
      ),
      wake: await count(() => deliverOne(world)),
      claim: await count(() => deliverOne(world)),
      sync: await count(async () => ([offer] = (await runner.sync()).offered as [typeof offer])),
      start: await count(() => runner.take(offer)),
      finish: await count(() =>
        runnerApi.finishRun(offer.runId, {
          ...report,
          claimId: offer.claimId,
          leaseId: runner.leaseId,
        }),
      ),
      syncAfter: await count(runner.sync),
    }).toEqual({
      create: [3, 3],
      wake: [2, 2],
      claim: [11, 5],
      sync: [4, 3],
      start: [3, 3],
      finish: [6, 4],
      syncAfter: [4, 3],
    });
  },
);

test.each([
  ["a folder", "app", 8, 17],
  ["a slot", "iso", 1, 17],
])(
  "each run that waits once for %s takes few more",
  async (_, project, maxConcurrentRuns, extra) => {
    const runs = 6;
    async function requestsOf(atOnce: number) {
      const world = await createWorld({ agents: { coder: agent({ maxConcurrentRuns }) } });
      const [requests = 0] = await meter(world)(async () => {
        for (let done = 0; done < runs; done += atOnce) {
          for (let index = 0; index < atOnce; index++) await world.issue({ project });
          for (let index = 0; index < atOnce; index++) await (await world.start()).finish();
        }
        // Each waiter's retry message comes back, and finds that its run has ended.
        world.skip("5s");
        await world.settle();
      });
      return requests;
    }
    const waiters = runs - 1;
    expect(((await requestsOf(runs)) - (await requestsOf(1))) / waiters).toBeLessThanOrEqual(extra);
  },
);
