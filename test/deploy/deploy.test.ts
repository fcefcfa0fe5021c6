/** One deployment, used as docs/deploy.md says. The tests are its steps, and run in order. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SendMessageCommand } from "@aws-sdk/client-sqs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { stackOutputs } from "../../lib/aws/definitions.js";
import { readConnectionFile } from "../../lib/cli/connection-file.js";
import { type Client, createClient } from "../../lib/client/client.js";
import { editAndObey, refuseThenPull } from "../browser/policy-path.js";
import { committer, reviewAndMerge } from "../browser/review-path.js";
import { useBrowser } from "../browser/tabs.js";
import { type Emulators, startEmulators } from "../support/emulators.js";
import { startMoto } from "../support/emulators-moto.js";
import type { AwsRequest } from "../support/emulators-protocol.js";
import { overlaps, scripted } from "../support/installation-agent.js";
import { type CliProcess, spawnCli } from "../support/installation-process.js";
import { observe } from "../support/installation-waits.js";
import { createRepository } from "../support/scratch.js";
import { until } from "../support/until.js";
import { type Deployment, deploy, stackName } from "./deployment.js";
import { hostFunctions, sessionToken } from "./lambda-host.js";
import { permissionsNeeded } from "./permissions.js";

const root = realpathSync(mkdtempSync(join(tmpdir(), "wakelock-deploy-")));
const control = join(root, "control");
const runners: CliProcess[] = [];
const browser = useBrowser();

let moto: Awaited<ReturnType<typeof startMoto>>;
let front: Emulators;
let recording: ReturnType<Emulators["record"]>;
let deployment: Deployment;
let lambda: Awaited<ReturnType<typeof hostFunctions>>;
let client: Client;
let wl: ReturnType<typeof observe>;

beforeAll(async () => {
  moto = await startMoto();
  deployment = await deploy(moto.url, root);
  front = await startEmulators({ upstream: moto.url });
  recording = front.record();
  lambda = await hostFunctions(deployment, front.url);
});

afterAll(async () => {
  await Promise.all(runners.map((runner) => runner.kill()));
  await lambda?.close();
  await front?.close();
  await moto?.close();
  rmSync(root, { recursive: true, force: true, maxRetries: 10 });
});

function spawn(args: string[], env = {}) {
  const homes = { XDG_CONFIG_HOME: join(root, "config"), XDG_STATE_HOME: join(root, "state") };
  return spawnCli(args, { cwd: root, env: { ...homes, AWS_ENDPOINT_URL: moto.url, ...env } });
}

async function wakelock(...args: string[]) {
  const { code, stdout, output } = await spawn(args).finished();
  expect(code, output).toBe(0);
  return stdout;
}

async function startRunner(name: string) {
  const made = await wakelock(
    "token",
    "create",
    name,
    "--role",
    "runner",
    "--environment",
    "local",
  );
  const env = { WAKELOCK_URL: lambda.url, WAKELOCK_TOKEN: made.trim() };
  runners.push(spawn(["runner", "--environment", "local"], env));
}

function sendToWakeQueue(MessageBody: string) {
  const QueueUrl = deployment.output(stackOutputs.wakeQueueUrl);
  return lambda.sqs.send(new SendMessageCommand({ QueueUrl, MessageBody }));
}

test("AWS credentials give the first admin token", async () => {
  // moto makes no HTTP API from a template, so the stack's own URL leads nowhere.
  await wakelock("login", "--stack", stackName, "--url", lambda.url, "--name", "ada");
  client = createClient((await readConnectionFile(join(root, "config/wakelock/login.json")))!);
  wl = observe(client, control);
  expect(await client.getCaller()).toEqual({ name: "ada", role: "admin" });
});

test("a config is applied, and a runner takes an issue from wake to finish", async () => {
  mkdirSync(control);
  const config = {
    settings: { lease: "20s" },
    agents: {
      coder: scripted("hold; echo Finished", { env: { CONTROL: control } }),
      greeter: committer({ env: { CONTROL: control } }),
    },
    projects: {
      site: {
        workspace: { cwd: createRepository(join(root, "site")) },
        verify: { command: "cat greeting.txt" },
      },
      app: {
        workspace: { cwd: createRepository(join(root, "app")) },
        executionWorkspacePolicy: {
          defaultMode: "shared_workspace",
          sharedWorkspaceConcurrency: "exclusive",
        },
      },
    },
  };
  writeFileSync(join(root, "wakelock.yaml"), JSON.stringify(config));
  await wakelock("apply");
  await startRunner("first");

  const issue = await client.createIssue({ title: "First", project: "app", assignee: "coder" });
  wl.release(await wl.started(issue));
  const run = await wl.run(issue, "succeeded");
  expect((await client.readLog(run.id)).text).toContain("Finished");
  await wl.issue(issue, "in_review");
});

test("a wake from the queue waits for the folder, and then is handed it", async () => {
  const holder = await client.createIssue({ title: "Holder", project: "app", assignee: "coder" });
  const holding = await wl.started(holder);
  const waiter = await client.createIssue({ title: "Waiter", project: "app", assignee: "coder" });
  await wl.run(waiter, "workspace_busy");
  await sendToWakeQueue(JSON.stringify({ agent: "coder", issue: holder.identifier }));
  await wl.run(holder, "issue_busy");

  wl.release(holding);
  wl.release(await wl.started(waiter));
  wl.release(await wl.started(holder, 2));
  await wl.settled(2, holder);
  expect(overlaps(wl.marks())).toEqual([]);
});

test("a parked run comes back when its account is reopened", async () => {
  const issue = await client.createIssue({ title: "Parked", project: "app", assignee: "coder" });
  wl.release(await wl.started(issue), `result '{"outcome": "quota"}'`);
  await wl.run(issue, "parked");
  const [account] = (await client.listAccounts()).items;
  await client.reopenAccount(account!.id);
  wl.release(await wl.started(issue, 2));
  await wl.run(issue, "succeeded");
});

test("the sweep finds a killed runner's run, and another runner finishes it", async () => {
  const issue = await client.createIssue({ title: "Lost", project: "app", assignee: "coder" });
  await wl.started(issue);
  await runners[0]!.kill();
  const isLost = async () => (await wl.runs(issue))[0]?.status === "lost";
  const sweepsUntilLost = async () => (await isLost()) || void (await lambda.sweep());
  await until("the run to be lost", sweepsUntilLost, { everyMs: 5_000, timeoutMs: 120_000 });
  await startRunner("second");
  wl.release(await wl.started(issue, 2));
  await wl.run(issue, "succeeded");

  const metrics = lambda.logs().filter((line) => "_aws" in line);
  expect(metrics).toContainEqual(expect.objectContaining({ service: stackName, RunsLost: 1 }));
});

test("a bad message becomes a dead letter, which can be listed and redriven", async () => {
  await sendToWakeQueue("not JSON");
  const letter = await wl.eventually("it", async () => (await client.listDeadLetters()).items[0]);
  expect(letter).toMatchObject({ queue: "wake", body: "not JSON", reason: expect.any(String) });
  expect(await client.redriveDeadLetters({})).toEqual({ moved: 1 });
});

test("every list can be read, and the dashboard is served", async () => {
  const issues = [{}, { project: "app" }, { assignee: "coder" }, { status: "in_review" } as const];
  for (const filter of issues) expect((await client.listIssues(filter)).items).toHaveLength(5);
  expect((await client.listRuns({ agent: "coder" })).items).toHaveLength(8);
  await client.listWorkspaces();
  await wakelock("status");
  await wakelock("why", "APP-1");
  const page = await fetch(lambda.url);
  expect([page.status, await page.text()]).toEqual([200, expect.stringContaining("<html")]);
});

describe("a notification", () => {
  const isOfPool = ({ input }: AwsRequest) => /NotificationQueue/.test(input.QueueUrl);
  const isReceive = (request: AwsRequest) =>
    isOfPool(request) && request.action === "ReceiveMessage";

  async function runOne() {
    const issue = await client.createIssue({ title: "Soon", project: "app", assignee: "coder" });
    wl.release(await wl.started(issue), "env");
    const run = await wl.run(issue, "succeeded");
    expect(await wl.runs(issue)).toHaveLength(1);
    return (await client.readLog(run.id)).text;
  }

  test("reaches the runner, under the API's signature, and its agent sees none of that", async () => {
    const { exchanges, stop } = front.record();
    const log = await runOne();
    stop();
    const heard = exchanges.filter((each) => isReceive(each) && each.output.Messages?.length);
    expect(heard[0]?.caller).toBe("api");
    expect(log).toContain("WAKELOCK_RUN_ID");
    expect(log).not.toContain(sessionToken);
  });

  test.each(["lostMessages", "badSignature"] as const)(
    "whose sending meets %s costs only time",
    async (fault) => {
      const when = (request: AwsRequest) => isOfPool(request) && !isReceive(request);
      const injected = front.inject({ fault, when, times: Number.POSITIVE_INFINITY });
      await runOne();
      injected.stop();
      expect(injected.hits()).toBeGreaterThan(0);
    },
  );

  test("that SQS refuses to hand over costs only time, and one line of the log", async () => {
    const times = Number.POSITIVE_INFINITY;
    const injected = front.inject({ fault: "badSignature", when: isReceive, times });
    await runOne();
    await until("a second refusal", () => injected.hits() > 1, { timeoutMs: 120_000 });
    await runOne();
    injected.stop();
    const output = runners.at(-1)!.output();
    expect(output.match(/Cannot receive notifications.*InvalidSignature/g)).toHaveLength(1);
    expect(output + JSON.stringify(lambda.logs())).not.toContain(sessionToken);
  });
});

test("a change is reviewed and merged in the deployed dashboard, while its lists lag", async () => {
  // The earlier tests' issues would fill the first rows of what needs a person.
  for (const { id } of (await client.listIssues({ status: "in_review" })).items)
    await client.updateIssue(id, { status: "done" });
  const { token } = await client.createToken({ name: "reviewer", role: "operator" });
  const tab = await browser.open({ url: lambda.url, token });
  const lag = front.lagLists();
  onTestFinished(lag.stop);
  await reviewAndMerge(tab, {
    ...wl,
    client,
    project: "site",
    agent: "greeter",
    checkout: join(root, "site"),
  });
  expect(lag.staleAnswers()).toBeGreaterThan(0);
});

test("a policy is edited in the deployed dashboard, and `apply` needs a pull first", async () => {
  const { token } = await client.createToken({ name: "grace", role: "admin" });
  const tab = await browser.open({ url: lambda.url, token });
  const cli = (...args: string[]) => spawn(args).finished();
  const site = { ...wl, client, cli, project: "site", file: join(root, "wakelock.yaml") };
  await editAndObey(tab, site);
  await refuseThenPull(tab, site, "grace");
});

test("the log is JSON with ids to search by, and holds no fault", () => {
  const lines = lambda.logs();
  const ids = ["runId", "issueId", "workspaceId", "function_request_id"];
  expect(lines.filter((line) => ids.every((id) => line[id]))).not.toEqual([]);
  expect(lines.filter((line) => line.Faults)).toEqual([]);
});

test.each(["wake", "claim", "recovery", "sweep", "api"])(
  "the role of %s allows every request that it made",
  (name) => {
    const { permissions } = deployment.functions.find((lambda) => lambda.name === name)!;
    const requests = recording.exchanges.filter(({ caller }) => caller === name);
    const needed = [...new Set(requests.flatMap(permissionsNeeded))];
    expect(needed.length).toBeGreaterThan(1);
    expect(needed.filter((permission) => !permissions.includes(permission))).toEqual([]);
  },
);
