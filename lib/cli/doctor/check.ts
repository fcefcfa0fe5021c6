import { execFile } from "node:child_process";

export interface Finding {
  /** What was checked: `git`, `agent coder`. */
  readonly name: string;
  /** A warning needs no mending for some uses, and does not change the exit code. */
  readonly state: "ok" | "warning" | "failed";
  readonly message: string;
  readonly fix?: string;
}

export function passed(name: string, message: string): Finding {
  return { name, state: "ok", message };
}

export function warned(name: string, message: string, fix: string): Finding {
  return { name, state: "warning", message, fix };
}

export function failed(name: string, message: string, fix: string): Finding {
  return { name, state: "failed", message, fix };
}

const probeTimeoutMs = 20_000;

/** Runs a program that only reports. `line` is the first of its output, or of its error. */
export function probe(program: string, ...args: string[]): Promise<{ ok: boolean; line: string }> {
  return new Promise((resolve) => {
    const options = { timeout: probeTimeoutMs, killSignal: "SIGKILL" } as const;
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      const text = error ? stderr || stdout || error.message : stdout || stderr;
      resolve({ ok: !error, line: text.trim().split("\n")[0] ?? "" });
    });
    child.stdin?.destroy();
  });
}
