import { expect, test } from "vitest";
import { Capability } from "../../lib/model/protocol.js";
import { agent, createWorld } from "../support/world.js";

test.each([
  ["acp, silence_timeout", { adapter: "acp" }],
  ["acp", { adapter: "acp", silenceTimeout: "off" }],
  ["silence_timeout", { silenceTimeout: "5m" }],
] as const)(
  "a runner of 0.1.0 gets no run that needs %s, and why says so",
  async (needs, settings) => {
    const world = await createWorld({ agents: { coder: agent(settings) } });
    const issue = await world.issue();
    expect((await world.client.explainIssue(issue.id)).steps[0]).toMatchObject({
      reason: "runner_outdated",
      message: expect.stringContaining(`(they lack: ${needs})`),
    });

    const newer = await world.connect("local", "box", [...Capability.options]);
    await world.settle();
    const [offer] = (await newer.sync()).offered;
    expect((await world.runner.sync()).offered).toEqual([]);
    expect(await world.runner.take(offer!)).toBeNull();
    expect((await newer.start()).agent).toMatchObject(settings);
  },
);
