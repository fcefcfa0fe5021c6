import { describe, expect, test } from "vitest";
import { Agent, WorkspaceStrategy } from "../../../lib/model/config.js";
import type { PodPlan } from "../../../lib/model/pod-protocol.js";
import { PodSettings } from "../../../lib/model/pod-settings.js";
import { jobOf } from "../../../lib/runner/kubernetes/job.js";
import { observeJobs } from "../../../lib/runner/kubernetes/observe.js";
import { lockOnVolume } from "../../../lib/runner/kubernetes/volume-lock.js";
import { volumeFoldersOf } from "../../../lib/runner/kubernetes/volumes.js";
import { podSettings } from "../../support/pods.js";
import { scratchDirectory } from "../../support/scratch.js";
import { describeWith } from "../../support/tools.js";
import { createFakeCluster } from "./fake-cluster.js";

const clone = "/data/work/checkouts/app";
const paths = {
  worktree: "/data/work/worktrees/app/APP-2",
  shared: clone,
  ephemeral: "/data/work/ephemeral/run",
};
const identity = { podId: crypto.randomUUID(), environment: "cluster", owner: "test" };

function planOf(kind: keyof typeof paths, isolation = "run", pod = {}): PodPlan {
  const agent = Agent.parse({ adapter: "process", isolation });
  return {
    settings: PodSettings.parse({ ...podSettings, ...pod }),
    issueIdentifier: "APP-2",
    run: { runId: crypto.randomUUID(), agentId: "coder", agent },
    workspace: {
      ...{ id: "id", kind, path: paths[kind], exclusive: true, branch: null, parentBranch: null },
      ...{ movedFrom: null, checkout: { path: clone, repoUrl: null } },
      strategy: WorkspaceStrategy.parse({}),
    },
  };
}

const subPathsOf = (plan: PodPlan) =>
  volumeFoldersOf(plan)
    .map(({ subPath }) => subPath.replace(/-[0-9a-f]{20}$/, ""))
    .join(" ");

test.each([
  ["worktree", "workspace", "folders/app folders/APP-2 state/APP-2 saved/APP-2"],
  ["worktree", "run", "folders/app folders/APP-2 state/APP-2 saved/APP-2"],
  ["ephemeral", "run", "folders/app saved/APP-2"],
  ["shared", "shared", "folders/app state/app homes/coder.kubernetes caches/coder.kubernetes"],
] as const)("a %s folder under isolation: %s mounts %s", (kind, isolation, subPaths) => {
  expect(subPathsOf(planOf(kind, isolation))).toBe(subPaths);
});

test("a merge mounts the worktree that it merges into, and not its issue's", () => {
  const merge = { env: {}, parentPath: "/data/work/worktrees/app/APP-1" };
  const plan = { ...planOf("worktree"), merge };
  expect(subPathsOf(plan)).toBe("folders/app folders/APP-1 state/APP-2 saved/APP-2");
});

test("a template adds to the pod and changes its defaults, but not what Wakelock needs", () => {
  const run = { name: "run", args: ["other"], env: [{ name: "A", value: "1" }] };
  const template = {
    metadata: { labels: { team: "a", "wakelock/owner": "other" } },
    spec: { restartPolicy: "Always", securityContext: { runAsUser: null }, containers: [run] },
  };
  const job = JSON.parse(JSON.stringify(jobOf(identity, planOf("shared", "run", { template }))));
  const { metadata, spec } = job.spec.template;
  expect(metadata.labels).toMatchObject({ team: "a", "wakelock/owner": "test" });
  expect(spec).toMatchObject({ restartPolicy: "Never", automountServiceAccountToken: false });
  expect([spec.securityContext.runAsUser, spec.securityContext.runAsNonRoot]).toEqual([
    undefined,
    true,
  ]);
  expect(spec.containers).toMatchObject([
    { image: "agents:1", args: expect.arrayContaining(["--pod"]), env: [{ name: "A" }, {}] },
  ]);
});

test.each([
  [{ volumeClaim: "My Claim" }, "lower-case letters"],
  [{ namespace: "a/b" }, "lower-case letters"],
  [{ resources: { limits: { memory: "4 GB" } } }, "such as 2, 500m or 4Gi"],
  [{ template: { spec: { shareProcessNamespace: true } } }, "must be false"],
  [{ template: { containers: [] } }, "containers"],
])("the pod %j is refused", (pod, advice) => {
  expect(PodSettings.safeParse({ ...podSettings, ...pod }).error!.issues[0]!.message).toContain(
    advice,
  );
});

describe("what the cluster shows", () => {
  const container = (name: string, state: object) => [{ name, state }];
  const killed = { terminated: { reason: "OOMKilled", exitCode: 137 } };
  const evicted = { type: "DisruptionTarget", status: "True", reason: "EvictionByEvictionAPI" };
  test.each([
    [
      { initContainerStatuses: container("prepare", { waiting: { reason: "PodInitializing" } }) },
      null,
      false,
    ],
    [{ initContainerStatuses: container("prepare", { terminated: { exitCode: 0 } }) }, null, false],
    [
      { initContainerStatuses: container("prepare", { waiting: { reason: "ErrImagePull" } }) },
      "ErrImagePull",
      false,
    ],
    [
      { containerStatuses: container("run", killed) },
      "OOMKilled: The container run ran out of memory.",
      true,
    ],
    [{ phase: "Running", containerStatuses: container("sidecar", killed) }, null, false],
    [
      { phase: "Failed", reason: "Evicted", message: "Low on disk." },
      "Evicted: Low on disk.",
      true,
    ],
    [{ phase: "Running", conditions: [evicted] }, "EvictionByEvictionAPI", true],
  ])("%j is reported as %s", async (status, reason, isOver) => {
    const cluster = createFakeCluster();
    await cluster.call("POST", "/namespaces/agents/jobs", jobOf(identity, planOf("shared")));
    cluster.setPod(cluster.items.jobs[0], status);
    const reports = await observeJobs(cluster, "agents", "test");
    expect(reports.get(identity.podId)).toMatchObject({ reason, isOver });
    expect((await observeJobs(cluster, "agents", "another")).size).toBe(0);
  });
});

describeWith("util-linux", "a lock on the volume", () => {
  test("has one holder at a time, and a waiter can give up", async () => {
    const directory = scratchDirectory();
    const lock = (name: string, checkWanted = () => {}) =>
      lockOnVolume(directory, name, checkWanted);
    const release = await lock("repository");
    (await lock("clone"))();
    let checks = 0;
    const impatient = lock("repository", () => {
      if (++checks > 10) throw new Error("Stopped");
    });
    await expect(impatient).rejects.toThrow("Stopped");
    const next = lock("repository");
    release();
    (await next)();
  });
});
