import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { type PollerOptions, startPoller } from "../../lib/embedded/poller.js";
import { openEmbeddedStore } from "../../lib/embedded/store.js";
import type { QueueEvent } from "../../lib/plane/ports/queue.js";
import { consume, messages } from "../contract/stores.js";
import { scratchDirectory } from "../support/scratch.js";
import { until } from "../support/until.js";

const allDone = { batchItemFailures: [] };

function setUp() {
  let now = 0;
  const { queue, close } = openEmbeddedStore(join(scratchDirectory(), "db"), { now: () => now });
  onTestFinished(close);
  const log = { info: vi.fn(), warn: vi.fn(), error: vi.fn() };
  const seen: string[] = [];

  function poll(handle, options: Partial<PollerOptions> = {}) {
    const handler = (event: QueueEvent) => {
      seen.push(...event.Records.map((record) => record.body));
      return handle(event);
    };
    const poller = startPoller({ queue, name: "claim", handler, log, ...options });
    onTestFinished(poller.stop);
    return poller;
  }

  async function deliver(...bodies: string[]) {
    await queue.send("claim", messages(...bodies));
    await until(`${bodies}`, () => bodies.every((body) => seen.includes(body)));
  }

  /** The messages that were not deleted. Call it once the poller has stopped. */
  async function left() {
    now += 3_600_000;
    await queue.send("claim", messages("~end"));
    return (await consume(queue, "claim")).slice(0, -1);
  }

  return { queue, log, seen, poll, deliver, left };
}

/** A handler that holds each batch until it is opened. */
function gate() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = () => resolve(allDone);
  });
  return { open, handle: () => opened };
}

test("only the messages that the handler lists are kept", async () => {
  const { poll, deliver, left } = setUp();
  const poller = poll(async ({ Records }) => ({
    batchItemFailures: [{ itemIdentifier: Records[1].messageId }],
  }));
  await deliver("a", "b", "c");
  await poller.stop();
  expect(await left()).toEqual(["b"]);
});

test("a handler that throws keeps its whole batch, and polling goes on", async () => {
  const { poll, deliver, left, log } = setUp();
  const poller = poll(vi.fn(async () => allDone).mockRejectedValueOnce(new Error("Broken")));
  await deliver("a", "b");
  await deliver("c");
  await poller.stop();
  expect(await left()).toEqual(["a", "b"]);
  expect(log.error.mock.calls).toMatchObject([
    [expect.any(String), { error: "Broken", stack: expect.stringContaining("poller.test.ts") }],
  ]);
});

test("a slow batch holds up no other, until the concurrency is used up", async () => {
  const { queue, poll, deliver, seen } = setUp();
  const slow = gate();
  poll(slow.handle, { concurrency: 2 });
  onTestFinished(slow.open);
  await deliver("first");
  await deliver("second");
  await queue.send("claim", messages("third"));
  for (let turn = 0; turn < 10; turn++) await nextTurn();
  expect(seen).toEqual(["first", "second"]);
  slow.open();
  await until("the third", () => seen.includes("third"));
});

test("stopping waits for the batch in hand", async () => {
  const { poll, deliver, left } = setUp();
  const slow = gate();
  const poller = poll(slow.handle);
  onTestFinished(slow.open);
  await deliver("a");
  const stopped = poller.stop().then(() => "stopped");
  expect(await Promise.race([stopped, nextTurn().then(() => nextTurn("waiting"))])).toBe("waiting");
  slow.open();
  await stopped;
  expect(await left()).toEqual([]);
});

test("a chain of messages that never runs dry lets other work in", async () => {
  const { queue, poll, seen } = setUp();
  const chainLength = 500;
  await queue.send("claim", messages("next"));
  poll(async () => {
    if (seen.length < chainLength) await queue.send("claim", messages("next"));
    return allDone;
  });
  await nextTurn();
  await nextTurn();
  expect(seen.length).toBeGreaterThan(0);
  expect(seen.length).toBeLessThan(5);
});

test("an outage is logged when it starts and when it ends", async () => {
  const { queue, poll, deliver, log } = setUp();
  let failuresLeft = 3;
  const receive = (name, signal) =>
    failuresLeft-- > 0 ? Promise.reject(new Error("Down")) : queue.receive(name, signal);
  poll(async () => allDone, { queue: { ...queue, receive } });
  await deliver("a");
  expect(log.error).toHaveBeenCalledOnce();
  expect(log.info.mock.calls).toMatchObject([[expect.any(String), { failures: 3 }]]);
});
