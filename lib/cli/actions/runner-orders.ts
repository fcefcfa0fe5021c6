/** What `wakelock runner --token-stdin` reads. */

import { createInterface } from "node:readline";
import type { Log, LogFields } from "../../model/log.js";
import { sanitisedJson } from "../../model/sanitise.js";
import { CliError } from "../errors.js";
import { print } from "../output.js";

interface Orders {
  readonly token: string;
  /** After the order `log json`, prints each entry as JSON for the other side to log. */
  readonly log: Log;
  readonly drain: Promise<void>;
  readonly ended: Promise<void>;
}

const longestSilenceMs = 60_000;

/**
 * Signals do not cross SSH, so standard input carries the token, and then orders such as `drain`.
 * A connection that is cut may never end, so the other side also sends empty lines.
 */
export async function readOrders(terminal: Log): Promise<Orders> {
  const lines = createInterface({ input: process.stdin });
  let wantsJson = false;
  let silence: NodeJS.Timeout | undefined;
  const ended = new Promise<void>((resolve) => lines.on("close", resolve).on("error", resolve));
  const first = new Promise<string>((resolve) => lines.once("line", resolve));
  const drain = new Promise<void>((resolve) => {
    lines.on("line", (line) => {
      if (line.trim() === "drain") resolve();
      if (line.trim() === "log json") wantsJson = true;
      // The first empty line starts the timer, so a sender without heartbeats never times out.
      if (line === "") silence ??= setTimeout(() => lines.close(), longestSilenceMs).unref();
      silence?.refresh();
    });
  });
  const at = (level: keyof Log) => (message: string, fields?: LogFields) =>
    wantsJson ? print(sanitisedJson({ level, message, fields })) : terminal[level](message, fields);
  const log = { info: at("info"), warn: at("warn"), error: at("error") };
  const token = (await Promise.race([first, ended]))?.trim();
  if (token) return { token, log, drain, ended };
  process.stdin.destroy();
  throw new CliError("--token-stdin needs the token as the first line of standard input.");
}
