/** A runner that listens on a notification queue: when it syncs, and what it logs. */
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import type { SignedRequest } from "../../lib/model/protocol.js";
import { createNotificationReceiver } from "../../lib/runner/machine/notification-queue.js";
import { createFakePlane, unavailable } from "./rig/fake-plane.js";
import { superviseVirtually } from "./rig/virtual.js";

describe("the supervisor", () => {
  async function listening() {
    const plane = createFakePlane();
    const queue = { name: "first" };
    plane.intercept.sync = async (perform, { draining }) => {
      const notifications = { url: `${plane.syncs.length}`, headers: {}, body: queue.name };
      return { ...(await perform()), ...(!draining && { notifications }) };
    };
    const receives: { request: SignedRequest; signal: AbortSignal; end(outcome): void }[] = [];
    const rig = await superviseVirtually({
      plane,
      receiveNotification: (request, signal) =>
        new Promise((end) => receives.push({ request, signal, end })),
    });
    async function answer(outcome: string) {
      receives.at(-1)!.end(outcome);
      await rig.clock.advance(0);
    }
    /** Lets whole receives come back empty, and returns the number of syncs meanwhile. */
    async function syncsIn(seconds: number) {
      const before = plane.syncs.length;
      for (let passed = 0; passed < seconds; passed += 20) {
        await rig.clock.advance(20_000);
        await answer("empty");
      }
      return plane.syncs.length - before;
    }
    return { ...rig, queue, receives, answer, syncsIn };
  }

  test("starts a run as soon as it is notified, and syncs no more when it ends", async () => {
    const { offer, answer, runs, clock, plane } = await listening();
    offer();
    await answer("notified");
    expect(runs).toHaveLength(1);
    runs[0]!.end({ outcome: "succeeded" });
    await clock.advance(4_000);
    expect(plane.syncs).toHaveLength(2);
  });

  test("syncs every 20 s while idle, and every 5 s with a live run", async () => {
    const { syncsIn, offer, answer } = await listening();
    await syncsIn(40);
    expect(await syncsIn(200)).toBe(10);
    offer();
    await answer("notified");
    expect(await syncsIn(200)).toBe(40);
  });

  test("finds a run within 20 s if its notification is lost", async () => {
    const { syncsIn, offer, runs } = await listening();
    await syncsIn(40);
    offer();
    await syncsIn(20);
    expect(runs).toHaveLength(1);
  });

  test.each(["failed", "empty"])(
    "polls every 5 s after a receive has at once come back %s, and tries again in a minute",
    async (outcome) => {
      const { syncsIn, answer, receives, clock, plane } = await listening();
      await syncsIn(40);
      await answer(outcome);
      const [tries, syncs] = [receives.length, plane.syncs.length];
      await clock.advance(55_000);
      expect([receives.length - tries, plane.syncs.length - syncs]).toEqual([0, 11]);
      await clock.advance(10_000);
      expect(receives).toHaveLength(tries + 1);
    },
  );

  test("listens with the newest signature, and changes queues at once", async () => {
    const { syncsIn, receives, plane, queue, clock } = await listening();
    await syncsIn(20);
    expect(receives.at(-1)!.request.url).toBe(`${plane.syncs.length - 1}`);
    queue.name = "second";
    await clock.advance(5_000);
    const open = receives.slice(-2).filter(({ signal }) => !signal.aborted);
    expect(open.map(({ request }) => request.body)).toEqual(["second"]);
  });

  test.each([
    ["drains", ({ runner }) => void runner.drain()],
    ["cannot sync", ({ plane }) => (plane.intercept.sync = () => Promise.reject(unavailable()))],
  ])("leaves the messages to others while it %s", async (_, act) => {
    const rig = await listening();
    await rig.startOne();
    act(rig);
    await rig.clock.advance(5_000);
    expect(rig.receives.filter(({ signal }) => !signal.aborted)).toEqual([]);
  });
});

describe("a receive", () => {
  const token = "session-token";

  async function receiverOf(listener: RequestListener) {
    const server = createServer(listener);
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
    const lines: string[] = [];
    const write = (...line: unknown[]) => void lines.push(JSON.stringify(line));
    const receive = createNotificationReceiver({ info: write, warn: write, error: write });
    const { signal } = new AbortController();
    return {
      lines,
      receive: (value = token) =>
        receive({ url, headers: { "x-amz-security-token": value }, body: "{}" }, signal),
    };
  }

  test.each([
    [403, JSON.stringify({ __type: "InvalidSignatureException", message: token }), "403 Invalid"],
    [200, `<html>${token}</html>`, "answered 200"],
    [307, "", "answered 307"],
  ])("that gets %i is logged once, without the token", async (status, body, logged) => {
    let answer = [status, body] as const;
    const { lines, receive } = await receiverOf((_, response) =>
      response.writeHead(answer[0], { location: "/elsewhere" }).end(answer[1]),
    );
    expect([await receive(), await receive()]).toEqual(["failed", "failed"]);
    expect(lines).toEqual([expect.stringContaining(logged)]);
    expect(lines.join()).not.toContain(token);

    answer = [200, "{}"];
    expect(await receive()).toBe("empty");
    answer = [200, '{"Messages": [{}]}'];
    expect(await receive()).toBe("notified");
    expect(lines.slice(1)).toEqual([expect.stringContaining("work again")]);
  });

  test("whose error quotes a header is logged without it", async () => {
    const { lines, receive } = await receiverOf((_, response) => response.end("{}"));
    await receive(`${token}\nbroken`);
    expect(lines).toEqual([expect.stringContaining("[redacted]")]);
    expect(lines.join()).not.toContain(token);
  });
});
