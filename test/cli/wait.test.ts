import { afterAll, beforeAll, expect, test } from "vitest";
import { type Installation, scripted, startInstallation } from "../support/installation.js";
import { relay, standIn } from "./stand-in.js";
import { against } from "./wakelock.js";

let wl: Installation;
const cli = against(() => wl);

const once = (outcome: string) =>
  `if first_time; then echo first; result '{"outcome": "${outcome}"}'; else echo second; fi`;

beforeAll(async () => {
  wl = await startInstallation({
    config: {
      accounts: { scarce: {} },
      projects: { app: {} },
      agents: {
        fine: scripted(String.raw`printf '\033[31mred\033[0m\033]0;title\007\n'`),
        broken: scripted("if first_time; then echo oops; exit 3; fi"),
        flaky: scripted(once("transient")),
        limited: scripted(once("quota"), { account: "scarce" }),
        held: scripted('echo "holding $WAKELOCK_ISSUE_IDENTIFIER"; hold', { stopGrace: "0s" }),
        talker: scripted(`
          wakelock issue comment "From inside" && wakelock issue show &&
          wakelock issue create "A child" --parent "$WAKELOCK_ISSUE_ID" --status backlog &&
          { wakelock issue create Never -a talker --wait; echo "wait gave $?"; } &&
          wakelock issue update --status Done`),
      },
    },
  });
});
afterAll(() => wl.close());

const createFor = (agent: string, ...flags: string[]) =>
  cli(["issue", "create", "Do it", "-a", agent, "--wait", ...flags]);

async function holding(command: ReturnType<typeof cli>) {
  const [, identifier = ""] = await command.printed(/holding (APP-\d+)/);
  return wl.client.getIssue(identifier);
}

test("--wait shows the log, made harmless, and exits with 0 on success", async () => {
  const { code, stdout, stderr } = await createFor("fine");
  expect(code).toBe(0);
  expect(stdout).toContain("red␛]0;title␇\n");
  expect(stderr).toMatch(/Run \w{8} succeeded.*APP-\d+ is in_review/s);
  const [, run = ""] = /Run (\w{8})/.exec(stderr) ?? [];
  expect((await cli(["logs", run.toUpperCase()])).stdout).toContain("red␛]0;title␇\n");
  expect((await cli(["logs", run, "--raw"])).stdout).toContain("\x1b[31mred");
});

test("a failed run exits with 1 and shows the notice, and a retry can be waited for", async () => {
  const { code, stderr, json } = await createFor("broken", "--json");
  expect(code).toBe(1);
  expect(json()).toMatchObject({ status: "blocked", run: { status: "failed" } });
  expect(stderr).toContain("oops");
  expect(stderr).toContain(`wakelock issue retry ${json().identifier}`);
  expect((await cli(["issue", "retry", json().identifier, "--wait"])).code).toBe(0);
});

test("--wait goes on to the retry of a run", async () => {
  const { code, stdout } = await createFor("flaky");
  expect(code).toBe(0);
  expect(stdout).toMatch(/first.*second/s);
});

test("--wait sits out a closed gate, and follows the run that resumes", async () => {
  const waiting = createFor("limited");
  await waiting.printed(/was parked/);
  await wl.client.reopenAccount("scarce");
  expect(await waiting).toMatchObject({ code: 0, stdout: expect.stringMatching(/first.*second/s) });
});

test.each([
  ["its issue is closed", (issue: string) => wl.client.updateIssue(issue, { status: "cancelled" })],
  ["it is cancelled", (_: string, run: string) => wl.client.cancelRun(run)],
])("--wait gives up on a parked run, with 1, when %s", async (_, drop) => {
  await wl.client.reopenAccount("scarce");
  const waiting = createFor("limited");
  const [, identifier = ""] = await waiting.printed(/Created (APP-\d+).*was parked/s);
  await drop(identifier, (await wl.client.getIssue(identifier)).parkedRunIds[0]!);
  expect((await waiting).code).toBe(1);
});

test("--wait follows the run that an interrupting comment starts", async () => {
  const waiting = createFor("held");
  const issue = await holding(waiting);
  await wl.client.createComment(issue.id, { body: "Otherwise", interrupt: true });
  wl.release(await wl.started(issue, 2), "echo resumed");
  expect(await waiting).toMatchObject({ code: 0, stdout: expect.stringContaining("resumed") });
});

test("--timeout exits with 7 and leaves the run, which a short id can cancel", async () => {
  const { code, json } = await createFor("held", "--timeout", "200ms", "--json");
  expect(code).toBe(7);
  const { runId } = await wl.started(json());
  expect((await cli(["run", "show", runId.slice(0, 8), "--json"])).json().id).toBe(runId);
  expect((await cli(["run", "cancel", runId.slice(0, 7)])).code).toBe(2);
  expect((await cli(["run", "cancel", "00000000"])).code).toBe(4);
  expect((await cli(["run", "cancel", runId.slice(0, 8)])).code).toBe(0);
  await wl.run(json(), "cancelled");
});

test("logs -f outlasts an outage, and prints each line once", async () => {
  let isDown = false;
  const proxy = await standIn(async (response, request) => {
    if (isDown) response.destroy();
    else (await relay(wl.url, request))(response);
  });
  const issue = await wl.client.createIssue({ title: "Do it", project: "app", assignee: "held" });
  const following = against(() => ({ ...wl, url: proxy.url }))(["logs", issue.id, "-f"]);
  await holding(following);
  isDown = true;
  wl.release(await wl.started(issue), "echo released");
  await following.printed(/Still trying/);
  isDown = false;
  const { code, stdout } = await following;
  expect([code, stdout.match(/holding|released/g)]).toEqual([0, ["holding", "released"]]);
});

test("logs -f just after a comment follows the new run, even before a list shows it", async () => {
  const { id, run } = (await createFor("fine", "--json")).json();
  await wl.client.createComment(id, { body: "Once more" });
  const [, second] = await wl.settled(2, await wl.client.getIssue(id));
  // As on AWS, where the wake is resolved a moment after the comment is stored.
  const before = { ...(await wl.client.getIssue(id)), updatedAt: "2999-01-01T00:00:00.000Z" };
  const stale = [before, { items: [run], nextCursor: null }];
  const proxy = await standIn(async (response, request) => {
    if (stale.length > 0) response.end(JSON.stringify(stale.shift()));
    else (await relay(wl.url, request))(response);
  });
  const { stderr } = await against(() => ({ ...wl, url: proxy.url }))([
    "logs",
    before.identifier,
    "-f",
  ]);
  expect(stderr).toContain(`Run ${second!.id.slice(0, 8)} succeeded`);
});

test("wake --wait follows its run, and a skipped wake exits with 1 and its reason", async () => {
  const woken = await cli(["wake", "fine", "--wait", "--json"]);
  expect([woken.code, woken.json().run.status]).toEqual([0, "succeeded"]);
  const { id } = await wl.client.createIssue({ title: "Over", assignee: "fine", status: "done" });
  expect(await cli(["wake", "fine", "--issue", id, "--wait"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("issue_terminal_status"),
  });
});

test("inside a run, commands default to its own issue, and refuse to wait", async () => {
  const { code, stderr, json } = await createFor("talker", "--json");
  expect(stderr).toContain("wait gave 2");
  expect([code, json().status]).toEqual([0, "done"]);
  const { items } = await wl.client.listComments(json().id);
  expect(items[0]).toMatchObject({ body: "From inside", author: { name: "talker" } });
  expect((await wl.client.listIssues({ parent: json().id })).items).toMatchObject([
    { title: "A child", project: "app" },
  ]);
});
