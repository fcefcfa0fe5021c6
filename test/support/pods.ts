/** A `World` whose environment `cluster` has `pod`. The test plays its launcher and its pods. */
import { createRunnerClient } from "../../lib/client/runner-client.js";
import type { ConfigInput } from "../../lib/model/config.js";
import type { PodReport, PodWork } from "../../lib/model/pod-protocol.js";
import { Capability, type Ending } from "../../lib/model/protocol.js";
import { formatToken, hashToken } from "../../lib/model/token.js";
import { createWorld } from "./world.js";

export const podSettings = { image: "agents:1", volumeClaim: "work" };

export function podConfig(pod = {}, environment = {}): ConfigInput {
  const cluster = { kind: "kubernetes" as const, pod: { ...podSettings, ...pod }, ...environment };
  return {
    settings: { forceKubernetes: "cluster", worktreeRetention: "1m" },
    environments: { local: { kind: "local" }, cluster },
  };
}

export async function createPodWorld(
  config = podConfig(),
  options: Parameters<typeof createWorld>[1] = {},
) {
  const world = await createWorld(config, options);
  const launcher = await world.connect("cluster", "agents/work", [...Capability.options]);

  /** Registers a pod, as the launcher would. Its `name` tells it from a Job's second pod. */
  async function register(id: string, work: PodWork, secret = "b") {
    const token = formatToken({ kind: "wlp", id }, secret.repeat(32));
    const request = {
      leaseId: launcher.leaseId,
      work,
      namespace: "agents",
      tokenHash: hashToken(token),
    };
    const { plan } = await world.runnerApi.registerPod(id, request);
    const api = createRunnerClient(world.options(token));
    const runId = "runId" in work ? work.runId : "";
    const own = { leaseId: id, claimId: id };
    const sync = (extra = {}) =>
      api.sync({
        ...{ protocol: 1, environment: "cluster", leaseId: id, host: "pod-1", draining: false },
        ...{ volume: "pod-1", root: "/", realPaths: {}, running: [] },
        capabilities: [...Capability.options],
        ...extra,
      });
    return {
      ...{ id, runId, token, plan, api, sync },
      async start() {
        await sync();
        return (await api.startRun(runId, { ...own, tokenHash: "c".repeat(64) })).spec;
      },
      async finish(ending: Ending = { outcome: "succeeded" }) {
        await api.finishRun(runId, { ...own, ending, worktreeMade: true });
        await world.settle();
      },
      async report(report: Partial<PodReport> = {}) {
        const body = { name: "pod-1", reason: null, isOver: false, ...report };
        const { state } = await world.runnerApi.reportPod(id, body);
        await world.settle();
        return state;
      },
    };
  }

  /** Registers a pod for the last claim on offer. */
  async function launch() {
    await world.settle();
    const { runId, claimId } = (await launcher.sync()).offered.at(-1)!;
    return register(claimId, { runId });
  }
  const why = async (issue: { id: string }) =>
    (await world.client.explainIssue(issue.id)).steps[0]!;
  return Object.assign(world, { launcher, register, launch, why });
}
