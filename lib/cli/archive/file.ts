/** The export file: JSON Lines, with a header, the entries, and their checksum. */
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { createInterface } from "node:readline";
import { text as readText } from "node:stream/consumers";
import * as z from "zod";
import { ArchiveEntry } from "../../model/archive.js";
import { messageOf } from "../../model/fields.js";
import { sanitisedJson } from "../../model/sanitise.js";
import { type Archived, parseEntry } from "../../model/stored/archive.js";
import { CliError } from "../errors.js";

const format = "wakelock-export";
/** Raise it whenever an older version would lose data in importing the file. */
const version = 1;
const maxHeaderBytes = 1_000;

const Header = z.object({ format: z.literal(format), version: z.int() });
const Line = z.union([ArchiveEntry, z.strictObject({ sha256: z.string() })]);

export async function* linesOf(entries: AsyncIterable<ArchiveEntry>): AsyncGenerator<string> {
  yield `${JSON.stringify({ format, version, exportedAt: new Date() })}\n`;
  const hash = createHash("sha256");
  for await (const entry of entries) {
    const line = `${sanitisedJson(entry)}\n`;
    hash.update(line);
    yield line;
  }
  yield `${JSON.stringify({ sha256: hash.digest("hex") })}\n`;
}

function parseLine<T>(schema: z.ZodType<T>, line: string): T | undefined {
  try {
    return schema.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

/** The version of the file's format, or undefined if it is no export. */
export async function readVersion(file: string): Promise<number | undefined> {
  const start = await readText(createReadStream(file, { end: maxHeaderBytes }));
  return parseLine(Header, start.split("\n")[0] ?? "")?.version;
}

/** Returns the file's size, or throws unless this version can import it. */
export async function requireExport(file: string): Promise<number> {
  const unreadable = (error: unknown): never => {
    throw new CliError(`Cannot read ${file}: ${messageOf(error)}`);
  };
  const stats = await stat(file).catch(unreadable);
  if (!stats.isFile()) {
    const hint = "An import reads its file twice, so save the export to a file first.";
    throw new CliError(`${file} is not a regular file.`, { hint });
  }
  const found = await readVersion(file).catch(unreadable);
  if (found === undefined) {
    const hint = "Name a file that `wakelock export` wrote. Unpack it first, if it is compressed.";
    throw new CliError(`${file} is not a Wakelock export.`, { hint });
  }
  if (found <= version) return stats.size;
  const message = `${file} has format ${found}, and this version of Wakelock knows ${version}.`;
  throw new CliError(message, { hint: "Upgrade Wakelock, here and in the installation." });
}

/** Yields each entry with its size in the file. Only the file's end can show that it is whole. */
export async function* readEntries(file: string): AsyncGenerator<[Archived, bytes: number]> {
  const damaged = (problem: string): CliError =>
    new CliError(`${file} is damaged: ${problem}.`, {
      code: "damaged_export",
      hint: "Export it again, or copy it again from where it came.",
    });
  const input = createReadStream(file);
  const hash = createHash("sha256");
  let number = 0;
  let checksum: string | undefined;
  try {
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      if (++number === 1 || line.trim() === "") continue;
      if (checksum !== undefined) throw damaged(`line ${number} comes after its end`);
      const parsed = parseLine(Line, line);
      if (!parsed) throw damaged(`line ${number} is not a whole record`);
      if ("sha256" in parsed) {
        checksum = parsed.sha256;
        continue;
      }
      const entry = parseEntry(parsed);
      if ("problem" in entry) throw damaged(`line ${number}: ${entry.problem}`);
      hash.update(`${line}\n`);
      yield [entry, Buffer.byteLength(line) + 1];
    }
  } finally {
    input.destroy();
  }
  if (checksum === undefined) throw damaged(`it is cut off after line ${number}`);
  if (checksum !== hash.digest("hex")) throw damaged("its checksum shows that it has been changed");
}
