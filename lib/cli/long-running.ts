/** What `dev`, `runner` and `github` share: their output, their log and their exit. */
import { setTimeout as sleep } from "node:timers/promises";
import { errorFields, type Log } from "../model/log.js";
import { createBufferedOutput, writeWithoutBlocking } from "./buffered-output.js";
import { exitCodes } from "./errors.js";
import { reportError } from "./report-error.js";
import { createTerminalLog } from "./terminal-log.js";

export interface LongRunning {
  readonly log: Log;
  /** Registers `recover` to run after an uncaught exception or rejection, instead of exiting. */
  onUncaught(recover: () => void): void;
}

/** How long the exit waits for a slow reader, and then for timers and sockets that were left. */
const exitGraceMs = 1_000;
const checkEveryMs = 10;

/** Runs a command whose work and exit must not depend on anyone reading its output. */
export async function runLong(command: (context: LongRunning) => Promise<void>): Promise<void> {
  const outputs = [process.stdout, process.stderr].map((stream) => {
    const output = createBufferedOutput((bytes) => writeWithoutBlocking(stream, bytes));
    // Replacing the method also covers Node's own warnings, and libraries that use `console`.
    stream.write = (chunk: string | Uint8Array): boolean => {
      output.write(Buffer.from(chunk).toString());
      return true;
    };
    return output;
  });
  const log = createTerminalLog();

  async function flush(): Promise<void> {
    log.flush();
    const deadline = performance.now() + exitGraceMs;
    while (outputs.some((output) => output.isBehind()) && performance.now() < deadline) {
      await sleep(checkEveryMs);
    }
  }

  let recover = (): void => void flush().then(() => process.exit(exitCodes.failed));
  // Node raises an unhandled rejection as this event too.
  process.on("uncaughtException", (error) => {
    log.error("An error was not handled. That is a bug; please report it", errorFields(error));
    recover();
  });

  try {
    await command({
      log,
      onUncaught(handler) {
        recover = handler;
      },
    });
  } catch (error) {
    log.flush();
    process.exitCode = reportError(error, false);
  }
  await flush();
  setTimeout(() => process.exit(), exitGraceMs).unref();
}
