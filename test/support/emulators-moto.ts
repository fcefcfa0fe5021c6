/** moto: an emulator that shares no code with dynalite and fauxqs, and that has CloudFormation. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { offlineEnv } from "./offline-env.js";

export async function startMoto() {
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  const home = process.env.MOTO_HOME || join(cache, "wakelock", "moto");
  const python = join(home, "bin", "python");
  if (!existsSync(python)) throw new Error(`There is no moto in ${home}. Run .ci/install-moto.`);

  const script = fileURLToPath(new URL("emulators-moto.py", import.meta.url));
  // Python's SDK would look for a profile whose name is empty.
  const env = { ...offlineEnv, AWS_PROFILE: undefined };
  const child = spawn(python, [script], { env, stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "exit");
  for await (const port of createInterface(child.stdout)) {
    child.stdout.resume();
    return {
      // moto takes an IP address in the Host header for the name of a bucket.
      url: `http://localhost:${port}`,
      async close() {
        child.kill("SIGKILL");
        await exited;
      },
    };
  }
  throw new Error("moto exited before it listened. Its error is above.");
}
