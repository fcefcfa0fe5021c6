/**
 * A whole Wakelock for end-to-end tests, on either store:
 *
 *   describe.each(stores)("on %s", (store) => {
 *     test("an issue is worked on", async () => {
 *       const wl = await install({ store, config: { agents: { coder: scripted("hold") } } });
 *       const issue = await wl.client.createIssue({ title: "Fix it", assignee: "coder" });
 *       wl.release(await wl.started(issue), "echo done");
 *       await wl.run(issue, "succeeded");
 *     });
 *   });
 *
 * The config goes through a file in `root`, so its paths are relative to that. A project's relative
 * `cwd` that does not exist is made a git repository.
 */
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { isAbsolute, join } from "node:path";
import { onTestFailed, onTestFinished } from "vitest";
import { loadConfig } from "../../lib/cli/config/load.js";
import { devConnectionFile, readConnectionFile } from "../../lib/cli/connection-file.js";
import { type InstanceOptions, startInstance } from "../../lib/cli/dev/instance.js";
import { createClient } from "../../lib/client/client.js";
import type { ConfigInput } from "../../lib/model/config.js";
import type { LogFields } from "../../lib/model/log.js";
import { type CliProcess, type SpawnOptions, spawnCli } from "./installation-process.js";
import { observe } from "./installation-waits.js";
import { createRepository } from "./scratch.js";

export { type Mark, overlaps, scripted } from "./installation-agent.js";
export { isAlive, onHost } from "./installation-process.js";

/** `test:localstack` names an endpoint, and has no need to test SQLite again. */
export const stores = process.env.WAKELOCK_TEST_AWS_ENDPOINT
  ? ["aws" as const]
  : (["sqlite", "aws"] as const);

export interface InstallationOptions {
  /** @default "sqlite" */
  store?: "sqlite" | "aws";
  /** A function gets `root`, and may put files there. */
  config: ConfigInput | ((root: string) => ConfigInput);
  /** False starts no runner: see `spawnRunner`. */
  runner?: boolean;
  wrapStore?: InstanceOptions["wrapStore"];
}

export type Installation = Awaited<ReturnType<typeof startInstallation>>;

/** An installation in this process, for the current test. If that fails, its log is shown. */
export async function install(options: InstallationOptions) {
  const installation = await startInstallation(options);
  onTestFinished(installation.close);
  onTestFailed(() => console.log(installation.logs.map((line) => JSON.stringify(line)).join("\n")));
  return installation;
}

/** As `install`, for several tests to share: call `close` in `afterAll`. */
export async function startInstallation(options: InstallationOptions) {
  const site = await prepareSite(options);
  const logs: { level: string; message: string; fields?: LogFields }[] = [];
  const at = (level: string) => (message: string, fields?: LogFields) =>
    void logs.push({ level, message, fields });
  const start = async () =>
    startInstance({
      config: (await loadConfig(site.configFile)).config,
      dataDirectory: site.data,
      port: 0,
      withRunners: options.runner ?? true,
      aws: site.aws,
      wrapStore: options.wrapStore,
      log: { info: at("info"), warn: at("warn"), error: at("error") },
    });
  const instance = await start().catch(async (error) => {
    await site.close();
    throw error;
  });
  return {
    ...connectTo(site, instance),
    plane: instance.plane,
    /** Of the control plane and of the runners in this process. */
    logs,
    async apply(config: ConfigInput) {
      site.writeConfig(config);
      await instance.apply((await loadConfig(site.configFile)).config);
    },
    close: () => site.close(instance.stop),
  };
}

/** The built `wakelock dev` as a process of its own, for the current test. */
export async function installAsProcess(
  options: Omit<InstallationOptions, "wrapStore"> & Pick<SpawnOptions, "cli">,
) {
  const site = await prepareSite(options);
  onTestFinished(() => site.close());
  const flags = [
    ...(options.runner === false ? ["--no-runner"] : []),
    ...(site.aws ? ["--aws-endpoint", site.aws.endpoint, "--aws-name", site.aws.name] : []),
  ];
  const first = await site.spawnDev(["--data", site.data, "--port", "0", ...flags], {
    cli: options.cli,
  });
  const { port } = new URL(first.url);
  return {
    ...connectTo(site, first),
    dev: first.dev,
    /** Starts this tree's `dev` on the same data and port, once the last has exited. */
    restart: () => site.spawnDev(["--data", site.data, "--port", port, ...flags]),
  };
}

type RunnerOptions = SpawnOptions & { environment?: string; data?: string };

type Site = Awaited<ReturnType<typeof prepareSite>>;

function connectTo(site: Site, { url, token }: { url: string; token: string }) {
  const client = createClient({ url, token });
  const env = { WAKELOCK_URL: url, WAKELOCK_TOKEN: token };
  return {
    ...site,
    ...observe(client, site.control),
    url,
    token,
    client,
    /** Runs a command against this installation, and gives its exit code and output. */
    cli: (...args: string[]) => site.spawn(args, { env }).finished(),
    /** `wakelock runner`, once it is online. Those with the same `data` share their folders. */
    async spawnRunner({ environment = "local", data = site.data, ...options }: RunnerOptions = {}) {
      const leases = async () =>
        (await client.getStatus()).environments
          .filter(({ id }) => id === environment)
          .flatMap(({ runners }) => runners.map(({ leaseId }) => leaseId));
      const before = await leases();
      const runner = site.spawn(["runner", "--environment", environment, "--data", data], {
        ...options,
        env: { ...env, ...options.env },
      });
      const isOnline = async () => (await leases()).some((lease) => !before.includes(lease));
      await runner.waitFor("the runner was online", isOnline);
      return runner;
    },
  };
}

async function prepareSite({ store, config }: InstallationOptions) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "wakelock-e2e-")));
  const [data, control] = [join(root, "data"), join(root, "control")];
  const configFile = join(root, "wakelock.json");
  const processes: CliProcess[] = [];
  const aws =
    store === "aws" ? await (await import("./emulators.js")).startAwsEndpoint() : undefined;
  mkdirSync(control);

  function writeConfig(input: ConfigInput) {
    writeFileSync(configFile, JSON.stringify(furnish(input, root, control), null, 2));
  }

  /** Any command of the CLI. It is killed at the end, if it is still there. */
  function spawn(args: string[], { cli, cwd = root, env }: SpawnOptions = {}) {
    const homes = { XDG_STATE_HOME: join(root, "state"), XDG_CONFIG_HOME: join(root, "config") };
    const child = spawnCli(args, { cli, cwd, env: { ...homes, ...env } });
    processes.push(child);
    return child;
  }

  writeConfig(typeof config === "function" ? config(root) : config);
  return {
    root,
    data,
    control,
    configFile,
    aws,
    writeConfig,
    spawn,
    /** `wakelock dev`, once it is ready. */
    async spawnDev(args: string[], options?: SpawnOptions) {
      const dev = spawn(["dev", ...args], options);
      const [, folder = ""] = await dev.printed(/^ +Data +(.+)\n/m);
      return { dev, ...(await readConnectionFile(devConnectionFile(folder)))! };
    },
    async close(stop?: () => Promise<void>) {
      await Promise.all(processes.map((child) => child.kill()));
      await stop?.();
      await aws?.close();
      rmSync(root, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}

/** Gives scripted agents their control folder, and projects their repositories. */
function furnish(input: ConfigInput, root: string, control: string) {
  const config = structuredClone(input);
  for (const agent of Object.values(config.agents ?? {})) {
    agent.env = { CONTROL: control, ...agent.env };
  }
  for (const environment of Object.values(config.environments ?? {})) {
    if (environment.kind !== "sandbox") continue;
    environment.readOnlyPaths = [...(environment.readOnlyPaths ?? []), control];
  }
  for (const { workspace } of Object.values(config.projects ?? {})) {
    if (!workspace?.cwd || workspace.repoUrl || isAbsolute(workspace.cwd)) continue;
    if (!existsSync(join(root, workspace.cwd))) createRepository(join(root, workspace.cwd));
  }
  return config;
}
