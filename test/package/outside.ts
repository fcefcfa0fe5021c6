/** A place outside the checkout, where the package is installed and used as a stranger would. */
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { offlineEnv } from "../support/offline-env.js";
import { until } from "../support/until.js";

/** `npm run` adds the checkout's own tools to the PATH, and its settings as `npm_*`. */
const searchPath = (process.env.PATH ?? "")
  .split(delimiter)
  .filter((folder) => !folder.includes("node_modules") && existsSync(folder));
const npmEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) =>
        !/^npm_(package|lifecycle|config_(local_)?prefix)|^(NODE_ENV|NODE_PATH)$/.test(name),
    ),
  ),
  PATH: searchPath.join(delimiter),
};

/** Gives the standard output. A failure carries both streams. */
export async function run(cwd: string, argv: string[], env: NodeJS.ProcessEnv = npmEnv) {
  const [program = "", ...args] = argv;
  try {
    return (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 })).stdout;
  } catch (cause) {
    const { stdout, stderr } = cause as { stdout: string; stderr: string };
    throw new Error(`${argv.join(" ")} failed:\n${stdout}\n${stderr}`, { cause });
  }
}

export function npm(cwd: string, ...args: string[]) {
  return run(cwd, ["npm", ...args, "--no-audit", "--no-fund", "--prefer-offline"]);
}

export function createOutside() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "wakelock-package-")));
  const tools = linkTools(join(root, "tools"));

  /** A new folder with these files in it. */
  function folder(name: string, files: Record<string, string> = {}) {
    const path = mkdtempSync(join(root, `${name}-`));
    for (const [file, text] of Object.entries(files)) writeFileSync(join(path, file), text);
    return path;
  }

  /** Someone with an empty home, and the `wakelock` of `bin` on their PATH. */
  function user(bin: string) {
    const env = { ...offlineEnv, HOME: folder("home"), PATH: [bin, tools].join(delimiter) };
    return {
      env,
      wakelock: (cwd: string, ...args: string[]) => run(cwd, ["wakelock", ...args], env),
      /** `wakelock dev`, until the current test ends. */
      async startDev(cwd: string) {
        const dev = spawn("wakelock", ["dev", "--port", "0"], { cwd, env });
        const exit = once(dev, "exit");
        let output = "";
        for (const stream of [dev.stdout, dev.stderr]) {
          stream.on("data", (chunk) => {
            output += chunk;
          });
        }
        onTestFinished(async () => {
          dev.kill("SIGTERM");
          await exit;
        });
        const [, data = ""] = await until("wakelock dev to be ready", () => {
          if (dev.exitCode !== null) throw new Error(`wakelock dev exited:\n${output}`);
          return /^ +Data +(.+)\n/m.exec(output);
        });
        return { connectionFile: join(data, "connection.json") };
      },
    };
  }

  return { folder, user, remove: () => rmSync(root, { recursive: true, force: true }) };
}

/** Every program but the agents' CLIs, which `init` would choose and a run would then start. */
function linkTools(tools: string) {
  mkdirSync(tools);
  const seen = new Set(["claude", "codex", "wakelock"]);
  for (const folder of searchPath) {
    for (const name of readdirSync(folder).filter((name) => !seen.has(name))) {
      seen.add(name);
      symlinkSync(join(folder, name), join(tools, name));
    }
  }
  return tools;
}
