import { describe, expect, test } from "vitest";
import { install, overlaps, scripted, stores } from "../support/installation.js";
import { exclusiveProject } from "./projects.js";

const projects = { app: exclusiveProject("app") };

/** Through the SDK and the emulators, the burst is over ten thousand requests. */
const burstTimeoutMs = 600_000;

describe.each(stores)("on %s", (store) => {
  test("50 issues with comments and mentions never overlap in one folder", {
    timeout: burstTimeoutMs,
  }, async () => {
    const work = scripted("sleep 0.02; mark step");
    const wl = await install({
      store,
      config: { agents: { coder: work, reviewer: work }, projects },
    });
    const issues: { id: string; identifier: string; agents: string[] }[] = [];
    /** Few producers, since the emulators answer one request at a time and the SDK would time out. */
    async function produce() {
      for (let n = 0; n < 10; n++) {
        const issue = await wl.client.createIssue({
          title: "Task",
          project: "app",
          assignee: "coder",
        });
        const body = n % 5 === 0 ? "@reviewer, have a look" : "One more thing";
        await wl.client.createComment(issue.id, { body });
        issues.push({ ...issue, agents: n % 5 === 0 ? ["coder", "reviewer"] : ["coder"] });
      }
    }
    await Promise.all(Array.from({ length: 5 }, produce));

    const served = () => new Set(wl.starts().map(({ agent, issue }) => `${agent} ${issue}`)).size;
    await wl.eventually("each agent on each of its issues", () => served() === 60, burstTimeoutMs);
    await wl.eventually("all 110 wakes to be answered", async () => {
      const answered = (await wl.runs()).filter(({ status }) => status === "succeeded");
      return answered.reduce((sum, { wakeCount }) => sum + wakeCount, 0) === 110;
    });

    const runs = await wl.runs();
    expect(overlaps(wl.marks())).toEqual([]);
    expect(new Set(wl.marks().map(({ cwd }) => cwd))).toEqual(new Set([`${wl.root}/app`]));
    expect(runs.filter(({ status }) => status !== "succeeded")).toEqual([]);
    expect(wl.starts()).toHaveLength(runs.length);
    for (const issue of issues) {
      expect(new Set(wl.starts(issue).map(({ agent }) => agent))).toEqual(new Set(issue.agents));
    }
  });

  test("waiters start by priority, then age, on the release and not on a timer", async () => {
    const agents = Object.fromEntries([..."abcde"].map((name) => [name, scripted("hold")]));
    const wl = await install({
      store,
      config: { agents, projects },
      // No hidden message comes back and no timer fires, so only a hand-off can start a waiter.
      wrapStore: ({ queue, ...rest }) => ({
        ...rest,
        queue: {
          ...queue,
          hide: (name, receipt) => queue.hide(name, receipt, 600_000),
          send: async (name, messages) =>
            name === "recovery" ? undefined : queue.send(name, messages),
        },
      }),
    });
    const create = (assignee: string, priority: "low" | "medium" | "critical") =>
      wl.client.createIssue({ title: priority, project: "app", assignee, priority });
    await wl.started(await create("a", "low"));
    for (const [agent, priority] of [
      ["b", "low"],
      ["c", "medium"],
      ["d", "critical"],
      ["e", "medium"],
    ] as const) {
      await wl.run(await create(agent, priority), "workspace_busy");
    }

    wl.releaseAll();

    const runs = await wl.settled(5);
    expect(wl.starts().map(({ agent }) => agent)).toEqual([..."adceb"]);
    expect(runs.map(({ status }) => status)).toEqual(Array(5).fill("succeeded"));
  });
});
