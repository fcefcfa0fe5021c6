/** The built `wakelock dev`, as a process of its own, in a folder that is removed afterwards. */
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { devConnectionFile, readConnectionFile } from "../../lib/cli/connection-file.js";
import { createClient } from "../../lib/client/client.js";
import type { ConfigInput } from "../../lib/model/config.js";
import { type Emulators, startEmulators } from "../support/emulators.js";
import { type CliProcess, spawnCli } from "../support/installation-process.js";
import { offlineEnv } from "../support/offline-env.js";

export const stores = ["embedded", "emulators"] as const;
export type StoreName = (typeof stores)[number];

export interface Bench {
  readonly root: string;
  /** Any command of the CLI. */
  spawn(args: string[], env?: Record<string, string>): CliProcess;
  emulators(): Promise<Emulators>;
  /** Has something done at the end, before all that was started earlier. */
  atEnd(cleanUp: () => unknown): void;
}

type CleanUp = () => unknown;

/** The clean-ups of each bench that is open. An interrupt closes them all before it exits. */
const open = new Set<CleanUp[]>();

async function close(cleanUps: CleanUp[]) {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
}

const interrupt = () => Promise.allSettled([...open].map(close)).then(() => process.exit(130));

/**
 * Ends all that `work` started, also when it throws or the program is interrupted. `cli` is the
 * entry point of another build, to run in place of this tree's.
 */
export async function onBench<T>(work: (bench: Bench) => Promise<T>, cli?: string) {
  Object.assign(process.env, offlineEnv);
  // An agent would inherit it, and Node would spend longer reading it than starting.
  delete process.env.NODE_EXTRA_CA_CERTS;
  const root = realpathSync(mkdtempSync(join(tmpdir(), "wakelock-bench-")));
  const cleanUps: CleanUp[] = [
    () => rmSync(root, { recursive: true, force: true, maxRetries: 10 }),
  ];
  if (open.size === 0) process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  open.add(cleanUps);
  try {
    return await work({
      root,
      atEnd: (cleanUp) => void cleanUps.push(cleanUp),
      spawn(args, env) {
        const own = { XDG_CONFIG_HOME: root, WAKELOCK_LOCK_DIR: join(root, "locks") };
        const child = spawnCli(args, { cli, cwd: root, env: { ...own, ...env } });
        cleanUps.push(child.kill);
        return child;
      },
      async emulators() {
        const emulators = await startEmulators();
        cleanUps.push(emulators.close);
        return emulators;
      },
    });
  } finally {
    await close(cleanUps);
    open.delete(cleanUps);
    if (open.size === 0) process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
  }
}

export async function startDev(
  bench: Bench,
  store: StoreName,
  config: ConfigInput,
  flags: string[] = [],
) {
  const [file, data] = [join(bench.root, "wakelock.json"), join(bench.root, "data")];
  writeFileSync(file, JSON.stringify(config));
  const aws = store === "emulators" ? await bench.emulators() : undefined;
  const endpoint = aws ? ["--aws-endpoint", aws.url] : [];
  const where = ["--config", file, "--data", data, "--port", "0"];
  const dev = bench.spawn(["dev", ...where, ...endpoint, ...flags]);
  const connection = await dev.waitFor("it was ready", () =>
    readConnectionFile(devConnectionFile(data)),
  );
  return { ...connection, dev, aws, client: createClient(connection) };
}
