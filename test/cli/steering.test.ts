import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createClient } from "../../lib/client/client.js";
import { type Installation, scripted, startInstallation } from "../support/installation.js";
import { against } from "./wakelock.js";

let wl: Installation;
const cli = against(() => wl);

beforeAll(async () => {
  const executionWorkspacePolicy = {
    defaultMode: "shared_workspace",
    sharedWorkspaceConcurrency: "exclusive",
  } as const;
  wl = await startInstallation({
    config: {
      accounts: { scarce: {} },
      agents: {
        held: scripted("hold", { stopGrace: "0s" }),
        quick: scripted("", { budget: { monthlyRuns: 100 } }),
        limited: scripted(`first_time && result '{"outcome": "quota"}'; :`, { account: "scarce" }),
      },
      projects: {
        app: { workspace: { cwd: "app" }, executionWorkspacePolicy },
        web: { workspace: { cwd: "web" } },
      },
    },
  });
});
afterAll(() => wl.close());

const create = (assignee: string, project?: string) =>
  wl.client.createIssue({ title: "Do it", assignee, project });

test("status and why name the holder of a folder and the line behind it", async () => {
  const holder = await create("held", "app");
  await wl.started(holder);
  const line = [];
  for (let place = 0; place < 5; place++) {
    line.push(await create("quick", "app"));
    await wl.run(line[place]!, "workspace_busy");
  }
  const { stdout } = await cli(["status"]);
  expect(stdout).toMatch(/Running \(1\)\n +APP-1 +held/);
  expect(stdout).toContain(`for the folder ${join(wl.root, "app")}, held by APP-1`);
  expect(stdout).toMatch(/APP-2.*\n.*APP-3.*\n.*APP-4.*\n +… and 2 more/);
  expect((await cli(["status", "--all"])).stdout).toContain("APP-6");
  const why = await cli(["why", "app-3"]);
  expect(why.stdout).toMatch(/workspace_busy · number 2 in line · next check .*└ .*APP-1/s);

  wl.release(await wl.started(holder));
  await wl.run(line[4]!, "succeeded");
  expect((await cli(["status"])).stdout).toMatch(/agent quick .* 5 of 100\n/);
});

test("a pause and a hold each keep a run waiting, and why gives the command to lift it", async () => {
  await cli(["pause", "--agent", "quick"]);
  const issue = await create("quick");
  await wl.run(issue, "paused");
  expect((await cli(["status"])).stdout).toContain("for agent quick to be resumed");
  expect((await cli(["why", issue.id])).stdout).toContain("wakelock resume --agent quick");
  expect((await cli(["resume"])).stdout).toContain("Paused: agent quick");

  await cli(["issue", "hold", issue.identifier, "--reason", "Freeze"]);
  await cli(["resume", "--agent", "quick"]);
  await wl.run(issue, "issue_tree_hold_active");
  expect((await cli(["issue", "show", issue.id])).stdout).toMatch(/Hold +Freeze/);
  await cli(["issue", "release", issue.identifier]);
  await wl.run(issue, "succeeded");
});

test("a closed gate is shown with its cause, and can be reopened", async () => {
  const issue = await create("limited");
  await wl.run(issue, "parked");
  expect((await cli(["status"])).stdout).toMatch(
    new RegExp(`Parked \\(1\\)\\n +${issue.identifier} +limited .* until account \\S+ reopens`),
  );
  expect((await cli(["account", "list"])).stdout).toMatch(/scarce +closed +out of quota +in \d/);
  expect((await cli(["account", "show", "scarce"])).stdout).toContain("account reopen scarce");
  await cli(["account", "reopen", "scarce"]);
  await wl.run(issue, "succeeded");
  const runs = await cli(["run", "list", "--issue", issue.identifier, "--status", "Parked"]);
  expect(runs.stdout.trim().split("\n")).toHaveLength(2);
});

test("prune removes the worktrees of closed issues, and no other", async () => {
  const [closed, open] = [await create("quick", "web"), await create("quick", "web")];
  const [gone, kept] = [await wl.run(closed, "succeeded"), await wl.run(open, "succeeded")];
  await wl.client.updateIssue(closed.id, { status: "done" });
  const planned = async () => (await cli(["workspace", "prune", "--dry-run", "--json"])).json();
  await wl.eventually("a worktree to be due", async () => (await planned()).items.length > 0);
  expect((await planned()).items).toMatchObject([{ path: gone.cwd, state: "ready" }]);

  expect((await cli(["workspace", "prune", open.identifier])).code).toBe(6);
  expect((await cli(["workspace", "prune"])).code).toBe(0);
  await wl.eventually("the worktree to go", async () =>
    /WEB-1 +removed/.test((await cli(["workspace", "list"])).stdout),
  );
  expect([existsSync(gone.cwd!), existsSync(kept.cwd!)]).toEqual([false, true]);
});

test("a dead letter is listed with its reason, and redriven", async () => {
  const issue = await wl.client.createIssue({ title: "Do it", assignee: "quick" });
  await wl.settled(1, issue);
  const wake = JSON.stringify({ agent: "quick", issue: issue.id });
  await wl.plane.queue.deadLetter("wake", wake, "The table was down.");
  expect((await cli(["dlq", "list"])).stdout).toContain("The table was down.");
  expect((await cli(["dlq", "list", "--queue", "claim"])).stdout).toBe("");
  expect((await cli(["dlq", "redrive"])).stdout).toBe("Sent 1 dead letter back.\n");
  await wl.settled(2, issue);
});

test("a new token is alone on standard output, has its role, and dies when revoked", async () => {
  const token = (await cli(["token", "create", "screen", "--role", "Viewer"])).stdout.trim();
  const asViewer = against(() => ({ url: wl.url, token }));
  expect((await asViewer(["status"])).code).toBe(0);
  expect((await asViewer(["pause"])).code).toBe(5);
  expect((await cli(["token", "list"])).stdout).toMatch(/\w{8} +screen +viewer/);

  const twin = await wl.client.createToken({ name: "screen", role: "viewer" });
  expect((await cli(["token", "revoke", "screen"])).code).toBe(2);
  await cli(["token", "revoke", twin.id.slice(0, 8)]);
  await cli(["token", "revoke", "screen"]);
  await expect(createClient({ url: wl.url, token }).getCaller()).rejects.toMatchObject({
    status: 401,
  });
});

test("doctor says how to mend each thing that is wrong, and exits with 1", async () => {
  const healthy = await cli(["doctor"], { cwd: wl.root });
  expect([healthy.code, healthy.stdout]).toEqual([0, expect.stringContaining("All is well.")]);

  const env = { KEY: { secret: "API_KEY" }, OTHER: { fromEnv: "NOT_SET_ANYWHERE" } };
  const config = {
    agents: { coder: { adapter: "claude", command: ["no-such-cli"], env } },
    projects: { app: { workspace: { cwd: "control" } } },
  };
  const file = join(wl.root, "other.json");
  writeFileSync(file, JSON.stringify(config));
  const { code, json } = await cli(["doctor", "-c", file, "--token", "wrong", "--json"]);
  const doubts = json().checks.filter(({ state }: { state: string }) => state !== "ok");
  expect(code).toBe(1);
  expect(doubts).toMatchObject([
    { name: "project app", state: "failed", fix: expect.stringContaining("git init") },
    { name: "agent coder", state: "failed", fix: expect.stringContaining("npm install") },
    { name: "secret API_KEY", state: "failed", fix: expect.stringContaining("secret set API_KEY") },
    { name: "variable NOT_SET_ANYWHERE", state: "warning" },
    { name: "connection", state: "failed", fix: expect.stringContaining("wakelock login") },
  ]);
});

test("doctor says to check the URL when something else answers there", async () => {
  const server = createServer((_, response) => response.writeHead(502).end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const { json } = await cli(["doctor", "--url", url, "--token", "any", "--json"]);
  expect(json().checks).toContainEqual(
    expect.objectContaining({ name: "connection", fix: "Check the URL and the network." }),
  );
});

test("doctor looks for secrets where WAKELOCK_DATA has `secret set` and the runner keep them", async () => {
  const file = join(wl.root, "secretive.json");
  const agent = { adapter: "process", command: ["true"], env: { KEY: { secret: "API_KEY" } } };
  writeFileSync(file, JSON.stringify({ agents: { agent } }));
  const env = { WAKELOCK_DATA: join(wl.root, "runner-data") };
  await cli(["secret", "set", "API_KEY"], { env, stdin: "a long enough value" });
  const { json } = await cli(["doctor", "-c", file, "--json"], { env });
  expect(json().checks).toContainEqual({ name: "secret API_KEY", state: "ok", message: "Set" });
});
