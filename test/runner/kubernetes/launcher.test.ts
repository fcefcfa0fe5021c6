import { expect, onTestFinished, test } from "vitest";
import type { ConfigInput } from "../../../lib/model/config.js";
import { startLauncher } from "../../../lib/runner/kubernetes/launcher.js";
import { openSecrets } from "../../../lib/runner/machine/secrets.js";
import { install, scripted } from "../../support/installation.js";
import { podConfig } from "../../support/pods.js";
import { createFakeCluster } from "./fake-cluster.js";

const bindings = {
  A: { secret: "BOUND" },
  B: { fromEnv: "BOUND" },
  C: { fromEnv: "WAKELOCK_TOKEN" },
};

async function installWithCluster(config: ConfigInput = podConfig()) {
  const agents = { coder: scripted("", { env: bindings }) };
  const wl = await install({ config: { agents, ...config }, runner: false });
  const cluster = createFakeCluster();
  for (const name of ["BOUND", "UNBOUND"]) openSecrets(wl.data).set(name, `secret ${name}`);
  async function start(through = cluster, variables = {}) {
    const { url, token, data: dataDirectory } = wl;
    const env = { BOUND: "variable", UNBOUND: "other", WAKELOCK_TOKEN: token, ...variables };
    const log = { info() {}, warn() {}, error: console.error };
    const launcher = startLauncher(
      { url, token, environment: "cluster", dataDirectory, env, log },
      through,
    );
    onTestFinished(launcher.stop);
    await launcher.ready;
    return launcher;
  }
  const issue = await wl.client.createIssue({ title: "Work", assignee: "coder" });
  const whySays = (text: string) =>
    wl.eventually(`why to say ${text}`, async () =>
      (await wl.client.explainIssue(issue.id)).steps.find(({ message }) => message.includes(text)),
    );
  return { wl, cluster, start, issue, whySays };
}

test("a claim gets a Job and a Secret with only what it binds, and both go with the run", async () => {
  const { wl, cluster, start, issue, whySays } = await installWithCluster();
  await start();
  const secret = await wl.eventually("a Secret", () => cluster.items.secrets[0]);
  const { env, secrets, token } = JSON.parse(secret.stringData["handoff.json"]);
  expect([env, secrets]).toEqual([{ BOUND: "variable" }, { BOUND: "secret BOUND" }]);
  expect(JSON.stringify(cluster.items.jobs)).not.toMatch(RegExp(`${token}|secret BOUND`));

  const unschedulable = { type: "PodScheduled", status: "False", reason: "Unschedulable" };
  cluster.setPod(cluster.items.jobs[0], {
    conditions: [{ ...unschedulable, message: "No room." }],
  });
  const { runId, pod } = await whySays("Unschedulable: No room.");
  expect(pod).toMatchObject({ name: cluster.items.pods[0].metadata.name, namespace: "agents" });

  await wl.client.cancelRun(runId!);
  await wl.eventually("all to be deleted", () => Object.values(cluster.items).flat().length === 0);
  expect(wl.starts(issue)).toEqual([]);
});

test("a pod gets the credential of its run's account, and no other account's", async () => {
  const key = (secret: string) => ({ env: { ANTHROPIC_API_KEY: { secret } } });
  const { cluster, start, wl } = await installWithCluster({
    ...podConfig(),
    accounts: { team: key("BOUND"), metered: key("UNBOUND") },
    agents: { coder: { adapter: "claude", account: ["team", "metered"] } },
  });
  await start(cluster, { CLAUDE_CODE_OAUTH_TOKEN: "inherited", HTTPS_PROXY: "http://proxy" });
  const secret = await wl.eventually("a Secret", () => cluster.items.secrets[0]);
  const { env, secrets } = JSON.parse(secret.stringData["handoff.json"]);
  expect([env, secrets]).toEqual([{ HTTPS_PROXY: "http://proxy" }, { BOUND: "secret BOUND" }]);
});

test("a launcher completes the Job of one that died before it made the Secret", async () => {
  const { wl, cluster, start } = await installWithCluster();
  const dying = await start({
    ...cluster,
    call: (method, path, body) =>
      path.endsWith("/secrets") ? new Promise(() => {}) : cluster.call(method, path, body),
  });
  const job = await wl.eventually("a Job", () => cluster.items.jobs[0]);
  await dying.stop();
  await start();
  const secret = await wl.eventually("a Secret", () => cluster.items.secrets[0]);
  expect([cluster.items.jobs, secret.metadata.ownerReferences[0].uid]).toEqual([
    [job],
    job.metadata.uid,
  ]);
});

test("a refused Secret hands the run back with the cluster's words, and leaves no Job", async () => {
  const { wl, cluster, start, issue, whySays } = await installWithCluster();
  cluster.refusals.set("POST secrets", "secrets is forbidden");
  await start();
  expect((await whySays("secrets is forbidden")).reason).toBe("pod_unavailable");
  await wl.client.pause();
  await wl.eventually("no Job", () => cluster.items.jobs.length === 0);
  expect(await wl.runs(issue)).toMatchObject([{ attempt: 0 }]);
});

test("a launcher takes no work while it cannot list its Jobs, or the config has no pod", async () => {
  const config = podConfig();
  const settings = { ...config.settings, lease: "4s" };
  const environments = { cluster: { kind: "kubernetes" as const } };
  const { wl, cluster, start, issue, whySays } = await installWithCluster({
    settings,
    environments,
  });
  cluster.refusals.set("GET jobs", "jobs is forbidden");
  await start();
  await whySays("has no `pod` in the config");
  await wl.apply({ ...config, settings, agents: { coder: scripted() } });
  await whySays("cannot read its Jobs: jobs is forbidden");
  cluster.refusals.clear();
  await wl.eventually("a Job", () => cluster.items.jobs[0]);
  expect(wl.starts(issue)).toEqual([]);
});

test("after a change of namespace, the Job in the old one goes and the run gets a new one", async () => {
  const config = podConfig();
  const settings = { ...config.settings, lease: "4s" };
  const { wl, cluster, start } = await installWithCluster({ ...config, settings });
  const other = createFakeCluster();
  await start({
    ...cluster,
    call: (method, path, body) =>
      (path.includes("/namespaces/other/") ? other : cluster).call(method, path, body),
  });
  await wl.eventually("a Secret", () => cluster.items.secrets[0]);
  await wl.apply({ ...podConfig({ namespace: "other" }), settings, agents: { coder: scripted() } });
  await wl.eventually("a Secret in the new namespace", () => other.items.secrets[0]);
  await wl.eventually("the old one to be empty", () => cluster.items.jobs.length === 0);
  expect(cluster.items.secrets).toEqual([]);
});

test("outside a cluster, neither a launcher nor a pod's runner starts", async () => {
  const { wl } = await installWithCluster();
  const env = {
    WAKELOCK_URL: wl.url,
    WAKELOCK_TOKEN: wl.token,
    KUBERNETES_SERVICE_HOST: undefined,
  };
  const run = (...args: string[]) =>
    wl.spawn([...args, "--environment", "cluster"], { env }).finished();
  const [launcher, pod, doctor] = await Promise.all([
    run("runner"),
    run("runner", "--pod", "handoff.json"),
    run("doctor"),
  ]);
  expect(launcher).toMatchObject({ code: 1, output: expect.stringContaining("launcher.yaml") });
  expect(pod).toMatchObject({ code: 1, output: expect.stringContaining("only for the Jobs") });
  expect(doctor).toMatchObject({ code: 1, output: expect.stringContaining("kubectl exec") });
});
