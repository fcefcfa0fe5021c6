import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Service } from "../../model/config.js";
import { secondMs, toMs } from "../../model/duration.js";
import { messageOf } from "../../model/fields.js";
import type { ServiceAddress } from "../adapters/adapter.js";
import type { RunEnvironment } from "../environments/run-environment.js";
import { errorOutputOf } from "../git/git.js";
import { loopback, releasePort, reservePort } from "../machine/loopback-ports.js";
import type { Env } from "../machine/programs.js";
import type { RunContext } from "../processes/run-context.js";
import { RunFailure } from "../processes/run-failure.js";

const probeEveryMs = 50;
const probeTimeoutMs = 5 * secondMs;

interface ServiceEnding {
  readonly output: string;
  /** Why the service could not be started. */
  readonly cause?: unknown;
}

/** Starts a project's services in order, each when the last is ready. `env` has their addresses. */
export async function startServices(
  { context, launch }: RunEnvironment,
  services: Readonly<Record<string, Service>>,
): Promise<{ addresses: ServiceAddress[]; env: Env }> {
  const stopping = new AbortController();
  const addresses: ServiceAddress[] = [];
  const env: Record<string, string> = {};
  const endings: Promise<ServiceEnding>[] = [];

  context.defer(async () => {
    stopping.abort();
    await Promise.all(endings);
    for (const { port } of addresses) releasePort(port);
  });

  for (const [name, service] of Object.entries(services)) {
    const port = await reservePort();
    const address = { name, port, url: `http://${loopback}:${port}` };
    addresses.push(address);
    const prefix = `WAKELOCK_SERVICE_${name.toUpperCase().replaceAll("-", "_")}`;
    Object.assign(env, { [`${prefix}_URL`]: address.url, [`${prefix}_PORT`]: String(port) });

    context.log(`Starting the service ${name} on port ${port}: ${service.command}`);
    const command = launch(["/bin/sh", "-c", service.command], { ...env, PORT: String(port) });
    const ending = context.exec({ ...command, output: "log", signal: stopping.signal }).then(
      (result) => ({ output: errorOutputOf(result) }),
      (cause: unknown) => ({ output: messageOf(cause), cause }),
    );
    endings.push(ending);
    await waitUntilReady(context, service, address, ending);
  }

  return { addresses, env };
}

async function waitUntilReady(
  context: RunContext,
  { readyPath, readyTimeout }: Service,
  { name, port, url }: ServiceAddress,
  ending: Promise<ServiceEnding>,
): Promise<void> {
  const deadline = performance.now() + toMs(readyTimeout);
  let ended: ServiceEnding | undefined;
  void ending.then((how) => {
    ended = how;
  });
  for (;;) {
    const probe = readyPath === undefined ? probePort(port) : probeUrl(url + readyPath);
    const problem = await probe.then(
      () => undefined,
      (cause: unknown) => ({ cause }),
    );
    context.signal.throwIfAborted();
    if (ended !== undefined) {
      throw new RunFailure(
        "service_failed",
        `The service ${name} ended before it was ready: ${ended.output}\n` +
          "Its command must stay in the foreground.",
        { cause: ended.cause },
      );
    }
    if (problem === undefined) return;
    if (performance.now() > deadline) {
      throw new RunFailure(
        "service_failed",
        `The service ${name} was not ready within ${readyTimeout} (${messageOf(problem.cause)}). ` +
          `It must listen on ${loopback}, on the port in $PORT. ` +
          "If it is only slow, raise its readyTimeout.",
        problem,
      );
    }
    await sleep(probeEveryMs);
  }
}

async function probePort(port: number): Promise<void> {
  const socket = connect(port, loopback);
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(probeTimeoutMs) });
  } finally {
    socket.destroy();
  }
}

async function probeUrl(url: string): Promise<void> {
  // A redirect is not followed: a confined service could send the runner anywhere.
  const signal = AbortSignal.timeout(probeTimeoutMs);
  const response = await fetch(url, { redirect: "manual", signal });
  await response.body?.cancel();
  if (response.status >= 400) throw new Error(`${url} answered ${response.status}`);
}
