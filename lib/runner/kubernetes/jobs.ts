/** Creates a Job for each piece of work, reports on it, and deletes it. It stores nothing. */
import { createHash, createHmac } from "node:crypto";
import type { RunnerClient } from "../../client/runner-client.js";
import { secondMs } from "../../model/duration.js";
import { messageOf } from "../../model/fields.js";
import type { Log } from "../../model/log.js";
import type { PodPlan, PodReport, PodReportReply, PodWork } from "../../model/pod-protocol.js";
import type { SyncRequest } from "../../model/protocol.js";
import { formatToken, hashToken } from "../../model/token.js";
import type { BindingSources } from "../runs/run-env.js";
import { type Cluster, pathOf, unlessStatus } from "./cluster.js";
import { boundValuesOf } from "./handoff.js";
import { jobNameOf, jobOf, secretOf } from "./job.js";
import { describe, Job, observeJobs } from "./observe.js";
import { lockDirectoryOf, volumeNameOf } from "./volumes.js";

export interface JobsContext extends Omit<BindingSources, "dataDirectory"> {
  readonly cluster: Cluster;
  readonly client: RunnerClient;
  /** The API's address, which the pods use too. */
  readonly url: string;
  readonly environment: string;
  readonly log: Log;
}

/** What a launcher said in the sync that offered it the work. */
export type Synced = Pick<SyncRequest, "leaseId" | "volume">;

interface LastReport {
  readonly namespace: string;
  readonly text: string;
  readonly state: PodReportReply["state"];
  readonly atMs: number;
}

/** How often an unchanged report is repeated, at most. That of a starting pod extends its claim. */
const repeatMs = { starting: 5 * secondMs, started: 30 * secondMs, unwanted: 0 };

export class Jobs {
  private readonly owner: string;
  private readonly lastReports = new Map<string, LastReport>();
  /** Every namespace that this process has used. Jobs can outlast a change of the config. */
  private readonly namespaces = new Set<string>();
  private lastError: string | undefined;

  constructor(private readonly context: JobsContext) {
    const { url, environment } = context;
    this.owner = createHash("sha256").update(`${url} ${environment}`).digest("hex").slice(0, 32);
  }

  /** Every step can be repeated, so another launcher can complete what this one began. */
  async launch({ leaseId, volume }: Synced, podId: string, work: PodWork): Promise<void> {
    const { cluster, client, runnerToken, log } = this.context;
    // The token is derived, so that a repeat matches the Secret that is there already.
    const secret = createHmac("sha256", runnerToken).update(`pod ${podId}`).digest("hex");
    const token = formatToken({ kind: "wlp", id: podId }, secret);
    const request = { leaseId, work, namespace: cluster.namespace, tokenHash: hashToken(token) };
    const { plan } = await client.registerPod(podId, request);
    if (!plan) return;
    try {
      // The work's locks are for the volume of that sync, so its pod may mount no other.
      if (volumeNameOf(plan.settings, cluster.namespace) !== volume)
        throw new Error("The environment's volume has changed.");
      await this.create(podId, token, plan);
      log.info("Job created", { job: jobNameOf(podId), issue: plan.issueIdentifier ?? undefined });
    } catch (error) {
      const reason = describe({ message: messageOf(error) });
      log.warn("Could not create a Job", { job: jobNameOf(podId), error: reason });
      await client.reportPod(podId, { name: null, reason, isOver: true });
    }
  }

  observe(namespace: string): Promise<Map<string, PodReport>> {
    this.namespaces.add(namespace);
    return observeJobs(this.context.cluster, namespace, this.owner);
  }

  /** Follows the Jobs in the config's earlier namespaces, unless the launcher's Role has gone. */
  async reconcileOthers(current: string, leaseMs: number): Promise<void> {
    for (const namespace of this.namespaces) {
      const reports = namespace !== current && (await unlessStatus(403, this.observe(namespace)));
      if (reports) await this.reconcile(namespace, reports, leaseMs);
    }
  }

  /** Reports what is new or due, and deletes the Jobs that are unwanted. It never rejects. */
  async reconcile(
    namespace: string,
    reports: ReadonlyMap<string, PodReport>,
    leaseMs: number,
  ): Promise<void> {
    for (const [podId, last] of this.lastReports) {
      if (last.namespace === namespace && !reports.has(podId)) this.lastReports.delete(podId);
    }
    const settled = await Promise.allSettled(
      [...reports].map(([podId, report]) => this.reconcileOne(namespace, podId, report, leaseMs)),
    );
    const failure = settled.find((result) => result.status === "rejected");
    const error = failure && messageOf(failure.reason);
    if (error && error !== this.lastError) this.context.log.warn("Cannot follow a Job", { error });
    this.lastError = error;
  }

  private async reconcileOne(
    namespace: string,
    podId: string,
    report: PodReport,
    leaseMs: number,
  ): Promise<void> {
    const { cluster, client } = this.context;
    const [text, atMs, last] = [
      JSON.stringify(report),
      performance.now(),
      this.lastReports.get(podId),
    ];
    if (last?.text === text && atMs - last.atMs < Math.min(repeatMs[last.state], leaseMs / 4))
      return;
    const { state } = await client.reportPod(podId, report);
    this.lastReports.set(podId, { namespace, text, state, atMs });
    if (state !== "unwanted") return;
    // By default, a deleted Job leaves its pod running.
    const path = `${pathOf("jobs", namespace)}/${jobNameOf(podId)}?propagationPolicy=Background`;
    await unlessStatus(404, cluster.call("DELETE", path));
  }

  private async create(podId: string, token: string, plan: PodPlan): Promise<void> {
    const { cluster, url, environment } = this.context;
    const namespace = plan.settings.namespace ?? cluster.namespace;
    this.namespaces.add(namespace);
    const values = boundValuesOf(plan, this.context);
    const handoff = { url, podId, token, lockDirectory: lockDirectoryOf(plan), ...values };
    const jobs = pathOf("jobs", namespace);
    const job = jobOf({ podId, environment, owner: this.owner }, plan);
    const { body } =
      (await unlessStatus(409, cluster.call("POST", `${jobs}?fieldValidation=Strict`, job))) ??
      (await cluster.call("GET", `${jobs}/${jobNameOf(podId)}`));
    const secret = secretOf(handoff, Job.parse(body).metadata.uid);
    await unlessStatus(409, cluster.call("POST", pathOf("secrets", namespace), secret));
  }
}
