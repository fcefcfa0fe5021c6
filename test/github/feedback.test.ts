import { expect, onTestFinished, test, vi } from "vitest";
import { scratchDirectory } from "../support/scratch.js";
import { useBridge } from "./support/bridged.js";

const setUp = useBridge();

const checkRun = (name, conclusion, output = {}) => ({
  name,
  conclusion,
  output,
  html_url: "https://ci.example/run",
});

/** An issue in review with an open pull request. `sent` has the feedback that was acted on. */
async function inReview() {
  const context = await setUp({ assignee: "talker" });
  const { wl, github } = context;
  context.talkerSays("Done.");
  const remote = github.open().label();
  const sent = [];
  const client = {
    ...wl.client,
    async createFeedback(id, request) {
      const reply = await wl.client.createFeedback(id, request);
      if (reply.changed) sent.push(request);
      return reply;
    },
  };
  const bridge = context.newBridge({ client });
  /** Polls, and waits for the runs that the poll started. */
  async function poll(through = bridge) {
    const isComplete = await through.poll();
    await wl.eventually("the agent to finish", async () => {
      const { status, liveRunId } = await context.copyOf(remote);
      return ["in_review", "blocked"].includes(status) && liveRunId === null;
    });
    return isComplete;
  }
  await poll();
  const pull = await context.openPullFor(remote);
  return {
    ...context,
    ...{ remote, pull, head: pull.pull.sha, sent, poll },
    withoutState: () => context.newBridge({ client, dataDirectory: scratchDirectory() }),
    reads: () => github.requests.filter(({ id }) => id.endsWith("-for-ref")),
    reasons: async () => (await wl.runs(await context.copyOf(remote))).map((run) => run.wakeReason),
  };
}

test("failed checks wake the agent once for a head, with their names, links and output", async () => {
  const { github, pull, head, sent, poll, reads, reasons, withoutState } = await inReview();
  const harmless = ["success", "cancelled", "skipped", "neutral", "action_required", null];
  github.checkRuns[head] = harmless.map((conclusion) => checkRun("fine", conclusion));
  github.statuses[head] = [{ context: "later", state: "pending" }];
  await poll();
  await poll();
  expect(sent).toEqual([]);
  expect(reads().map(({ status }) => status)).toEqual([200, 200, 304, 304]);

  github.checkRuns[head].push(
    checkRun("unit", "failure", { title: "1 failed", text: "\x1b[31m```\nno" }),
  );
  github.statuses[head].push({
    context: "lint",
    state: "error",
    target_url: "https://ci.example/2",
    description: "Crashed",
  });
  await poll();
  expect(sent).toMatchObject([{ reason: "verification_failed", head }]);
  expect(sent[0].body.split("\n\n")).toEqual([
    expect.stringContaining(pull.url),
    "Check: unit (https://ci.example/run)",
    "    1 failed\n    ```\n    no",
    "Check: lint (https://ci.example/2)",
    "    Crashed",
  ]);

  await poll();
  expect(reads()).toHaveLength(6);
  await poll(withoutState());
  expect(await reasons()).toEqual(["issue_assigned", "verification_failed"]);
});

test("only the current head of an open pull request counts", async () => {
  const { github, pull, head, sent, poll } = await inReview();
  github.checkRuns[head] = [checkRun("unit", "failure")];
  pull.pull.sha = "b".repeat(40);
  await poll();
  pull.pull.sha = head;
  pull.close();
  await poll();
  expect(sent).toEqual([]);
});

test("a conflict goes back once for each head, until the bound blocks the issue", async () => {
  const { remote, pull, sent, poll, reasons, statusOf } = await inReview();
  await poll();
  expect(sent).toEqual([]);
  pull.pull.mergeable = false;
  for (const digit of "11234") {
    pull.pull.sha = digit.repeat(40);
    await poll();
  }
  expect(sent.map(({ head }) => head[0])).toEqual(["1", "2", "3"]);
  expect(sent[0].body).toContain("branch main");
  expect(await reasons()).toEqual(["issue_assigned", "merge_conflict", "merge_conflict"]);
  expect(await statusOf(remote)).toBe("blocked");
  expect(remote.posted().at(-1)).toContain("conflicts with its base");
});

test("failures past the first page are found, and long ones are cut to fit", async () => {
  const { github, head, sent, poll } = await inReview();
  const long = checkRun("名".repeat(999), "timed_out", { summary: "語".repeat(65_535) });
  github.checkRuns[head] = [
    ...Array(100).fill(checkRun("fine", "success")),
    ...Array(10).fill(long),
  ];
  expect(await poll()).toBe(true);
  expect(sent[0].body).toMatch(/語…\n\n2 more checks failed\.$/);
});

test("a token that may not read check runs gets one warning, and the rest goes on", async () => {
  const { github, head, sent, poll, logs, reads } = await inReview();
  const message = "Resource not accessible by personal access token";
  github.intercept = ({ id }) =>
    id === "checks/list-for-ref" ? { status: 403, message } : undefined;
  const refusals = () => reads().filter(({ status }) => status === 403).length;
  expect([await poll(), await poll(), refusals()]).toEqual([true, true, 1]);

  const now = Date.now;
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + 3_600_000);
  onTestFinished(() => clock.mockRestore());
  await poll();
  clock.mockRestore();
  expect(refusals()).toBe(2);

  github.statuses[head] = [{ context: "lint", state: "failure" }];
  await poll();
  expect(sent).toHaveLength(1);
  expect(logs.filter((line) => !line.startsWith("info"))).toEqual([
    expect.stringContaining("may not read Checks, so"),
  ]);
});

test("a rate limit is not taken for a missing permission", async () => {
  const { github, poll, logs } = await inReview();
  const limit = { status: 403, message: "You have exceeded a secondary rate limit" };
  github.intercept = ({ id }) => (id === "checks/list-for-ref" ? limit : undefined);
  await expect(poll()).rejects.toThrow("rate limit");
  expect(logs.join()).not.toContain("may not read");
});
