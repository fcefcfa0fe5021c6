import { describe, expect, test } from "vitest";
import { createClient } from "../../lib/client/client.js";
import { diffEndpoint, endpoints, logEndpoint } from "../../lib/model/endpoints.js";
import { createPodWorld, podConfig } from "../support/pods.js";
import { createWorld } from "../support/world.js";

const forbidden = { status: 403 };
const pull = "ImagePullBackOff: Back-off pulling image";

test("a runner that is not a launcher is never given a pod's run", async () => {
  const world = await createWorld(podConfig({}, { volume: "shared" }));
  const old = await world.connect("cluster");
  const issue = await world.issue();
  expect((await world.run(issue)).deferral!.reason).toBe("runner_outdated");
  expect((await world.client.explainIssue(issue.id)).steps[0]!.message).toContain("launcher");

  const launcher = await world.connect("cluster", "agents/work", ["pod"]);
  await world.settle();
  const [offer] = (await launcher.sync()).offered;
  expect((await old.sync()).offered).toEqual([]);
  expect([await old.take(offer!), await launcher.take(offer!)]).toEqual([null, null]);
});

test("a run shows its pod, which is not one of the environment's runners", async () => {
  const world = await createPodWorld();
  const issue = await world.issue();
  const pod = await world.launch();
  expect(pod.plan).toMatchObject({ run: { agentId: "coder" }, workspace: { kind: "worktree" } });
  expect(await pod.start()).toMatchObject({ runId: pod.runId });

  const view = { name: "pod-1", namespace: "agents", reason: null };
  expect(await pod.report({ reason: "An older report" })).toBe("started");
  expect(await world.why(issue)).toMatchObject({ reason: "running", pod: view });
  const { environments } = await world.client.getStatus();
  expect(environments.find(({ id }) => id === "cluster")!.runners).toHaveLength(1);

  await pod.finish();
  expect(await world.run(issue)).toMatchObject({
    status: "succeeded",
    volume: "agents/work",
    pod: view,
  });
  expect(await pod.report()).toBe("unwanted");
  expect((await pod.sync()).revoked).toBe(true);
});

describe("a pod's token", () => {
  test("is shown no other work, and can use no other run, lease or environment", async () => {
    const world = await createPodWorld();
    await world.issue();
    const own = await world.launch();
    await world.issue();
    const other = await world.launch();
    expect(await own.sync()).toEqual({
      ...{
        revoked: false,
        leaseMs: 120_000,
        revision: expect.any(String),
        takesLogWithResult: true,
      },
      ...{
        offered: [{ runId: own.runId, claimId: own.id }],
        assigned: [],
        errands: [],
        rings: null,
      },
    });
    expect((await own.api.getRunnerSetup("cluster")).paths).toEqual([]);

    const { api } = own;
    const start = { leaseId: own.id, claimId: other.id, tokenHash: "c".repeat(64) };
    const theirs = { leaseId: other.id, claimId: other.id };
    for (const call of [
      () => api.startRun(other.runId, start),
      () => api.finishRun(other.runId, { ...theirs, ending: { outcome: "succeeded" } }),
      () => api.appendLog(other.runId, { leaseId: own.id, offset: 0, text: "x" }),
      () => api.startRun(own.runId, start),
      () => api.releaseLease(other.id),
      () => api.releaseLease(world.launcher.leaseId),
      () => api.takeErrand("quota_hook:team", { leaseId: own.id, attemptId: own.id }),
      () => api.getRunnerSetup("local"),
      () => api.awaitDoorbell("cluster", { after: 0 }),
      () => api.reportPod(own.id, { name: null, reason: null, isOver: false }),
      () => own.sync({ leaseId: crypto.randomUUID() }),
      () => own.sync({ leaseId: other.id }),
      () => own.sync({ environment: "local" }),
    ]) {
      await expect(call()).rejects.toMatchObject(forbidden);
    }
    for (const { method, path } of [...Object.values(endpoints), logEndpoint, diffEndpoint]) {
      const headers = { authorization: `Bearer ${own.token}` };
      const reply = await world.app.request(path.replace(/\{\w+\}/, own.runId), {
        method,
        headers,
      });
      expect([path, reply.status]).toEqual([path, 403]);
    }
    const wrong = createClient(world.options(own.token.replace(/b$/, "c")));
    await expect(wrong.getCaller()).rejects.toMatchObject({ status: 401 });
  });

  test("stays with the first pod that uses it, and with the launcher that registered it", async () => {
    const world = await createPodWorld();
    await world.issue();
    const pod = await world.launch();
    const work = { runId: pod.runId };
    expect((await world.register(pod.id, work)).plan).toEqual(pod.plan);
    expect((await world.register(pod.id, work, "d")).plan).toBeNull();
    await pod.start();
    await expect(pod.sync({ host: "pod-2" })).rejects.toMatchObject(forbidden);
    expect((await world.launcher.sync({ leaseId: pod.id })).revoked).toBe(true);
    expect((await pod.sync()).assigned).toHaveLength(1);
  });

  test("cannot free the folder, since a Job's second pod has it too", async () => {
    const world = await createPodWorld();
    const issue = await world.issue({ project: "app" });
    const pod = await world.launch();
    await pod.start();
    const waiting = await world.issue({ project: "app" });
    await pod.api.releaseLease(pod.id);
    await world.advance("1m");
    expect((await world.run(issue)).status).toBe("running");
    expect((await world.run(waiting)).deferral!.reason).toBe("workspace_busy");
  });

  test("cannot take its environment's notifications", async () => {
    const signed = { url: "queue", headers: {}, body: "" };
    const notificationQueues = { count: 2, send: async () => {}, signReceive: async () => signed };
    const world = await createPodWorld(podConfig(), { notificationQueues });
    await world.issue();
    const pod = await world.launch();
    expect((await world.launcher.sync()).notifications).toEqual(signed);
    expect(await pod.sync()).not.toHaveProperty("notifications");
  });

  test("is told if its image is too old for the run", async () => {
    const world = await createPodWorld();
    await world.issue();
    const pod = await world.launch();
    await expect(pod.sync({ capabilities: [] })).rejects.toThrow("too old for this run");
  });
});

describe("a pod that does not start", () => {
  test("keeps its claim until startTimeout, and then the run waits and uses no attempt", async () => {
    const world = await createPodWorld();
    const issue = await world.issue();
    const pod = await world.launch();
    for (let minutes = 0; minutes < 10; minutes++) {
      expect(await pod.report({ reason: pull })).toBe("starting");
      await world.advance("1m");
    }
    expect(await world.why(issue)).toMatchObject({
      message: `${issue.identifier} is admitted, and waits for its pod pod-1 to start. ${pull}`,
      command: "kubectl describe pod pod-1 --namespace agents",
    });

    expect(await pod.report({ reason: pull })).toBe("unwanted");
    expect(await world.run(issue)).toMatchObject({
      ...{ id: pod.runId, status: "deferred", attempt: 0 },
      ...{ deferral: { reason: "pod_unavailable" }, pod: { name: "pod-1", reason: pull } },
    });
    expect((await world.why(issue)).message).toContain(pull);
    expect(await pod.start()).toBeNull();

    await world.advance("2s");
    const next = await world.launch();
    await next.start();
    await next.finish();
    expect(await world.runs()).toMatchObject([{ status: "succeeded", attempt: 0 }]);
  });

  test("gives its reason even if it released its lease as it exited", async () => {
    const world = await createPodWorld();
    const issue = await world.issue();
    const pod = await world.launch();
    await pod.api.releaseLease(pod.id);
    const reason = "Error: The image is too old.";
    await pod.report({ reason, isOver: true });
    expect(await world.why(issue)).toMatchObject({ reason: "pod_unavailable", pod: { reason } });
  });

  test("is tried again less and less often", async () => {
    const world = await createPodWorld();
    const issue = await world.issue();
    for (const seconds of [1, 2, 4, 8]) {
      await (await world.launch()).report({ name: null, reason: "Forbidden", isOver: true });
      const { nextCheckAt } = (await world.run(issue)).deferral!;
      expect(Date.parse(nextCheckAt) - world.now()).toBeGreaterThan(seconds * 900);
      await world.advance(`${seconds + 1}s`);
    }
  });

  test("is given up at once when the config's pod changes", async () => {
    const world = await createPodWorld();
    await world.issue();
    const pod = await world.launch();
    await world.apply(podConfig({ image: "agents:2" }));
    expect(await pod.report({ reason: pull })).toBe("unwanted");
    await world.advance("2s");
    expect((await world.launch()).plan!.settings.image).toBe("agents:2");
  });

  test("loses its claim when its launcher goes silent, and does not hold up a cancel", async () => {
    const world = await createPodWorld();
    const issue = await world.issue();
    const abandoned = await world.launch();
    await world.advance("4m");
    expect(await abandoned.start()).toBeNull();

    const pod = await world.launch();
    await world.client.cancelRun(pod.runId);
    expect(await pod.report()).toBe("unwanted");
    await world.advance("1m");
    expect((await world.run(issue)).status).toBe("cancelled");
  });

  test("backs off if its volume is full", async () => {
    const world = await createPodWorld();
    const issue = await world.issue();
    const pod = await world.launch();
    await pod.start();
    await pod.finish({ outcome: "shortage", message: "The disk is full.", agentStarted: false });
    expect(await world.why(issue)).toMatchObject({
      reason: "pod_unavailable",
      pod: { reason: "The disk is full." },
    });
  });
});

test("a pod that the cluster shows as ended keeps its folder until its lease lapses", async () => {
  const world = await createPodWorld();
  const issue = await world.issue({ project: "app" });
  const pod = await world.launch();
  await pod.start();
  const waiting = await world.issue({ project: "app" });
  const reason = "OOMKilled: The container run ran out of memory.";
  expect(await pod.report({ reason, isOver: true })).toBe("started");
  expect(await pod.report({ name: null, reason: "The pod was deleted.", isOver: true })).toBe(
    "started",
  );
  await world.advance("1m");
  expect(await world.why(issue)).toMatchObject({ reason: "pod_ended", pod: { reason } });
  expect((await world.run(waiting)).deferral!.reason).toBe("workspace_busy");

  await world.advance("3m");
  expect(await world.client.getRun(pod.runId)).toMatchObject({
    status: "lost",
    error: { code: "process_lost", message: `Its pod ended. ${reason}` },
  });
  expect(await pod.report()).toBe("unwanted");
});

describe("a teardown", () => {
  async function offered() {
    const world = await createPodWorld(podConfig({}, { volume: "shared" }));
    const issue = await world.issue();
    const run = await world.launch();
    await run.start();
    await run.finish();
    await world.client.updateIssue(issue.id, { status: "done" });
    await world.advance("3m");
    const [taskId = ""] = (await world.launcher.sync()).errands;
    const worktree = async () => (await world.client.listWorkspaces()).items[0]!;
    return { world, taskId, worktree };
  }

  test("goes to one pod, and to no runner that lacks the pods' volume", async () => {
    const { world, taskId, worktree } = await offered();
    expect((await (await world.connect("cluster")).sync()).errands).toEqual([]);
    const pod = await world.register(crypto.randomUUID(), { taskId });
    expect(pod.plan!.workspace.path).toBe((await worktree()).path);
    expect((await world.register(crypto.randomUUID(), { taskId })).plan).toBeNull();

    expect((await pod.sync()).errands).toEqual([taskId]);
    const { spec } = await pod.api.takeErrand(taskId, { leaseId: pod.id, attemptId: pod.id });
    expect(spec!.kind).toBe("teardown");
    expect(await pod.report({ isOver: true })).toBe("started");
    await pod.api.finishErrand(taskId, { attemptId: pod.id, ok: true });
    expect([(await worktree()).state, await pod.report()]).toEqual(["removed", "unwanted"]);
  });

  test("is its pod's for one attempt", async () => {
    const { world, taskId } = await offered();
    const pod = await world.register(crypto.randomUUID(), { taskId });
    const take = (attemptId: string) => pod.api.takeErrand(taskId, { leaseId: pod.id, attemptId });
    await pod.sync();
    await expect(take(crypto.randomUUID())).rejects.toMatchObject(forbidden);
    await pod.api.finishErrand(taskId, { attemptId: pod.id, ok: false, message: "Busy." });
    for (let minutes = 0; (await world.launcher.sync()).errands.length === 0; minutes++) {
      expect(minutes).toBeLessThan(120);
      await world.advance("1m");
      await pod.sync();
    }
    expect((await pod.sync()).revoked).toBe(false);
    expect((await take(pod.id)).spec).toBeNull();
  });

  test("whose pod does not start says why, and is closed to that pod", async () => {
    const { world, taskId, worktree } = await offered();
    const pod = await world.register(crypto.randomUUID(), { taskId });
    expect(await pod.report({ reason: pull, isOver: true })).toBe("unwanted");
    expect(await worktree()).toMatchObject({
      state: "ready",
      problem: `Its pod did not start. ${pull}`,
    });
    expect((await pod.sync()).revoked).toBe(true);
  });
});
