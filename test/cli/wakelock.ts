/** Runs a command line in this process, which is many times quicker than starting one. */
import { Readable } from "node:stream";
import { vi } from "vitest";
import { runCli } from "../../lib/cli/program.js";
import { until } from "../support/until.js";

export interface Surroundings {
  env?: Record<string, string | undefined>;
  cwd?: string;
  stdin?: string | Buffer | Iterable<Buffer>;
  /** Makes both streams a terminal of this width. */
  columns?: number;
}

const blankEnv = {
  WAKELOCK_URL: undefined,
  WAKELOCK_TOKEN: undefined,
  WAKELOCK_DATA: undefined,
  WAKELOCK_RUN_ID: undefined,
  WAKELOCK_ISSUE_ID: undefined,
  XDG_CONFIG_HOME: "/nonexistent",
  XDG_STATE_HOME: "/nonexistent",
  NO_COLOR: undefined,
  TERM: "xterm",
};

/** One at a time: await the result before the next. Meanwhile, `printed` waits for output. */
export function wakelock(args: string[], { env, cwd, stdin = "", columns }: Surroundings = {}) {
  const text = { stdout: "", stderr: "" };
  const before = process.cwd();
  const undo = (["stdout", "stderr"] as const).map((name) => {
    const { write, isTTY, columns: width } = process[name];
    const capture = (chunk: string) => {
      text[name] += chunk;
      return true;
    };
    Object.assign(process[name], { write: capture, isTTY: columns !== undefined, columns });
    return () => Object.assign(process[name], { write, isTTY, columns: width });
  });
  const isWhole = typeof stdin === "string" || Buffer.isBuffer(stdin);
  const input = Readable.from(isWhole ? [Buffer.from(stdin)] : stdin);
  const stdinSpy = vi.spyOn(process, "stdin", "get").mockReturnValue(input as never);
  for (const [name, value] of Object.entries({ ...blankEnv, ...env })) vi.stubEnv(name, value);
  if (cwd) process.chdir(cwd);

  const result = runCli(args)
    .then(() => ({ code: process.exitCode ?? 0, ...text, json: () => JSON.parse(text.stdout) }))
    .finally(() => {
      process.exitCode = undefined;
      process.chdir(before);
      vi.unstubAllEnvs();
      stdinSpy.mockRestore();
      for (const restore of undo) restore();
    });
  const printed = (pattern: RegExp) =>
    until(`${pattern} to be printed`, () => pattern.exec(text.stdout + text.stderr));
  return Object.assign(result, { printed });
}

/** `wakelock`, with the connection of an installation in its environment. */
export function against(installation: () => { url: string; token: string }) {
  return (args: string[], surroundings: Surroundings = {}) => {
    const { url, token } = installation();
    const env = { WAKELOCK_URL: url, WAKELOCK_TOKEN: token, ...surroundings.env };
    return wakelock(args, { ...surroundings, env });
  };
}
