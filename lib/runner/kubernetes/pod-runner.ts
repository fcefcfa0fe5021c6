/** The runner in a pod. It holds one lease, does one run or teardown, and exits. */
import { readFileSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { minuteMs } from "../../model/duration.js";
import { lookUp } from "../../model/fields.js";
import type { Log } from "../../model/log.js";
import { unless } from "../../system/os-error.js";
import { allProcesses } from "../guard/process-table.js";
import type { RunnerHandle, SupervisorPorts } from "../ports.js";
import { startRunner } from "../runner.js";
import { initCommand, podNameVariable } from "./container.js";
import { Handoff } from "./handoff.js";
import { lockOnVolume } from "./volume-lock.js";
import { podDataDirectory } from "./volumes.js";

/** A pod that cannot reach the control plane exits, so that its log says why. */
const connectTimeoutMs = minuteMs;
const killCheckMs = 10;

interface Pod {
  readonly podId: string;
  readonly name: string;
  /** Resolves when nothing that the work started is left. */
  endProcesses(): Promise<void>;
  /** There is no more to do. */
  leave(): void;
}

export function startPodRunner(environment: string, handoffFile: string, log: Log): RunnerHandle {
  const name = process.env[podNameVariable];
  if (!name || !isInOwnContainer()) {
    throw new Error("--pod is only for the Jobs that a launcher creates. Leave it out.");
  }
  const handoff = Handoff.parse(JSON.parse(readFileSync(handoffFile, "utf8")));
  // The agent has the runner's user, so it could read the file, or open Node's inspector.
  rmSync(handoffFile);
  process.on("SIGUSR1", () => undefined);

  const { url, token, podId, secrets, lockDirectory } = handoff;
  const runner: RunnerHandle = startRunner(
    {
      url,
      token,
      environment,
      log,
      dataDirectory: podDataDirectory,
      env: { ...handoff.env, ...process.env },
      secrets: { get: (key) => lookUp(secrets, key), readValues: () => Object.values(secrets) },
      lockName: (lock, checkWanted) => lockOnVolume(lockDirectory, lock, checkWanted),
    },
    (ports) => asPod(ports, { podId, name, endProcesses, leave: () => void runner.drain() }),
  );
  const timer = setTimeout(runner.stop, connectTimeoutMs);
  void Promise.allSettled([runner.ready]).then(() => clearTimeout(timer));
  return runner;
}

function asPod(ports: SupervisorPorts, pod: Pod): SupervisorPorts {
  const { client, machine } = ports;
  /** These calls free the folder. */
  const last =
    <Args extends unknown[], Reply>(call: (...args: Args) => Promise<Reply>) =>
    async (...args: Args): Promise<Reply> => {
      pod.leave();
      await pod.endProcesses();
      return call(...args);
    };
  return {
    ...ports,
    // The pod's id is that of its lease, and of its teardown's attempt.
    ids: { ...ports.ids, uuid: () => pod.podId },
    machine: {
      ...machine,
      describe(paths) {
        const { capabilities = [], ...own } = machine.describe(paths);
        return { ...own, host: pod.name, capabilities: [...capabilities, "pod"] };
      },
      async openLeaseScope(leaseId) {
        const scope = await machine.openLeaseScope(leaseId);
        const close = (): Promise<void> => scope.close().finally(pod.leave).then(pod.endProcesses);
        return { ...scope, close };
      },
    },
    client: {
      ...client,
      async sync(request, options) {
        const reply = await client.sync(request, options);
        const work = [request.running, reply.assigned, reply.offered, reply.errands];
        if (work.flat().length === 0) pod.leave();
        return reply;
      },
      finishRun: last(client.finishRun),
      finishErrand: last(client.finishErrand),
    },
  };
}

/** Only then is every other process that this one can see a part of its run. */
function isInOwnContainer(): boolean {
  const first = unless(["ENOENT", "EACCES"], () => readFileSync("/proc/1/cmdline", "utf8"));
  return process.ppid === 1 && first?.startsWith(initCommand.join("\0")) === true;
}

/** Kills even what has shed its run's marks. Only the container's init and the guard are spared. */
async function endProcesses(): Promise<void> {
  for (;;) {
    const others = (await allProcesses()).filter(
      ({ pid, parent }) => pid !== 1 && pid !== process.pid && parent !== process.pid,
    );
    const killed = others.filter(({ pid }) =>
      unless(["ESRCH", "EPERM"], () => process.kill(pid, "SIGKILL")),
    );
    if (killed.length === 0) return;
    await sleep(killCheckMs);
  }
}
