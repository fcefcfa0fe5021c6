import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ApiError } from "../../lib/client/transport.js";
import { LogUpload } from "../../lib/runner/logs/log-upload.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Runs that print a line every 20 ms, to an API that takes 50 ms and admits `perSecond` calls. */
function printing(runs: number) {
  const api = { perSecond: Number.POSITIVE_INFINITY, calls: 0, throttled: 0, bytes: 0 };
  const admitted = new Map<number, number>();
  async function send({ text }: { text: string }) {
    api.calls++;
    const second = Math.floor(Date.now() / 1000);
    admitted.set(second, (admitted.get(second) ?? 0) + 1);
    const isThrottled = admitted.get(second)! > api.perSecond;
    await new Promise((resolve) => setTimeout(resolve, 50));
    if (isThrottled) {
      api.throttled++;
      throw new ApiError(429, "http_error", "Too Many Requests");
    }
    api.bytes += text.length;
    return { accepted: true };
  }
  const uploads = Array.from({ length: runs }, () => new LogUpload(send, "", () => {}));
  let printed = 0;
  async function during(seconds: number) {
    Object.assign(api, { calls: 0, throttled: 0 });
    for (let tick = 0; tick < seconds * 50; tick++) {
      for (const upload of uploads) upload.write("line\n");
      printed += 5 * runs;
      await vi.advanceTimersByTimeAsync(20);
    }
    return { ...api };
  }
  return { api, during, unsent: () => printed - api.bytes };
}

test("output that never pauses is sent every 0.4 s", async () => {
  const { calls } = await printing(1).during(10);
  expect(calls).toBeGreaterThan(20);
  expect(calls).toBeLessThanOrEqual(25);
});

// The throttle counts in whole seconds, so the result depends on where in a second the runs start.
test.each([0, 200, 900])(
  "from %i ms, uploads slow down to what a throttle admits, lose nothing, and speed up again",
  async (startMs) => {
    vi.setSystemTime(startMs);
    const { api, during, unsent } = printing(20);
    api.perSecond = 10;
    await during(30);
    const { calls, throttled } = await during(30);
    expect(throttled / calls).toBeLessThan(0.25);

    api.perSecond = Number.POSITIVE_INFINITY;
    await during(240);
    expect((await during(10)).calls).toBeGreaterThan(20 * 20);
    await vi.advanceTimersByTimeAsync(30_000);
    expect(unsent()).toBe(0);
  },
);
