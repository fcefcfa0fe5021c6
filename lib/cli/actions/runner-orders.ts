/** What `wakelock runner --token-stdin` reads. */
import { createInterface } from "node:readline";
import { CliError } from "../errors.js";

interface Orders {
  readonly token: string;
  readonly drain: Promise<void>;
  readonly ended: Promise<void>;
}

const longestSilenceMs = 60_000;

/**
 * Signals do not cross SSH, so standard input carries the token, then `drain` if that is wanted.
 * A connection that is cut may never end, so the other side also sends empty lines.
 */
export async function readOrders(): Promise<Orders> {
  const lines = createInterface({ input: process.stdin });
  let silence: NodeJS.Timeout | undefined;
  const ended = new Promise<void>((resolve) => lines.on("close", resolve).on("error", resolve));
  const first = new Promise<string>((resolve) => lines.once("line", resolve));
  const drain = new Promise<void>((resolve) => {
    lines.on("line", (line) => {
      if (line.trim() === "drain") resolve();
      // Only a sender that has shown that it sends them is missed.
      if (line === "") silence ??= setTimeout(() => lines.close(), longestSilenceMs).unref();
      silence?.refresh();
    });
  });
  const token = (await Promise.race([first, ended]))?.trim();
  if (token) return { token, drain, ended };
  process.stdin.destroy();
  throw new CliError("--token-stdin needs the token as the first line of standard input.");
}
