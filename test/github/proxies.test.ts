import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createClient } from "../../lib/client/client.js";
import { GitHubApi } from "../../lib/github/api.js";
import { unlessGone } from "../../lib/github/errors.js";
import { GitHubIssue } from "../../lib/github/resources.js";
import { relay, standIn } from "../cli/stand-in.js";
import { install, scripted } from "../support/installation.js";
import { until } from "../support/until.js";
import { useBridge } from "./support/bridged.js";
import { startGitHub } from "./support/github.js";

const setUp = useBridge();
const page = "<html>Blocked by the proxy</html>";

test.each([200, 401, 403, 404])(
  "a proxy's %i in place of any one of Wakelock's replies loses and doubles nothing",
  async (status) => {
    const { wl, github, newBridge, copiesOf, commentsOn } = await setUp();
    for (let nth = 1, wasReplaced = true; wasReplaced; nth++) {
      const issue = github.open();
      issue.comment("writer", "Early");
      issue.label();
      let calls = 0;
      const fetch = async (url, init) => {
        const reply = await globalThis.fetch(url, init);
        return ++calls === nth ? new Response(page, { status }) : reply;
      };
      const bridge = newBridge({ client: createClient({ ...wl, fetch }) });
      await bridge.poll().catch(() => false);
      wasReplaced = calls >= nth;
      calls = nth;
      expect(await bridge.poll()).toBe(true);
      expect(await copiesOf(issue)).toMatchObject([{ status: "todo" }]);
      expect(await commentsOn(issue)).toHaveLength(1);
      issue.unlabel();
      await bridge.poll();
    }
  },
);

test("a proxy's 404 before GitHub does not mean that an issue is gone", async () => {
  await startGitHub();
  const proxy = await standIn((response) => response.writeHead(404).end(page));
  const call = new GitHubApi({ apiUrl: proxy.url }).get("/repos/acme/app/issues/1", GitHubIssue);
  await expect(unlessGone(call)).rejects.toThrow("not as GitHub does");
});

test("a state file that cannot be saved holds up no issue", async () => {
  const { github, options, poll, statusOf, logs } = await setUp();
  const issues = [github.open().label(), github.open().label()];
  mkdirSync(join(options.dataDirectory, "github/app.json"), { recursive: true });
  writeFileSync(join(options.dataDirectory, "github/app.json/in the way"), "");
  expect(await poll()).toBe(true);
  expect(await Promise.all(issues.map(statusOf))).toEqual(["todo", "todo"]);
  expect(logs.join()).toContain("Cannot save");
});

async function bridged({ byDev }) {
  const github = await startGitHub();
  const settings = { repo: "acme/app", assignee: "coder", apiUrl: github.url, pollEvery: "1s" };
  const base = { agents: { coder: scripted() }, projects: { app: {} } };
  const config = { ...base, projects: { app: { github: settings } } };
  const wl = await install({ config: byDev ? config : base, runner: false });
  wl.writeConfig(config);
  const copied = () => until("the copy", async () => (await wl.client.listIssues()).items[0]);
  return { wl, github, copied };
}

test("`wakelock github` waits out a proxy at its start, and ends on Wakelock's refusal", async () => {
  const { wl, github, copied } = await bridged({ byDev: false });
  const proxy = await standIn(async (response, request, nth) =>
    nth === 1 ? response.writeHead(403).end(page) : (await relay(wl.url, request))(response),
  );
  const start = (token) =>
    wl.spawn(["github"], { env: { WAKELOCK_URL: proxy.url, WAKELOCK_TOKEN: token } });
  github.open().label();
  await start(wl.token).waitFor("the copy", copied);
  expect(await start("wl_unknown").finished()).toMatchObject({ code: 5 });
});

test("dev's bridge goes on after its token is revoked", async () => {
  const { wl, github, copied } = await bridged({ byDev: true });
  const { items } = await wl.client.listTokens();
  await wl.client.revokeToken(items.find(({ name }) => name === "github").id);
  github.open().label();
  expect(await copied()).toMatchObject({ author: { name: "github" } });
});
