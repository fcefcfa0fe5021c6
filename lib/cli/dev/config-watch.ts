import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../model/fields.js";
import { errorFields, type Log } from "../../model/log.js";
import { shortId } from "../../model/phrases.js";
import { RequestError } from "../../plane/replies/request-error.js";
import type { BackgroundTask } from "../../system/background-task.js";
import { loadConfig } from "../config/load.js";
import { CliError } from "../errors.js";
import type { Instance } from "./instance.js";
import { repeat } from "./repeat.js";

/** The files are polled, because editors replace a file in ways that file events miss. */
const checkEveryMs = 500;
const retryAfterChecks = 6;

/** Applies the config again whenever it, or a file that it reads, has changed. */
export function watchConfig(file: string, instance: Instance, log: Log): BackgroundTask {
  /** Each file's fingerprint from before its last read. Empty at first, to force a reload. */
  let read = new Map<string, string>();
  let lastProblem: string | undefined;
  let ticksToRetry = Number.POSITIVE_INFINITY;

  async function reload(): Promise<void> {
    read = new Map();
    const { config, warnings, pulledRevision } = await loadConfig(file, (path) =>
      read.set(path, readFingerprint(path)),
    );
    // An edit from the dashboard may have replaced the file meanwhile. The next check reads that.
    if (!isUnchanged()) return;
    if (!isDeepStrictEqual(config, instance.lastApplied())) {
      const revision = shortId(await instance.apply(config, pulledRevision));
      log.info("Reloaded the config.", { revision });
      for (const warning of warnings) log.warn(warning);
    } else if (lastProblem !== undefined) {
      log.info("The config is as it was.");
    }
    lastProblem = undefined;
  }

  function isUnchanged(): boolean {
    return read.size > 0 && [...read].every(([path, was]) => readFingerprint(path) === was);
  }

  async function check(): Promise<void> {
    if (isUnchanged() && --ticksToRetry > 0) return;
    ticksToRetry = Number.POSITIVE_INFINITY;
    try {
      await reload();
    } catch (error) {
      // Retry even without an edit: live runs may end, or the store or the file may recover.
      ticksToRetry = retryAfterChecks;
      const problem = messageOf(error);
      if (problem !== lastProblem) report(error);
      lastProblem = problem;
    }
  }

  function report(error: unknown): void {
    const problem = messageOf(error);
    if (!existsSync(dirname(file))) {
      log.error(
        `${dirname(file)} is gone. If it was moved, restart \`wakelock dev\` in its new place.`,
      );
    } else if (error instanceof CliError) {
      log.error(`Keeping the old config.\n${problem}`);
    } else if (error instanceof RequestError) {
      log.error(`Keeping the old config, and trying again.\n${problem}`);
    } else {
      log.error("Keeping the old config, and trying again.", errorFields(error));
    }
  }

  return repeat({ name: "Watching the config", log, everyMs: () => checkEveryMs, work: check });
}

function readFingerprint(path: string): string {
  try {
    const { ino, size, mtimeMs, ctimeMs } = statSync(path);
    return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
  } catch (error) {
    return messageOf(error);
  }
}
