/** A batch that would outlast its function hands back what is left. */
import { expect, test } from "vitest";
import { handlerTimeoutSeconds } from "../../lib/aws/definitions.js";
import { createWorld, type World } from "../support/world.js";

/** Delivers all of a queue's messages at once, as Lambda would, and deletes those that are done. */
async function invoke(world: World, name: "wake" | "recovery", leftMs: number) {
  const batch = world.messages.filter(({ queue, at }) => queue === name && at <= world.now());
  const Records = batch.map(({ id, body, count }) => ({
    ...{ messageId: id, receiptHandle: id, body },
    attributes: { ApproximateReceiveCount: `${count + 1}` },
  }));
  const endsAt = world.now() + leftMs;
  const getRemainingTimeInMillis = () => endsAt - world.now();
  const reply = await world.handlers[name]({ Records }, { getRemainingTimeInMillis });
  const kept = reply.batchItemFailures.map(({ itemIdentifier }) => itemIdentifier);
  for (const message of batch.filter(({ id }) => !kept.includes(id)))
    world.messages.splice(world.messages.indexOf(message), 1);
  return { size: batch.length, kept, leftMs: getRemainingTimeInMillis() };
}

test("ten alerts to a webhook that hangs end in time, and each is still posted", async () => {
  const world = await createWorld({ settings: { webhookUrl: "http://127.0.0.1/hook" } });
  for (let count = 0; count < 10; count++) {
    await world.issue();
    const { id, leaseId, claimId } = await world.start();
    const ending = { outcome: "failed", code: "process_failed", message: "Broken" } as const;
    await world.runnerApi.finishRun(id, { leaseId, claimId, ending });
    for (const message of world.messages) message.at = Number.POSITIVE_INFINITY;
  }
  for (const message of world.messages) message.at = 0;
  const post = world.post;
  world.post = async () => {
    world.skip("5s");
    throw new Error("Timed out");
  };

  const { size, kept, leftMs } = await invoke(world, "recovery", handlerTimeoutSeconds * 1000);
  expect([size, kept]).toEqual([10, []]);
  expect(leftMs).toBeGreaterThan(0);

  world.post = post;
  await world.settle();
  expect(world.posts.length).toBeGreaterThanOrEqual(5);
  await world.advance("10m");
  expect(world.posts).toHaveLength(10);
});

test("a producer's wake that is handed back stays the same message, and is no fault", async () => {
  const world = await createWorld();
  await world.plane.queue.send("wake", [{ body: '{"agent": "coder"}', delayMs: 0 }]);
  const [{ id }] = world.messages;
  expect((await invoke(world, "wake", 1_000)).kept).toEqual([id]);
  expect([await world.runs(), world.metrics]).toEqual([[], []]);
  await world.start();
});
