/**
 * The runner's side of the protocol, with none of the control plane's rules: it offers whatever a
 * test gives it, takes no lock and revokes only when told. So what keeps runs apart is the runner.
 */

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { ApiError } from "../../../lib/client/transport.js";
import { Agent, Environment, WorkspaceStrategy } from "../../../lib/model/config.js";
import { endpointHeader } from "../../../lib/model/headers.js";
import type {
  CandidateRequest,
  FinishRequest,
  LogChunk,
  ProgressRequest,
  RunnerTaskResult,
  RunnerTaskSpec,
  RunSpec,
  StartRequest,
  SyncReply,
  SyncRequest,
} from "../../../lib/model/protocol.js";
import { runnerEndpoints } from "../../../lib/model/runner-endpoints.js";

export interface FakeRun {
  spec: RunSpec;
  environment: string;
  starts: StartRequest[];
  stop: string | null;
  log: Buffer;
  diff?: Buffer;
  candidates?: CandidateRequest[];
  progress?: ProgressRequest;
  result?: FinishRequest;
}

type CallName = keyof typeof runnerEndpoints;
export type Interceptor = (perform: () => Promise<unknown>, body?: unknown) => Promise<unknown>;

const environment = Environment.parse({ kind: "local" });

export const unavailable = () => new ApiError(503, "unavailable", "The store is down");

/** Wakelock's own answer, where a bare `ApiError` is a proxy's. */
export const refusal = (status: number, code: string, message: string) =>
  new ApiError(status, code, message, { fromEndpoint: true });

export function specOf(agent: object, workspace: Partial<RunSpec["workspace"]>): RunSpec {
  return {
    runId: randomUUID(),
    claimId: randomUUID(),
    agentId: "coder",
    agent: Agent.parse({ adapter: "process", ...agent }),
    environment,
    project: null,
    services: {},
    role: "taskless",
    wakeReason: "on_demand",
    wakeReasons: ["on_demand"],
    notes: [],
    omittedNotes: 0,
    retryOfRunId: null,
    issue: null,
    comments: [],
    omittedComments: 0,
    workspace: {
      ...{ id: "managed:coder", kind: "managed", path: "/nowhere", exclusive: true },
      ...{ checkout: null, branch: null, parentBranch: null, movedFrom: null },
      strategy: WorkspaceStrategy.parse({}),
      ...workspace,
    },
    concurrentHolders: [],
    session: null,
    remainingBudget: { costUsd: null, tokens: null },
  };
}

export function createFakePlane({ leaseMs = 120_000, hasLongPoll = false } = {}) {
  const runs = new Map<string, FakeRun>();
  const tasks = new Map<
    string,
    { spec: RunnerTaskSpec; taken?: boolean; result?: RunnerTaskResult }
  >();
  const state = { rings: 0, revision: "1", paths: [] as string[], takesLogWithResult: true };
  const syncs: SyncRequest[] = [];
  const revoked = new Set<string>();
  const calls: { name: CallName; id: string }[] = [];
  const intercept: Partial<Record<CallName, Interceptor>> = {};
  const waiters: (() => void)[] = [];
  const refOf = ({ spec: { runId, claimId } }: FakeRun) => ({ runId, claimId });

  function notify() {
    state.rings++;
    for (const wake of waiters.splice(0)) wake();
  }

  const handlers = {
    getRunnerSetup: () => ({ revision: state.revision, environment, paths: state.paths }),
    async awaitDoorbell(_: string, { after }: { after: number }) {
      if (after === state.rings) await new Promise<void>((wake) => waiters.push(wake));
      return { rings: state.rings };
    },
    sync(_: string, request: SyncRequest): SyncReply {
      syncs.push(request);
      const live = [...runs.values()].filter((run) => !run.result);
      return {
        revoked: revoked.has(request.leaseId),
        leaseMs,
        revision: state.revision,
        assigned: live
          .filter((run) => run.starts[0]?.leaseId === request.leaseId)
          .map((run) => ({ ...refOf(run), stop: run.stop })),
        offered: live
          .filter((run) => run.starts.length === 0 && run.environment === request.environment)
          .map(refOf),
        errands: [...tasks].filter(([, { taken }]) => !taken).map(([id]) => id),
        takesLogWithResult: state.takesLogWithResult || undefined,
        rings: hasLongPoll ? state.rings : null,
      };
    },
    releaseLease(id: string) {
      revoked.add(id);
      return { accepted: true };
    },
    startRun(_: string, request: StartRequest) {
      const run = runs.get(request.claimId)!;
      run.starts.push(request);
      return { spec: run.starts[0]?.leaseId === request.leaseId ? run.spec : null };
    },
    appendLog(id: string, { offset, text }: LogChunk) {
      const run = [...runs.values()].findLast(({ spec }) => spec.runId === id)!;
      if (offset > run.log.length) throw refusal(400, "gap", "The chunk leaves a gap");
      run.log = Buffer.concat([run.log.subarray(0, offset), Buffer.from(text)]);
      return { accepted: true };
    },
    appendDiff(id: string, { offset, text }: LogChunk) {
      const run = [...runs.values()].findLast(({ spec }) => spec.runId === id)!;
      const { diff = Buffer.alloc(0) } = run;
      if (offset > diff.length) throw refusal(400, "gap", "The chunk leaves a gap");
      if (!run.result) run.diff = Buffer.concat([diff.subarray(0, offset), Buffer.from(text)]);
      return { accepted: !run.result };
    },
    recordCandidate(_: string, request: CandidateRequest) {
      const run = runs.get(request.claimId)!;
      run.candidates = [...(run.candidates ?? []), request];
      return { outcome: "recorded" };
    },
    reportProgress(_: string, request: ProgressRequest) {
      runs.get(request.claimId)!.progress = request;
      return { accepted: true };
    },
    finishRun(id: string, { log, ...request }: FinishRequest) {
      if (log && state.takesLogWithResult)
        handlers.appendLog(id, { ...log, leaseId: request.leaseId });
      runs.get(request.claimId)!.result ??= request;
      return { accepted: true };
    },
    takeErrand(id: string) {
      return { spec: Object.assign(tasks.get(id)!, { taken: true }).spec };
    },
    finishErrand(id: string, result: RunnerTaskResult) {
      tasks.get(id)!.result = result;
      return { accepted: true };
    },
  };

  /** As the API would, it refuses a body that the schema does. */
  async function call(name: CallName, id: string, input: unknown = {}) {
    calls.push({ name, id });
    const body = runnerEndpoints[name].input.safeParse(input);
    if (!body.success) throw refusal(400, "invalid_request", body.error.message);
    const perform = async () => handlers[name](id, body.data as never);
    return intercept[name]?.(perform, body.data) ?? perform();
  }

  return {
    ...{ state, syncs, revoked, calls, intercept, call, notify },
    count: (name: CallName) => calls.filter((call) => call.name === name).length,
    offer(spec: RunSpec, environment = "local") {
      const run: FakeRun = { spec, environment, starts: [], stop: null, log: Buffer.alloc(0) };
      runs.set(spec.claimId, run);
      notify();
      return run;
    },
    stop(run: FakeRun) {
      run.stop = "cancelled_by_operator";
      notify();
    },
    offerTask(spec: RunnerTaskSpec) {
      const task: { spec: RunnerTaskSpec; result?: RunnerTaskResult } = { spec };
      tasks.set(randomUUID(), task);
      notify();
      return task;
    },
  };
}

export type FakePlane = ReturnType<typeof createFakePlane>;

export async function serveOnLoopback(plane: FakePlane) {
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, "http://127.0.0.1");
    const [name, id] = Object.entries(runnerEndpoints).flatMap(([name, { path }]) => {
      const match = new RegExp(`^${path.replace("{id}", "([^/]+)")}$`).exec(pathname);
      return match ? [name, match[1] ?? ""] : [];
    });
    try {
      const body = await text(request);
      const input = body ? JSON.parse(body) : Object.fromEntries(searchParams);
      response.end(JSON.stringify(await plane.call(name as CallName, id!, input)));
    } catch (error) {
      const { status = 500, code = "fault", message, fromEndpoint } = error as ApiError;
      if (fromEndpoint) response.setHeader(endpointHeader, "1");
      response.writeHead(status).end(JSON.stringify({ error: { code, message } }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
