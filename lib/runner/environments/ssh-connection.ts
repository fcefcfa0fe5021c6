import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import * as z from "zod";
import type { Environment } from "../../model/config.js";
import { secondMs } from "../../model/duration.js";
import { parseJsonLine } from "../../system/json-line.js";
import { shellQuote } from "../../system/shell-quote.js";
import type { LaunchOptions } from "./driver.js";

type SshTarget = LaunchOptions & { readonly config: Environment<"ssh"> };

/** What the remote runner prints on standard output for each entry, after the order `log json`. */
const RemoteLogEntry = z.object({
  level: z.enum(["info", "warn", "error"]),
  message: z.string(),
  fields: z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()])).optional(),
});

/** How much of standard error is quoted when the remote runner does not start. */
const quotedLines = 20;

/** One `ssh` process, and the runner at its far end. */
export interface SshConnection {
  /** Resolves, with the reason, once ssh has exited. */
  readonly ended: Promise<string>;
  drain(): void;
  stop(): void;
}

/** The remote runner stops when heartbeats do, since a link that is cut may never close. */
const heartbeatMs = 5 * secondMs;

/** Below the range that systems hand out to outgoing connections. */
const tunnelPorts = [20_000, 32_768] as const;

/** ssh keeps the first value that it is given, so `sshArgs` can change any of these. */
const sshOptions = [
  "BatchMode=yes",
  "ConnectTimeout=15",
  "ServerAliveInterval=10",
  "ServerAliveCountMax=3",
  // If another program had the port, the runner would send its token there.
  "ExitOnForwardFailure=yes",
  // A shared connection would outlive this process, and keep the tunnel open.
  "ControlPath=none",
];

export function connect(target: SshTarget, onReady: () => void): SshConnection {
  // Detached, so that Ctrl-C drains the remote runner rather than cutting it off.
  const ssh = spawn("ssh", sshArguments(target, randomInt(...tunnelPorts)), { detached: true });
  // With no descriptors left, the child has no streams either.
  if (ssh.pid === undefined) {
    const ended = once(ssh, "error").then(
      ([error]) => `ssh could not be started (${error.message})`,
    );
    return { ended, drain() {}, stop() {} };
  }
  let isReady = false;
  let lastLines: string[] = [];
  const { log, environment: via } = target;
  const send = (line: string): void => void (ssh.stdin.writable && ssh.stdin.write(`${line}\n`));
  const heartbeat = setInterval(() => send(""), heartbeatMs);

  const ended = new Promise<string>((resolve) => {
    ssh.on("error", (error) => resolve(`ssh failed (${error.message})`));
    ssh.on("close", (code, signal) =>
      resolve(lastLines.join("\n") || `ssh ended with ${signal ?? code}`),
    );
  }).finally(() => clearInterval(heartbeat));
  // A write fails only when ssh has gone, and its exit then gives the better reason.
  ssh.stdin.on("error", () => clearInterval(heartbeat));

  createInterface({ input: ssh.stdout }).on("line", (line) => {
    const entry = RemoteLogEntry.safeParse(parseJsonLine(line)).data;
    if (entry) log[entry.level](entry.message, { ...entry.fields, via });
    // A login script may print to this stream too.
    if (line !== "ready") return;
    isReady = true;
    lastLines = [];
    onReady();
  });
  // This is ssh's own output, a crash, or the log of an older runner that ignores `log json`.
  createInterface({ input: ssh.stderr }).on("line", (line) => {
    if (line.trim() === "") return;
    if (isReady) log.info(line, { via });
    if (!isReady) lastLines = [...lastLines, line].slice(-quotedLines);
    else if (!line.startsWith(" ")) lastLines = [line];
  });
  send(`${target.token}\nlog json`);
  send("");

  function stop(): void {
    ssh.stdin.end();
    if (!isReady) ssh.kill();
  }
  return { ended, stop, drain: () => (isReady ? send("drain") : stop()) };
}

/** The token is never an argument, since any user of either machine can read arguments. */
export function sshArguments(
  { url, environment, config }: Omit<SshTarget, "token" | "log">,
  tunnelPort: number,
): string[] {
  const api = new URL(url);
  const tunnel: string[] = [];
  if (/^(localhost|127\.[\d.]+|\[::1\])$/.test(api.hostname)) {
    const port = api.port || (api.protocol === "https:" ? 443 : 80);
    tunnel.push("-R", `127.0.0.1:${tunnelPort}:${api.hostname}:${port}`);
    api.host = `127.0.0.1:${tunnelPort}`;
  }
  const command = [
    ...["env", `WAKELOCK_URL=${api.href.replace(/\/$/, "")}`],
    ...(config.remoteCommand ?? ["wakelock"]),
    ...["runner", "--environment", environment, "--token-stdin"],
    ...(config.remoteData === undefined ? [] : ["--data", config.remoteData]),
  ];
  return [
    ...(config.sshArgs ?? []),
    ...sshOptions.flatMap((option) => ["-o", option]),
    ...["-T", ...tunnel, "--", config.host ?? ""],
    `exec ${command.map(quote).join(" ")}`,
  ];
}

/** Quotes a word for the remote shell, which expands only a leading `~/`. */
function quote(word: string): string {
  if (word.startsWith("~/")) return `~/${quote(word.slice(2))}`;
  return /^[\w./:=-]+$/.test(word) ? word : shellQuote(word);
}
