/** A command of the built CLI in a real terminal, which `script` provides. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { stripVTControlCharacters } from "node:util";
import { onTestFailed, onTestFinished } from "vitest";
import { allProcesses } from "../../lib/runner/guard/process-table.js";
import { programs } from "../../lib/runner/machine/package-files.js";
import { shellQuote } from "../../lib/system/shell-quote.js";
import { until } from "./until.js";

export function inTerminal(args: string[], cwd: string, env: Record<string, string>) {
  const command = [process.execPath, programs.cli, ...args].map(shellQuote).join(" ");
  const line = `stty cols 160 rows 50; echo "pid $$"; exec ${command}`;
  const script = spawn("script", ["--quiet", "--return", "--command", line, "/dev/null"], {
    cwd,
    env: { ...process.env, SHELL: "/bin/sh", TERM: "xterm-256color", ...env },
  });
  const exit = once(script, "close");
  let output = "";
  script.stdout.setEncoding("utf8").on("data", (text: string) => {
    output += text;
    // Full-screen programs ask where the cursor is and what the terminal is, and wait for both.
    if (text.includes("\x1b[6n")) script.stdin.write("\x1b[1;1R");
    if (text.includes("\x1b[c")) script.stdin.write("\x1b[?1;2c");
  });
  // A key may be pressed just as the command exits.
  script.stdin.on("error", () => undefined);
  const screen = () => stripVTControlCharacters(output);
  const shows = (pattern: RegExp) =>
    until(`the terminal to show ${pattern}`, () => pattern.exec(screen()));
  /** As closing the window does. */
  const close = () => void script.kill("SIGKILL");
  const pid = async () => Number((await shows(/^pid (\d+)\s/))[1]);
  onTestFailed(() => console.log(screen()));
  onTestFinished(close);
  return {
    screen,
    shows,
    close,
    type: (keys: string) => void script.stdin.write(keys),
    pid,
    /** The process that `wakelock attach` starts to hold its lease. */
    async runnerPid() {
      const [own, all] = await Promise.all([pid(), allProcesses()]);
      return all.find(({ parent, marks }) => parent === own && marks.length === 0)!.pid;
    },
    exitCode: async () => (await exit)[0] as number | null,
  };
}
