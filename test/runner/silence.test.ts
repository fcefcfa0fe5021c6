import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { Agent, silenceTimeoutOf } from "../../lib/model/config.js";
import { Countdown } from "../../lib/runner/runs/agent-countdown.js";
import { createRig, gone } from "./rig/rig.js";

it("is limited by default for acp alone", () => {
  const limitOf = (agent: object) => silenceTimeoutOf(Agent.parse(agent));
  const limited = Agent.shape.adapter.options.filter((adapter) => limitOf({ adapter }));
  expect(limited).toEqual(["acp"]);
  expect(limitOf({ adapter: "acp", silenceTimeout: "off" })).toBeUndefined();
});

it.each(["process", "claude", "codex", "acp"])(
  "ends a silent %s agent, to be retried",
  async (adapter) => {
    const rig = await createRig();
    rig.startRunner();
    const agent = { adapter, silenceTimeout: "2s", stopGrace: "100ms" };
    const { ending, log } = await rig.ended(rig.offer("note agent; await never", { agent }));
    expect(ending).toEqual({
      outcome: "transient",
      message: expect.stringContaining("nothing for 2s"),
    });
    expect(log).toContain("[wakelock] The agent has printed nothing for 2s.");
    await gone(await rig.noted("agent"));
  },
);

it("spares an agent that prints for longer than the limit", async () => {
  const rig = await createRig();
  rig.startRunner();
  const script = "for i in $(seq 20); do echo $i >&2; sleep 0.2; done";
  const { ending } = await rig.ended(rig.offer(script, { agent: { silenceTimeout: "3s" } }));
  expect(ending).toEqual({ outcome: "succeeded" });
});

describe("the countdown", () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  it("does not count a wait for background tasks as silence", () => {
    const countdown = new Countdown(performance.now() + 100_000, 1_000);
    countdown.restartSilence();
    countdown.enter("waiting");
    countdown.restartSilence();
    vi.advanceTimersByTime(50_000);
    expect(countdown.signal.aborted).toBe(false);
    countdown.enter("working");
    vi.advanceTimersByTime(1_000);
    expect(countdown.signal.aborted).toBe(true);
  });
});
