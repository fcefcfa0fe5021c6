/** Starts the takeover's runner, and runs the command that it prepares in this terminal. */
import { type ChildProcess, fork, spawn } from "node:child_process";
import { once } from "node:events";
import { programs } from "../../runner/machine/package-files.js";
import type { FromRunner, TakeoverStart, ToRunner } from "../../runner/takeover/messages.js";
import { warn } from "../output.js";

export interface TerminalUse {
  wasOpened: boolean;
  /** The person pressed Ctrl-C before anything was opened. */
  wasInterrupted: boolean;
  /** Completes "The session …", if the agent's CLI ended with an error. */
  sessionFailure?: string;
  /** The runner's warnings since the opening, which would have garbled the screen. */
  readonly heldWarnings: string[];
}

/** Undoes what a killed program may have left on: mouse and paste modes, and a hidden cursor. */
const resetModes = "\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?2004l\x1b[?25h\x1b[0m\r\n";

/** Resolves when the runner has exited. */
export async function lendTerminal(
  start: TakeoverStart,
  onOpen: (sessionId: string | undefined) => void,
): Promise<TerminalUse> {
  const use: TerminalUse = { wasOpened: false, wasInterrupted: false, heldWarnings: [] };
  const runner = fork(programs.takeover, {
    cwd: "/",
    detached: true,
    execArgv: [],
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  // A send fails only if the runner has exited, which is awaited below.
  const send = (message: ToRunner): boolean => runner.send(message, () => undefined);
  let child: ChildProcess | undefined;

  function open({ launch, sessionId }: FromRunner & { type: "open" }): void {
    use.wasOpened = true;
    onOpen(sessionId);
    const [program = "", ...args] = launch.argv;
    const { cwd, env } = launch;
    child = spawn(program, args, { cwd, env, stdio: "inherit" });
    child.on("error", (error) => warn(`Cannot start in ${cwd}: ${error.message}`));
    child.on("close", (code, signal) => {
      child = undefined;
      if (signal && process.stderr.isTTY) process.stderr.write(resetModes);
      if (sessionId && code) use.sessionFailure = `exited with ${code}`;
      send({ type: "exited" });
    });
  }

  // While the command has the terminal, Ctrl-C and Ctrl-\ are meant for it.
  function onInterrupt(): void {
    if (child) return;
    use.wasInterrupted = !use.wasOpened;
    send({ type: "leave" });
  }
  process.on("SIGINT", onInterrupt).on("SIGQUIT", onInterrupt);
  runner.on("message", (message: FromRunner) => {
    if (message.type === "open") open(message);
    else if (use.wasOpened) use.heldWarnings.push(message.text);
    else warn(message.text);
  });
  send({ type: "start", ...start });
  await once(runner, "exit");
  // The runner was killed. So is the command, by the guard, unless that was killed too.
  if (child?.kill("SIGKILL")) await once(child, "close");
  process.off("SIGINT", onInterrupt).off("SIGQUIT", onInterrupt);
  return use;
}
