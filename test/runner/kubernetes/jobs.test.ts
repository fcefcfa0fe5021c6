import { expect, test } from "vitest";
import { Jobs } from "../../../lib/runner/kubernetes/jobs.js";
import { createPodWorld, podConfig } from "../../support/pods.js";
import { createFakeCluster } from "./fake-cluster.js";

test.each([{ volumeClaim: "other" }, { namespace: "other" }])(
  "a run that was admitted to the old volume gets no Job after a change to %j",
  async (change) => {
    const world = await createPodWorld();
    const cluster = createFakeCluster();
    const jobs = new Jobs({
      ...{ cluster, client: world.runnerApi, url: "http://plane", environment: "cluster" },
      ...{ runnerToken: "token", env: {}, secrets: { get: () => undefined, readValues: () => [] } },
      log: { info() {}, warn() {}, error: console.error },
    });
    await world.apply(podConfig(change));
    const issue = await world.issue({ project: "app" });
    const { runId, claimId } = (await world.launcher.sync()).offered[0]!;

    await jobs.launch({ leaseId: world.launcher.leaseId, volume: "agents/work" }, claimId, {
      runId,
    });
    expect(cluster.items.jobs).toEqual([]);
    expect(await world.run(issue)).toMatchObject({
      ...{ status: "deferred", attempt: 0 },
      pod: { reason: expect.stringContaining("volume has changed") },
    });
  },
);
