/**
 * The runner of one takeover. `wakelock attach` starts it in a session of its own, so it outlives a
 * killed command or a closed terminal, and can then end the person's processes and free the locks.
 */
import { messageOf } from "../../model/fields.js";
import type { Log } from "../../model/log.js";
import type { FromRunner, ToRunner } from "./messages.js";
import { startTakeoverRunner } from "./takeover-runner.js";

let runner: ReturnType<typeof startTakeoverRunner> | undefined;
let onExited = (): void => undefined;

/** The command may have died, which `disconnect` reports. */
function send(message: FromRunner): Promise<unknown> {
  return new Promise((resolve) => process.send?.(message, resolve));
}

const warn: Log["warn"] = (message, { error } = {}) =>
  void send({ type: "warning", text: error ? `${message}: ${error}` : message });
const log: Log = { info: () => undefined, warn, error: warn };

async function serve(start: ToRunner & { type: "start" }): Promise<void> {
  try {
    runner = startTakeoverRunner(start, log, (launch, sessionId) => {
      void send({ type: "open", launch, sessionId });
      return new Promise((resolve) => {
        onExited = resolve;
      });
    });
    await runner.done;
  } catch (error) {
    await send({ type: "warning", text: messageOf(error) });
  }
  if (process.connected) process.disconnect();
}

function leave(): void {
  void runner?.stop();
}

process.on("disconnect", leave).on("SIGTERM", leave);
process.on("message", (message: ToRunner) => {
  if (message.type === "start") void serve(message);
  else if (message.type === "exited") onExited();
  else leave();
});
