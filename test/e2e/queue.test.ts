import { describe, expect, test } from "vitest";
import type { Store } from "../../lib/cli/dev/store.js";
import { maxReceiveCount, type QueueRecord } from "../../lib/plane/ports/queue.js";
import { type Installation, install, scripted, stores } from "../support/installation.js";
import { exclusiveProject } from "./projects.js";

const config = { agents: { coder: scripted("hold") }, projects: { app: exclusiveProject("app") } };

/** Watches the claim queue. It can drop what is sent there, and cut every wait to nothing. */
function tapClaims({ hurry = false } = {}) {
  const tap = {
    isDropping: false,
    dropped: [] as string[],
    received: [] as QueueRecord[],
    hidden: [] as QueueRecord[],
    about: (records: QueueRecord[], id: string) => records.filter(({ body }) => body.includes(id)),
    wrapStore: ({ queue, ...rest }: Store): Store => ({
      ...rest,
      queue: {
        ...queue,
        async send(name, messages) {
          if (name !== "claim") return queue.send(name, messages);
          if (tap.isDropping) return void tap.dropped.push(...messages.map(({ body }) => body));
          return queue.send(name, hurry ? messages.map((m) => ({ ...m, delayMs: 0 })) : messages);
        },
        async receive(name, signal) {
          const records = await queue.receive(name, signal);
          if (name === "claim") tap.received.push(...records);
          return records;
        },
        async hide(name, receipt, forMs) {
          await queue.hide(name, receipt, hurry ? 0 : forMs);
          tap.hidden.push(...tap.received.filter(({ receiptHandle }) => receiptHandle === receipt));
        },
      },
    }),
  };
  return tap;
}

async function holderAndWaiter(wl: Installation) {
  const create = (title: string) =>
    wl.client.createIssue({ title, project: "app", assignee: "coder" });
  const holder = await wl.started(await create("Holder"));
  const issue = await create("Waiter");
  const waiter = await wl.run(issue, "workspace_busy");
  expect(waiter.deferral?.holderRunId).toBe(holder.runId);
  return { issue, waiter };
}

describe.each(stores)("on %s", (store) => {
  test("a wake sent straight to the queue starts a run, whatever else is in its batch", async () => {
    const wl = await install({ store, config: { agents: { coder: scripted("cat") } } });
    const wake = JSON.stringify({ agent: "coder", note: "From outside", idempotencyKey: "k" });
    const bodies = ["not JSON", wake, wake];
    await wl.plane.queue.send(
      "wake",
      bodies.map((body) => ({ body, delayMs: 0 })),
    );

    const [run] = await wl.settled(1);
    expect(run).toMatchObject({ status: "succeeded", wakeCount: 1 });
    expect((await wl.client.readLog(run!.id)).text).toContain("From outside");
    const letter = await wl.eventually("a dead letter", async () => {
      return (await wl.client.listDeadLetters()).items[0];
    });
    expect(letter).toMatchObject({ queue: "wake", body: "not JSON", reason: expect.any(String) });
    expect(wl.starts()).toHaveLength(1);
  });

  test("with hand-off nudges dropped, a deferred run's own hidden message brings it back", async () => {
    const tap = tapClaims();
    const wl = await install({ store, config, wrapStore: tap.wrapStore });
    const { issue, waiter } = await holderAndWaiter(wl);
    const carrier = await wl.eventually("a hide", () => tap.about(tap.hidden, waiter.id)[0]);

    tap.isDropping = true;
    wl.releaseAll();

    expect(await wl.settled(1, issue)).toMatchObject([{ id: waiter.id, status: "succeeded" }]);
    const last = tap.about(tap.received, waiter.id).at(-1)!;
    expect(last.messageId).toBe(carrier.messageId);
    expect(Number(last.attributes.ApproximateReceiveCount)).toBeGreaterThan(1);
    expect(tap.dropped.join()).toContain(waiter.id);
    expect(wl.logs.filter(({ level }) => level !== "info")).toEqual([]);
  });

  test("a run that waits far past the dead-letter count still runs, once", async () => {
    const tap = tapClaims({ hurry: true });
    const wl = await install({ store, config, wrapStore: tap.wrapStore });
    const { issue, waiter } = await holderAndWaiter(wl);
    const deliveries = () => tap.about(tap.received, waiter.id);
    await wl.eventually("many deliveries", () => deliveries().length > 3 * maxReceiveCount);

    wl.releaseAll();

    expect(await wl.settled(1, issue)).toMatchObject([
      { id: waiter.id, status: "succeeded", attempt: 0 },
    ]);
    expect(wl.starts(issue)).toHaveLength(1);
    expect((await wl.client.listDeadLetters()).items).toEqual([]);
  });
});
