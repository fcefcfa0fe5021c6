import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";

import {
  install,
  installAsProcess,
  isAlive,
  overlaps,
  scripted,
  stores,
} from "../support/installation.js";
import { exclusiveProject } from "./projects.js";

const projects = { app: exclusiveProject("app") };

/** The first run ignores SIGTERM and leaves a child in a session of its own. Both keep marking. */
const stubborn = `
  first_time || { hold; exit; }
  trap '' TERM
  "$NODE" -e '
    const loop = "while echo \\"$LINE\\" >> $CONTROL/marks; do sleep 0.05; done";
    const env = { ...process.env, LINE: ["child", process.env.WAKELOCK_RUN_ID, "", "", "", "", "", process.cwd()].join("\\t") };
    const child = require("child_process").spawn("sh", ["-c", loop], { detached: true, stdio: "ignore", env });
    require("fs").writeFileSync(process.env.CONTROL + "/child", String(child.pid));
    child.unref();'
  mark ready
  while [ -d "$CONTROL" ]; do mark step; sleep 0.05; done`;

describe.each(stores)("on %s", (store) => {
  test.each(["SIGKILL", "SIGSTOP"] as const)(
    "after %s of a runner, no process of its run is left when the successor starts",
    async (signal) => {
      const agents = { coder: scripted(stubborn, { env: { NODE: process.execPath } }) };
      const wl = await install({
        store,
        runner: false,
        config: { settings: { lease: "8s" }, agents, projects },
      });
      const runner = await wl.spawnRunner();
      const issue = await wl.client.createIssue({
        title: "Long",
        project: "app",
        assignee: "coder",
      });
      const first = await wl.eventually("the agent", () =>
        wl.marks().find(({ event }) => event === "ready"),
      );
      const pids = [first.pid, Number(readFileSync(`${wl.control}/child`, "utf8"))];
      expect(pids.map(isAlive)).toEqual([true, true]);

      runner.signal(signal);
      // The successor gets a lease that no busy machine can miss, and knows nothing of the first.
      await wl.apply({ agents, projects });
      await wl.spawnRunner({ data: `${wl.root}/successor` });

      const second = await wl.started(issue, 2);
      expect(pids.map(isAlive)).toEqual([false, false]);
      // A runner that thaws must not bring its old run back.
      runner.signal("SIGCONT");
      wl.release(second);
      await wl.issue(issue, "in_review");
      expect(await wl.runs(issue)).toMatchObject([
        { id: first.runId, status: "lost", error: { code: "process_lost" } },
        { id: second.runId, status: "succeeded", retryOfRunId: first.runId },
      ]);
      expect(overlaps(wl.marks())).toEqual([]);
    },
  );

  test("kill -9 of wakelock dev in a burst loses no acknowledged issue", async () => {
    const config = { agents: { coder: scripted("sleep 0.05; mark step") } };
    const wl = await installAsProcess({ store, config });
    const acknowledged: { id: string; identifier: string }[] = [];
    async function burst() {
      for (;;) {
        acknowledged.push(await wl.client.createIssue({ title: "Burst", assignee: "coder" }));
        if (acknowledged.length >= 12) wl.dev.signal("SIGKILL");
      }
    }
    const endings = await Promise.all([1, 2, 3, 4].map(() => burst().catch((error) => error)));
    expect(endings).toEqual(Array(4).fill(expect.objectContaining({ code: "unreachable" })));
    await wl.dev.kill();

    const { token } = await wl.restart();

    expect(token).toBe(wl.token);
    // Asking the API all the while would only slow it down.
    await wl.eventually(
      "every issue's process",
      () => acknowledged.every((issue) => wl.starts(issue)[0]),
      100_000,
    );
    for (const issue of acknowledged) await wl.issue(issue, "in_review");
    const done = (await wl.runs()).filter(({ status }) => status === "succeeded");
    expect(new Set(done.map(({ issueId }) => issueId)).size).toBe(done.length);
    expect(overlaps(wl.marks(), "issue")).toEqual([]);
  });
});
