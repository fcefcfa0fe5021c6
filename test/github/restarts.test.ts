import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { createClient } from "../../lib/client/client.js";
import { GitHubApi } from "../../lib/github/api.js";
import { startBridge } from "../../lib/github/bridge.js";
import { until } from "../support/until.js";
import { useBridge } from "./support/bridged.js";

const setUp = useBridge();

/**
 * Polls with bridges that each die at their first write, until one has nothing to write. Reads
 * change nothing, so that is a crash between every two calls that matter. Every other write is
 * lost on its way, and the rest take effect but lose their reply.
 */
function crashing({ wl, github, newBridge, options }, { amnesia }) {
  let crashes = 0;
  return async function catchUp() {
    for (;;) {
      const life = new AbortController();
      const die = () => {
        life.abort();
        return ++crashes % 2 === 0;
      };
      github.intercept = ({ method }) =>
        method === "GET" ? undefined : { status: 502, landed: die() };
      const client = createClient({
        ...wl,
        async fetch(url, init) {
          if (init.method === "GET") return fetch(url, init);
          const { idempotencyKey, ...keyless } = JSON.parse(String(init.body));
          const body = amnesia ? JSON.stringify(keyless) : init.body;
          if (die()) await fetch(url, { ...init, body, signal: null });
          throw new Error("Crashed");
        },
      });
      if (amnesia) rmSync(join(options.dataDirectory, "github"), { recursive: true, force: true });
      const { signal } = life;
      const api = new GitHubApi({ apiUrl: github.url, signal, writeGapMs: 0 });
      const outcome = await newBridge({ client, api, signal })
        .poll()
        .catch((error) => error);
      if (!signal.aborted) return expect(outcome).toBe(true);
      expect(crashes).toBeLessThan(60);
    }
  };
}

describe("a bridge that crashes at every write", () => {
  test.each([
    ["keeps its state file", false],
    ["loses its state file, with idempotency keys long expired", true],
  ])("and %s doubles and misses nothing", async (_name, amnesia) => {
    const context = await setUp({ assignee: "talker" });
    const { wl, github, copiesOf, copyOf, commentsOn, openPullFor, talkerSays } = context;
    const catchUp = crashing(context, { amnesia });
    const issue = github.open();
    issue.comment("writer", "Early");
    issue.label();
    talkerSays("First");
    await catchUp();
    const copy = await copyOf(issue);
    await wl.settled(1, copy);
    const pull = await openPullFor(issue);
    pull.review("writer", "CHANGES_REQUESTED", "Review");
    talkerSays("Second");
    await catchUp();
    await wl.settled(2, copy);
    issue.unlabel();
    await catchUp();
    issue.label();
    talkerSays("Third");
    await catchUp();
    await wl.settled(3, copy);
    await catchUp();
    pull.merge();
    await catchUp();

    const lastLines = (bodies) => bodies.map((body) => body.split("\n").at(-1));
    expect(await copiesOf(issue)).toMatchObject([{ status: "done" }]);
    expect(lastLines(await commentsOn(issue))).toEqual([
      "Early",
      "First",
      "Review",
      "Second",
      "Third",
    ]);
    expect(lastLines(issue.posted())).toEqual(["First"]);
    expect(lastLines(pull.posted())).toEqual(["Second", "Third"]);
    expect((await wl.runs(copy)).map(({ wakeCount }) => wakeCount)).toEqual([1, 1, 1]);
    expect(issue.events.filter(({ event }) => event === "closed")).toHaveLength(1);
  });
});

describe("after a restart", () => {
  test("what happened meanwhile is caught up on, though the state file is damaged", async () => {
    const { github, options, poll, newBridge, statusOf, commentsOn, logs } = await setUp();
    const [kept, dropped] = [github.open().label(), github.open().label()];
    await poll();
    kept.comment("writer", "While you were away");
    dropped.unlabel();
    mkdirSync(join(options.dataDirectory, "github"), { recursive: true });
    writeFileSync(join(options.dataDirectory, "github", "app.json"), '{"half');
    await newBridge().poll();
    expect(await commentsOn(kept)).toHaveLength(1);
    expect(await statusOf(dropped)).toBe("cancelled");
    expect(logs.join()).toContain("warn: Rebuilding");
  });

  test("nothing beyond the first page of either side is doubled or missed", async () => {
    const { github, poll, newBridge, commentsOn, copiesOf } = await setUp();
    for (let n = 0; n < 100; n++) github.openPull().label();
    const issue = github.open();
    for (let n = 0; n < 105; n++) issue.comment("writer", `${n}`);
    for (let n = 0; n < 100; n++) issue.label("owner", `other-${n}`);
    issue.label();
    await poll();
    issue.comment("writer", "105");
    await newBridge().poll();
    expect(await copiesOf(issue)).toHaveLength(1);
    const numbers = (await commentsOn(issue)).map((body) => Number(body.split("\n").at(-1)));
    expect(numbers).toEqual([...Array(106).keys()]);
  });
});

describe("a running bridge", () => {
  const primary = () => {
    const reset = Math.ceil(Date.now() / 1000) + 2;
    const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": `${reset}` };
    return {
      fault: { status: 403, message: "API rate limit exceeded", headers },
      untilMs: reset * 1000,
    };
  };
  const secondary = () => ({
    fault: { status: 429, message: "Secondary rate limit", headers: { "retry-after": "2" } },
    untilMs: Date.now() + 2000,
  });

  test.each([
    ["primary", primary],
    ["secondary", secondary],
  ])("keeps still through a %s rate limit, then goes on", async (_name, limitFromNow) => {
    const { github, options, copiesOf, commentsOn, logs } = await setUp();
    const issues = [github.open().label(), github.open().label()];
    for (const issue of issues) issue.comment("writer", "Note");
    let limit;
    github.intercept = ({ id, params }) => {
      if (limit || id !== "issues/list-comments" || params.issue_number !== 2) return undefined;
      limit = limitFromNow();
      return limit.fault;
    };
    onTestFinished(startBridge(options).stop);
    await until("both to start", async () => (await copiesOf(issues[1]))[0]?.status === "todo");
    const refused = github.requests.findIndex(({ status }) => status === limit.fault.status);
    expect(github.requests[refused + 1].atMs).toBeGreaterThanOrEqual(limit.untilMs);
    for (const issue of issues) expect(await commentsOn(issue)).toHaveLength(1);
    expect(logs.filter((line) => !line.startsWith("info"))).toEqual([
      expect.stringMatching(/^warn: .*rate limit/),
    ]);
  });

  test("outlasts an outage, and logs it once", async () => {
    const { github, options, copiesOf, logs } = await setUp();
    const issue = github.open().label();
    github.intercept = () => (github.requests.length <= 2 ? { status: 502 } : undefined);
    onTestFinished(startBridge(options).stop);
    await until("the issue", async () => (await copiesOf(issue)).length > 0);
    expect(logs.filter((line) => line.startsWith("error"))).toHaveLength(1);
  });

  test("stops at once, however long it has to wait", async () => {
    const { github, options, logs } = await setUp();
    github.intercept = () => ({ status: 403, headers: { "retry-after": "3600" } });
    const bridge = startBridge(options);
    await until("the limit", () => logs.some((line) => line.includes("rate limit")));
    await bridge.stop();
    expect(github.requests).toHaveLength(1);
  });
});
