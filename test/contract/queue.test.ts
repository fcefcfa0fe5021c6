import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { maxReceiveCount, type PollableQueue, queueLimits } from "../../lib/plane/ports/queue.js";
import { LimitError } from "../../lib/plane/ports/table.js";
import { until } from "../support/until.js";
import { consume, messages, receive, stores } from "./stores.js";

// Each test leaves the queues with nothing visible, so a stray message fails the next.
describe.each(stores)("the queues on $name", ({ open }) => {
  let store;
  let queue: PollableQueue;
  beforeAll(async () => {
    store = await open();
    queue = store.queue;
  });
  afterAll(() => store.close());

  test("any number of messages arrive on their own queue, in batches of at most ten", async () => {
    const bodies = Array.from({ length: 25 }, (_, index) => `"é ${index}"`).sort();
    await queue.send("claim", messages("other"));
    await queue.send("wake", []);
    await queue.send("wake", messages(...bodies));
    const first = await receive(queue, "wake");
    expect(first.length).toBeLessThanOrEqual(queueLimits.batchSize);
    await queue.delete(
      "wake",
      first.map((record) => record.receiptHandle),
    );
    const rest = await consume(queue, "wake", 25 - first.length);
    expect([...first.map((record) => record.body), ...rest].sort()).toEqual(bodies);
    expect(await consume(queue, "claim")).toEqual(["other"]);
  });

  test("a delayed message does not come early", async () => {
    const sentAt = Date.now();
    await queue.send("wake", [{ body: "late", delayMs: 600 }]);
    expect(await consume(queue, "wake")).toEqual(["late"]);
    expect(Date.now() - sentAt).toBeGreaterThanOrEqual(600);
  });

  test("delays and hiding times beyond SQS's limits are clamped", async () => {
    const days = 3 * 24 * 3_600_000;
    await queue.send("wake", [
      { body: "far", delayMs: days },
      { body: "overdue", delayMs: -5_000 },
    ]);
    const records = await receive(queue, "wake");
    expect(records.map((record) => record.body)).toEqual(["overdue"]);
    await queue.hide("wake", records[0]!.receiptHandle, days);
  });

  test("a received message is given to nobody else", async () => {
    await queue.send("wake", messages("first"));
    const [held] = await receive(queue, "wake");
    await queue.send("wake", messages("second"));
    expect(await consume(queue, "wake")).toEqual(["second"]);
    await queue.delete("wake", [held!.receiptHandle]);
  });

  test("a hidden message comes back after its time, with its id and a higher count", async () => {
    await queue.send("claim", messages("waiting"));
    const [first] = await receive(queue, "claim");
    const hiddenAt = Date.now();
    await queue.hide("claim", first!.receiptHandle, 600);
    const [second] = await receive(queue, "claim");
    expect(Date.now() - hiddenAt).toBeGreaterThanOrEqual(600);
    expect([first, second]).toMatchObject([
      { attributes: { ApproximateReceiveCount: "1" } },
      { attributes: { ApproximateReceiveCount: "2" }, messageId: first!.messageId },
    ]);
    await queue.delete("claim", [second!.receiptHandle]);
  });

  test("a deleted message stays deleted, whatever is done with its receipt", async () => {
    await queue.send("claim", messages("done"));
    const [record] = await receive(queue, "claim");
    await queue.delete("claim", [record!.receiptHandle]);
    await queue.send("claim", messages("next"));
    await queue.delete("claim", [record!.receiptHandle]);
    await queue.hide("claim", record!.receiptHandle, 0);
    expect(await consume(queue, "claim")).toEqual(["next"]);
  });

  test("a message becomes a dead letter after its last receive, and can be redriven", async () => {
    await queue.send("recovery", messages("poison"));
    for (let count = 1; count <= maxReceiveCount; count++) {
      const [record] = await receive(queue, "recovery");
      await queue.hide("recovery", record!.receiptHandle, 0);
    }
    const next = receive(queue, "recovery");
    const letter = await until(
      "a dead letter",
      async () => (await queue.deadLetters("recovery", 1))[0],
    );
    expect(letter).toMatchObject({ body: "poison", reason: null });

    expect(await queue.redrive("recovery", 1)).toBe(1);
    const [again] = await next;
    expect(again).toMatchObject({ body: "poison", attributes: { ApproximateReceiveCount: "1" } });
    await queue.delete("recovery", [again!.receiptHandle]);
  });

  test("dead letters keep their reasons, stay when listed, and go when redriven", async () => {
    const bodies = Array.from({ length: 12 }, (_, index) => `bad ${index}`).sort();
    const startedAt = Date.now();
    for (const body of bodies) await queue.deadLetter("wake", body, `${body} is not \0 JSON`);
    expect(await queue.deadLetters("wake", 3)).toHaveLength(3);
    const letters = await queue.deadLetters("wake", 12);
    expect(letters.map((letter) => letter.body).sort()).toEqual(bodies);
    for (const { body, reason, sentAt } of letters) {
      expect(reason).toBe(`${body} is not \ufffd JSON`);
      expect(Math.abs(sentAt - startedAt)).toBeLessThan(120_000);
    }

    expect(await queue.redrive("wake", 11)).toBe(11);
    expect(await queue.redrive("wake", 11)).toBe(1);
    expect(await consume(queue, "wake", 12)).toEqual(bodies);
  });

  test("messages of the largest size go, though together they exceed a batch's", async () => {
    const bodies = ["a", "b", "c", "d", "e"].map((c) => c.repeat(queueLimits.messageBytes));
    await queue.send("wake", messages(...bodies));
    const received = await consume(queue, "wake", 5);
    expect(received.map((body, index) => body === bodies[index])).not.toContain(false);
  });

  test.each([
    ["too large", "é".repeat(queueLimits.messageBytes / 2 + 1)],
    ["empty", ""],
    ["not text that SQS takes", "a\0b"],
  ])("when one message is %s, none is sent", async (_, body) => {
    await expect(queue.send("wake", messages("beside", body))).rejects.toThrow(LimitError);
    await queue.send("wake", messages("after"));
    expect(await consume(queue, "wake")).toEqual(["after"]);
  });

  // Last, because SQS may still hand the next message to the poll that was abandoned.
  test("a receive gives nothing when its signal aborts", async () => {
    expect(await queue.receive("wake", AbortSignal.abort())).toEqual([]);
    expect(await queue.receive("wake", AbortSignal.timeout(20))).toEqual([]);
  });
});
