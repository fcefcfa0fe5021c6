/** The supervisor alone, under a virtual clock, with runs that end when a test says so. */
import { randomUUID } from "node:crypto";
import { setImmediate as settle } from "node:timers/promises";
import type { RunnerClient } from "../../../lib/client/runner-client.js";
import type { Ending, RunProgress, RunResult } from "../../../lib/model/protocol.js";
import { runnerEndpoints } from "../../../lib/model/runner-endpoints.js";
import type { Instant } from "../../../lib/runner/guard/deadline.js";
import type {
  AbandonedLease,
  LeaseScope,
  ReceiveNotification,
  RunCalls,
  RunReport,
} from "../../../lib/runner/ports.js";
import { startSupervisor } from "../../../lib/runner/supervisor/supervisor.js";
import { createFakePlane, type FakePlane, specOf } from "./fake-plane.js";
import { recordingLog } from "./rig.js";

interface VirtualRun {
  claimId: string;
  token: string;
  stops: Ending[];
  isLive: boolean;
  calls: RunCalls;
  progress(progress: RunProgress): void;
  end(ending: Ending, rest?: Partial<RunResult>): void;
}

function createClock() {
  const time = { monotonicMs: 0, wallMs: 1_000_000 };
  const timers = new Set<{ atMs: number; callback: () => void }>();
  const jumpTo = (atMs: number) => {
    time.wallMs += atMs - time.monotonicMs;
    time.monotonicMs = atMs;
  };
  return {
    time,
    timers,
    now: () => ({ ...time }),
    after(ms: number, callback: () => void) {
      const timer = { atMs: time.monotonicMs + ms, callback };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
    async advance(ms: number) {
      const endMs = time.monotonicMs + ms;
      for (;;) {
        await settle();
        const [next] = [...timers].sort((a, b) => a.atMs - b.atMs);
        if (!next || next.atMs > endMs) return jumpTo(endMs);
        timers.delete(next);
        jumpTo(next.atMs);
        next.callback();
      }
    },
  };
}

function clientOf(plane: FakePlane) {
  const calls = Object.entries(runnerEndpoints).map(([name, { path }]) => {
    const call = (id: string, input: unknown, { signal }: { signal: AbortSignal }) =>
      new Promise((resolve, reject) => {
        const abort = () => reject(signal.reason);
        signal.addEventListener("abort", abort);
        const reply = plane.call(name as never, id, input).then(resolve, reject);
        void reply.then(() => signal.removeEventListener("abort", abort));
      });
    return [name, path.includes("{") ? call : call.bind(null, "")];
  });
  return Object.fromEntries(calls) as RunnerClient;
}

interface Options {
  plane?: FakePlane;
  abandoned?: AbandonedLease[];
  drainMs?: number;
  shortage?: string;
  receiveNotification?: ReceiveNotification;
  /** In place of the runs that a test ends. */
  run?: LeaseScope["run"];
}

export async function superviseVirtually(options: Options = {}) {
  const { plane = createFakePlane(), abandoned = [], drainMs } = options;
  const clock = createClock();
  const log = recordingLog();
  const runs: VirtualRun[] = [];
  const deadlines: Instant[] = [];
  const saved = new Map<string, RunReport>();
  const forgotten: string[] = [];

  const machine = { shortage: options.shortage };

  async function openLeaseScope(): Promise<LeaseScope> {
    if (machine.shortage) throw new Error("ENOSPC");
    const own: VirtualRun[] = [];
    let isClosed = false;
    return {
      renew: (deadline) => void deadlines.push(deadline),
      isIntact: () => !isClosed,
      runTask: async () => ({ ok: true }),
      run({ claimId }, token, progress, calls) {
        const run: VirtualRun = {
          claimId,
          token,
          progress,
          calls,
          stops: [],
          isLive: true,
          end: () => undefined,
        };
        const result = new Promise<RunResult>((resolve) => {
          run.end = (ending, rest) => {
            run.isLive = false;
            resolve({ ...rest, ending });
          };
        });
        runs.push(run);
        own.push(run);
        const stop = (ending: Ending) => void run.stops.push(ending);
        return { result, stop, silentForMs: () => 7 };
      },
      ...(options.run && { run: options.run }),
      async close() {
        isClosed = true;
        for (const run of own) run.end({ outcome: "lost", cause: "fenced" });
      },
    };
  }

  const runner = startSupervisor(
    {
      environment: "local",
      client: clientOf(plane),
      clock,
      log,
      receiveNotification: options.receiveNotification,
      ids: { uuid: randomUUID, random: () => 0, secret: () => "a".repeat(32) },
      machine: {
        openLeaseScope: openLeaseScope,
        recover: async () => abandoned,
        findShortage: () => machine.shortage,
        describe: (paths) => {
          const realPaths = Object.fromEntries(paths.map((path) => [path, `/real${path}`]));
          return { host: "here", volume: "here", root: "/data", realPaths };
        },
      },
      results: {
        save: (report) => void saved.set(report.claimId, report),
        remove: (report) => void saved.delete(report.claimId),
        forgetLease: async (leaseId) => void forgotten.push(leaseId),
      },
    },
    drainMs,
  );
  await clock.advance(0);
  const offer = () => plane.offer(specOf({}, {}));

  /** Offers a run, and stops the clock at the sync that starts it. */
  async function startOne() {
    const offered = offer();
    while (offered.starts.length === 0) await clock.advance(50);
    return { offered, run: runs.at(-1)! };
  }

  return { runner, machine, plane, clock, log, runs, deadlines, saved, forgotten, offer, startOne };
}
