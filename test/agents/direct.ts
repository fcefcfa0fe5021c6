/** Runs a real CLI under its adapter alone, with an empty home and a cleared environment. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { type Cli, invoke, type SpecOptions } from "../runner/adapters/invoke.js";
import { createRepository, scratchDirectory } from "../support/scratch.js";
import { type Step, startProvider } from "./provider.js";
import { commands, offlineAgent } from "./real-cli.js";

interface RunOptions extends SpecOptions {
  /** With RECORD=1, the name under which the output is kept for `npm test` to replay. */
  recordAs?: string;
  /** A command that wraps the CLI. */
  under?: string[];
}

export async function directly(cli: Cli) {
  const root = scratchDirectory();
  const cwd = createRepository(join(root, "repo"));
  const provider = await startProvider();
  onTestFinished(provider.close);
  const { env: agentEnv, command, args } = offlineAgent(cli, provider.url);
  const env = {
    ...agentEnv,
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: join(root, "home"),
    TMPDIR: join(root, "tmp"),
  };
  for (const path of [env.HOME, env.TMPDIR]) mkdirSync(path);

  function start(script: Step[], { recordAs, under = [], ...options }: RunOptions = {}) {
    provider.play(...script);
    const agent = { ...options.agent, command, args: [...args, ...(options.agent?.args ?? [])] };
    const stop = () => void child.kill();
    const run = invoke(
      cli,
      { ...options, agent, cwd },
      {
        env,
        resultFile: join(env.TMPDIR, "result.json"),
        writablePaths: [join(cwd, ".git")],
        onState: (state) => state === "over_limit" && stop(),
      },
    );
    const [program = "", ...rest] = [...under, ...run.invocation.argv];
    const child = spawn(program, rest, { cwd, env: { ...env, ...run.invocation.env } });
    onTestFinished(stop);
    const output = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream].setEncoding("utf8").on("data", (text: string) => {
        output[stream] += text;
        run.invocation.onOutput(stream, text);
      });
    }
    child.stdin.end(run.invocation.stdin);
    const ended = once(child, "close").then(async ([exitCode, signal]) => {
      if (recordAs && process.env.RECORD) record(recordAs, output, exitCode);
      return { ...(await run.invocation.readResult({ exitCode, signal }, false)), log: run.log() };
    });
    return { ended, stop };
  }

  function record(name: string, output: { stdout: string; stderr: string }, exitCode: number) {
    const lines = (text: string) => text.split("\n").filter(Boolean);
    const text = JSON.stringify(
      { exitCode, stdout: lines(output.stdout), stderr: lines(output.stderr) },
      null,
      2,
    )
      .replaceAll(root, "")
      .replaceAll(root.replaceAll("/", "-"), "")
      .replaceAll(dirname(commands), "/node_modules");
    const folder = join(import.meta.dirname, "../runner/adapters/fixtures");
    writeFileSync(join(folder, `${cli}-${name}.json`), `${text}\n`);
  }

  const run = (script: Step[], options?: RunOptions) => start(script, options).ended;
  return { root, cwd, provider, start, run };
}
