/**
 * A launcher is a runner that hands its runs and teardowns to pods. It holds a lease like any
 * other, and runs quota hooks itself, since they change the secrets that it keeps.
 */

import { createRunnerClient } from "../../client/runner-client.js";
import { secondMs } from "../../model/duration.js";
import { messageOf } from "../../model/fields.js";
import type { PodWork } from "../../model/pod-protocol.js";
import type { PodSettings } from "../../model/pod-settings.js";
import type { SyncReply } from "../../model/protocol.js";
import { pause } from "../../system/pause.js";
import { resolveDataDirectories } from "../machine/data-directories.js";
import { openSecrets } from "../machine/secrets.js";
import type { RunnerHandle, SupervisorPorts } from "../ports.js";
import { type RunnerOptions, startRunner } from "../runner.js";
import { type Cluster, findCluster } from "./cluster.js";
import { Jobs, type Synced } from "./jobs.js";
import { describe } from "./observe.js";
import { pathInPod, podRoot, volumeNameOf } from "./volumes.js";

const observeEveryMs = secondMs;
const restRatio = 5;
/** Teardowns take no slot of the environment, so this keeps them from filling the cluster. */
const maxTeardowns = 4;

export function startLauncher(options: RunnerOptions, cluster = findCluster()): RunnerHandle {
  if (!cluster) {
    throw new Error(
      `The runs of ${options.environment} go to pods, so its runner must be in the cluster, with ` +
        "a service account. Apply deploy/kubernetes/launcher.yaml.",
    );
  }
  const launcher = new Launcher(options, cluster);
  const runner = startRunner(options, (ports) => launcher.adapt(ports));
  const over = new AbortController();
  void Promise.allSettled([runner.done]).then(() => over.abort());
  const following = runner.ready.then(() => launcher.follow(over.signal));
  const done = Promise.all([runner.done, following]).then(() => undefined);
  void Promise.allSettled([done]);
  return { ready: runner.ready, drain: runner.drain, stop: runner.stop, done };
}

class Launcher {
  private readonly jobs: Jobs;
  /** The claims on offer that this process has launched, or is launching. */
  private claims = new Set<string>();
  /** The ids of the pods of the teardowns that this process has launched, by task. */
  private readonly teardowns = new Map<string, { podId: string; isLaunched: boolean }>();
  private settings: PodSettings | undefined;
  private leaseMs = Number.POSITIVE_INFINITY;
  /** Why the cluster cannot be used. */
  private problem: string | undefined;

  constructor(
    private readonly options: RunnerOptions,
    private readonly cluster: Cluster,
  ) {
    this.jobs = new Jobs({
      ...options,
      cluster,
      client: createRunnerClient(options),
      env: options.env ?? process.env,
      secrets: openSecrets(resolveDataDirectories(options.dataDirectory).dataDirectory),
      runnerToken: options.token,
    });
  }

  adapt(ports: SupervisorPorts): SupervisorPorts {
    const { client, machine, environment } = ports;
    return {
      ...ports,
      machine: {
        ...machine,
        describe: (paths) => {
          const { host, capabilities = [] } = machine.describe([]);
          return {
            host,
            volume: volumeNameOf(this.settings, this.cluster.namespace),
            root: podRoot,
            realPaths: Object.fromEntries(paths.map((path) => [path, pathInPod(path)])),
            capabilities: [...capabilities, "pod"],
          };
        },
      },
      client: {
        ...client,
        getRunnerSetup: async (...args) => {
          const setup = await client.getRunnerSetup(...args);
          this.settings = "pod" in setup.environment ? setup.environment.pod : undefined;
          return setup;
        },
        sync: async (request, options) => {
          const noPod = `Its runner only launches pods, and ${environment} has no \`pod\` in the config.`;
          const shortage = request.shortage ?? (this.settings ? this.problem : noPod);
          const reply = await client.sync({ ...request, shortage }, options);
          return this.takeWork(request, reply, ports.ids.uuid);
        },
      },
    };
  }

  async follow(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const namespace = this.settings?.namespace ?? this.cluster.namespace;
      const ending = [...this.teardowns].filter(([, { isLaunched }]) => isLaunched);
      const startedAtMs = performance.now();
      try {
        const reports = await this.jobs.observe(namespace);
        this.setProblem(undefined);
        for (const [taskId, { podId }] of ending) {
          if (!reports.has(podId)) this.teardowns.delete(taskId);
        }
        await this.jobs.reconcile(namespace, reports, this.leaseMs);
        await this.jobs.reconcileOthers(namespace, this.leaseMs);
      } catch (error) {
        this.setProblem(
          describe({ message: `The launcher cannot read its Jobs: ${messageOf(error)}.` }),
        );
      }
      // Long lists are read less often, but still often enough to extend the claims.
      const restMs = Math.max(observeEveryMs, restRatio * (performance.now() - startedAtMs));
      await pause(Math.min(restMs, this.leaseMs / 4), signal);
    }
  }

  /** Launches the runs and teardowns of a reply, and returns the rest for the supervisor. */
  private takeWork(synced: Synced, reply: SyncReply, uuid: () => string): SyncReply {
    this.leaseMs = reply.leaseMs;
    const known = this.claims;
    this.claims = new Set(reply.offered.map(({ claimId }) => claimId));
    for (const { runId, claimId } of reply.offered) {
      if (known.has(claimId)) continue;
      void this.launch(synced, claimId, { runId }).then((ok) => ok || this.claims.delete(claimId));
    }
    const isTeardown = (taskId: string): boolean => taskId.startsWith("teardown:");
    for (const taskId of reply.errands.filter(isTeardown)) {
      if (this.teardowns.has(taskId) || this.teardowns.size >= maxTeardowns) continue;
      const teardown = { podId: uuid(), isLaunched: false };
      this.teardowns.set(taskId, teardown);
      void this.launch(synced, teardown.podId, { taskId }).then(() => {
        teardown.isLaunched = true;
      });
    }
    return { ...reply, offered: [], errands: reply.errands.filter((id) => !isTeardown(id)) };
  }

  /** Returns false if the control plane did not answer. The next sync offers the work again. */
  private async launch(synced: Synced, podId: string, work: PodWork): Promise<boolean> {
    try {
      await this.jobs.launch(synced, podId, work);
      return true;
    } catch (error) {
      this.options.log.warn("Could not launch a pod", { ...work, error: messageOf(error) });
      return false;
    }
  }

  private setProblem(problem: string | undefined): void {
    const { log } = this.options;
    if (problem !== undefined && this.problem === undefined) log.warn(problem);
    if (problem === undefined && this.problem !== undefined) log.info("The cluster answers again");
    this.problem = problem;
  }
}
