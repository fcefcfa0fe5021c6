import { randomUUID } from "node:crypto";
import { createWriteStream } from "node:fs";
import { realpath, rename, rm, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { paginate } from "../../client/client.js";
import type { ArchiveEntry } from "../../model/archive.js";
import { messageOf } from "../../model/fields.js";
import type { ApiFlags } from "../command.js";
import { connect } from "../connect.js";
import { CliError, exitCodes } from "../errors.js";
import { warnOfUnreadable } from "../listing.js";
import { note, printResult } from "../output.js";
import { linesOf, readVersion } from "./file.js";
import { type Counts, createProgress, describeCounts } from "./progress.js";

export async function exportTo(file: string, options: ApiFlags): Promise<void> {
  const client = await connect(options);
  const counts: Counts = {};
  const unreadable: string[] = [];
  const progress = createProgress();

  async function* entries(): AsyncGenerator<ArchiveEntry> {
    for await (const entry of paginate(async (cursor) => {
      progress(() => `Exported ${describeCounts(counts)} so far`);
      const page = await client.exportRecords({ cursor });
      unreadable.push(...(page.unreadable ?? []));
      return page;
    })) {
      counts[entry.type] = (counts[entry.type] ?? 0) + 1;
      yield entry;
    }
  }

  const lines = linesOf(entries());
  if (file === "-") {
    await pipeline(lines, process.stdout, { end: false });
    note(`Exported ${describeCounts(counts)}.`);
  } else {
    await replaceExport(file, lines);
    const describe = (): string => `Exported ${describeCounts(counts)} to ${file}.`;
    printResult(options, { file, counts, unreadable }, describe);
  }
  warnOfUnreadable({ unreadable });
  if (unreadable.length > 0) process.exitCode = exitCodes.failed;
}

/** An earlier export stays as it is until the new one is whole. No other file is replaced. */
async function replaceExport(file: string, lines: AsyncIterable<string>): Promise<void> {
  const old = await stat(file).catch(() => undefined);
  if (old && (!old.isFile() || (old.size > 0 && (await readVersion(file)) === undefined))) {
    const hint = "Name another file, or - for standard output.";
    throw new CliError(`${file} exists, and is not an export.`, { exit: "conflict", hint });
  }
  const target = old ? await realpath(file) : file;
  const draft = `${target}.${randomUUID()}.draft`;
  const output = createWriteStream(draft, { mode: 0o600, flush: true });
  try {
    await pipeline(lines, output);
    await rename(draft, target);
  } catch (error) {
    await rm(draft, { force: true });
    if (!(error instanceof Error && "syscall" in error)) throw error;
    throw new CliError(`Cannot write ${file}: ${messageOf(error).replaceAll(draft, file)}`, {
      exit: "failed",
      hint: "Check that its folder exists, may be written, and has space.",
    });
  }
}
