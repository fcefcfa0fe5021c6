import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { exitCodes } from "../../lib/cli/errors.js";
import {
  type Installation,
  isAlive,
  overlaps,
  scripted,
  startInstallation,
  stores,
} from "../support/installation.js";
import { exclusiveProject } from "./projects.js";

const transient = `result '{"outcome": "transient"}'; exit 1`;

/** Each test has a project, so a folder, of its own. */
const projectNames = ["cancel", "timeout", "moved", "comment", "interrupt", "fail", "retry"];

function config(root: string) {
  const hook = `#!/bin/sh\necho ran >> hook.log\nuntil [ -e rotated ]; do sleep 0.05; done\n`;
  writeFileSync(join(root, "rotate.sh"), hook, { mode: 0o755 });
  return {
    accounts: { team: { quotaHook: "./rotate.sh" } },
    agents: {
      coder: scripted("cat; hold"),
      quick: scripted(),
      slow: scripted("trap '' TERM; hold", { timeout: "2s", stopGrace: "200ms" }),
      lingering: scripted("trap 'mark stopping' TERM; mark ready; hold", { stopGrace: "5m" }),
      flaky: scripted(`if first_time; then ${transient}; fi`),
      broken: scripted(transient),
      metered: scripted("hold", { account: "team" }),
    },
    projects: Object.fromEntries(projectNames.map((name) => [name, exclusiveProject(name)])),
  };
}

describe.each(stores)("on %s", (store) => {
  let wl: Installation;
  beforeAll(async () => {
    wl = await startInstallation({ store, config });
  });
  afterAll(async () => {
    wl.releaseAll();
    await wl.close();
  });

  const create = (assignee: string, project?: string) =>
    wl.client.createIssue({ title: "Work", assignee, project });
  const marked = (runId: string, word: string) =>
    wl.eventually(word, () =>
      wl.marks().find((mark) => mark.runId === runId && mark.event === word),
    );

  async function expectFolderFree(project: string) {
    await wl.run(await create("quick", project), "succeeded");
    expect(overlaps(wl.marks())).toEqual([]);
  }

  test("a cancelled run's process is ended, and it is not retried", async () => {
    const issue = await create("coder", "cancel");
    const { runId, pid } = await wl.started(issue);
    await wl.client.cancelRun(runId);
    await wl.run(issue, "cancelled");
    expect(isAlive(pid)).toBe(false);
    await expectFolderFree("cancel");
    expect(await wl.runs(issue)).toHaveLength(1);
  });

  test("a run past its timeout is killed though it ignores SIGTERM, and blocks its issue", async () => {
    const issue = await create("slow", "timeout");
    const run = await wl.run(issue, "timed_out");
    expect(wl.starts(issue).filter(({ pid }) => isAlive(pid))).toEqual([]);
    expect(await wl.client.getIssue(issue.id)).toMatchObject({
      status: "blocked",
      notice: { runId: run.id },
    });
    await expectFolderFree("timeout");
  });

  test("a failed run blocks its issue with the cause, until a person retries it", async () => {
    const issue = await create("coder", "fail");
    wl.release(await wl.started(issue), "exit 3");
    expect((await wl.issue(issue, "blocked")).notice?.message).toMatch(/\b3\b/);
    await wl.client.retryIssue(issue.id);
    wl.release(await wl.started(issue, 2));
    expect((await wl.issue(issue, "in_review")).notice).toBeNull();
  });

  test("on reassignment the old run loses its token at once, but its locks only when it is gone", async () => {
    const issue = await create("lingering", "moved");
    const old = await wl.started(issue);
    await marked(old.runId, "ready");
    await wl.client.updateIssue(issue.id, { assignee: "quick" });
    await marked(old.runId, "stopping");
    await wl.run(issue, "issue_busy");

    wl.release(old, `wakelock issue comment "$WAKELOCK_ISSUE_ID" Late; mark "exit-$?"; exit 1`);

    expect(await wl.settled(2, issue)).toMatchObject([
      { agent: "lingering", status: "cancelled" },
      { agent: "quick", status: "succeeded" },
    ]);
    await marked(old.runId, `exit-${exitCodes.denied}`);
    expect(overlaps(wl.marks())).toEqual([]);
  });

  test("comments wait for the live run, and share one follow-up", async () => {
    const issue = await create("coder", "comment");
    const first = await wl.started(issue);
    for (const body of ["Add a test", "And docs"])
      await wl.client.createComment(issue.id, { body });
    await wl.run(issue, (run) => run.deferral?.reason === "issue_busy" && run.wakeCount === 2);
    wl.release(first);
    const second = await wl.started(issue, 2);
    wl.release(second);
    expect(await wl.settled(2, issue)).toMatchObject([
      { status: "succeeded" },
      { status: "succeeded" },
    ]);
    expect((await wl.client.readLog(second.runId)).text).toMatch(/Add a test.*And docs/s);
  });

  test("an interrupting comment stops the live run, and the follow-up reads it", async () => {
    const issue = await create("coder", "interrupt");
    const first = await wl.started(issue);
    await wl.client.createComment(issue.id, { body: "Wrong file", interrupt: true });
    const second = await wl.started(issue, 2);
    expect(isAlive(first.pid)).toBe(false);
    wl.release(second);
    expect(await wl.settled(2, issue)).toMatchObject([
      { status: "cancelled", error: { code: "interrupted" } },
      { status: "succeeded" },
    ]);
    expect((await wl.client.readLog(second.runId)).text).toContain("Wrong file");
  });

  test("a transient error is retried at once", async () => {
    const issue = await create("flaky");
    await wl.issue(issue, "in_review");
    const [first, second] = await wl.runs(issue);
    expect(second).toMatchObject({ status: "succeeded", retryOfRunId: first?.id, attempt: 1 });
  });

  test("the second retry backs off, and leaves the folder to others meanwhile", async () => {
    const issue = await create("broken", "retry");
    const third = await wl.run(issue, (run) => run.attempt === 2 && run.deferral);
    expect(third.deferral?.reason).toBe("retry_backoff");
    expect(
      Date.parse(third.deferral!.nextCheckAt) - Date.parse(third.createdAt),
    ).toBeGreaterThanOrEqual(29_000);
    await expectFolderFree("retry");
    await wl.client.cancelRun(third.id);
  });

  test("refused runs park, the hook runs once, and after one probe each resumes its own issue", async () => {
    const issues = [await create("metered"), await create("metered"), await create("metered")];
    const refused = await Promise.all(issues.map((issue) => wl.started(issue)));
    for (const run of refused) wl.release(run, `result '{"outcome": "quota"}'; exit 1`);
    for (const issue of issues) await wl.run(issue, "parked");
    expect(await wl.client.getAccount("team")).toMatchObject({ state: "closed" });
    const resumed = () => issues.flatMap((issue) => wl.starts(issue).slice(1));
    expect(resumed()).toEqual([]);

    writeFileSync(join(wl.root, "rotated"), "");

    const probe = await wl.eventually("the probe", () => resumed()[0]);
    for (const issue of issues.filter(({ identifier }) => identifier !== probe.issue)) {
      await wl.run(issue, "provider_capacity");
    }
    expect(await wl.client.getAccount("team")).toMatchObject({
      state: "probing",
      probeRunId: probe.runId,
    });
    wl.release(probe);
    for (const issue of issues) {
      const run = await wl.started(issue, 2);
      expect(run.wakeReason).toBe("provider_quota_exhausted_recovered");
      wl.release(run);
      await wl.issue(issue, "in_review");
    }
    expect(await wl.client.getAccount("team")).toMatchObject({ state: "open" });
    expect(readFileSync(join(wl.root, "hook.log"), "utf8")).toBe("ran\n");
  });
});
