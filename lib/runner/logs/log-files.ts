/** The runner's own copy of each run's log, within a bound on the disk that they take. */

import { closeSync, openSync, writeFileSync } from "node:fs";
import { rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../model/fields.js";
import type { Log } from "../../model/log.js";
import { ifPresent, listEntries } from "../machine/files.js";
import { CappedText } from "./capped-text.js";

const mebibyte = 1024 * 1024;
const defaultBounds = { runBytes: 64 * mebibyte, totalBytes: 1024 * mebibyte };
/** What each file counts for at least, which also bounds how many there are. */
const leastFileBytes = 64 * 1024;

export interface LogFile {
  readonly path: string;
  write(text: string): void;
  close(): void;
}

export class LogFiles {
  private readonly live = new Set<string>();
  private bytesSincePruning = 0;
  private pruning = Promise.resolve();

  constructor(
    private readonly directory: string,
    private readonly log: Log,
    private readonly bounds = defaultBounds,
  ) {}

  /** A run that prints nothing makes no file, and a full disk costs a run only this copy. */
  open(runId: string): LogFile {
    const path = join(this.directory, `${runId}.log`);
    let descriptor: number | undefined;
    let isBroken = false;
    const capped = new CappedText(this.bounds.runBytes, "Its last lines follow.", (text) => {
      if (isBroken) return;
      try {
        this.count(Buffer.byteLength(text) + (descriptor === undefined ? leastFileBytes : 0));
        descriptor ??= openSync(path, "a", 0o600);
        // The write is synchronous, so a slow disk slows the agent down instead of filling memory.
        writeFileSync(descriptor, text);
      } catch (error) {
        isBroken = true;
        this.log.warn("Cannot keep a copy of a run's log", { runId, error: messageOf(error) });
      }
    });
    this.live.add(path);
    return {
      path,
      write: (text) => capped.write(text),
      close: () => {
        capped.flush();
        if (descriptor !== undefined) closeSync(descriptor);
        this.live.delete(path);
      },
    };
  }

  /** Removes the oldest logs of finished runs until the rest fit. */
  prune(): Promise<void> {
    this.bytesSincePruning = 0;
    this.pruning = this.pruning
      .then(() => this.removeOldest())
      .catch((error) => this.log.warn("Cannot prune old logs", { error: messageOf(error) }));
    return this.pruning;
  }

  /** How much may be written between two prunings. Each pruning leaves this much room. */
  private get slackBytes(): number {
    return this.bounds.totalBytes / 8;
  }

  private count(bytes: number): void {
    this.bytesSincePruning += bytes;
    if (this.bytesSincePruning > this.slackBytes) void this.prune();
  }

  private async removeOldest(): Promise<void> {
    const files: { path: string; bytes: number; changedAtMs: number }[] = [];
    for (const { name } of await listEntries(this.directory)) {
      if (!name.endsWith(".log")) continue;
      const path = join(this.directory, name);
      // Another runner with this data directory may be pruning too.
      const stats = await ifPresent(stat(path));
      if (!stats) continue;
      files.push({ path, bytes: Math.max(stats.size, leastFileBytes), changedAtMs: stats.mtimeMs });
    }
    let roomBytes = this.bounds.totalBytes - this.slackBytes;
    for (const { path, bytes } of files.sort((a, b) => b.changedAtMs - a.changedAtMs)) {
      roomBytes -= bytes;
      if (roomBytes < 0 && !this.live.has(path)) await rm(path, { force: true });
    }
  }
}
