/** Parses flag values and text input. */
import { createReadStream } from "node:fs";
import { toMs } from "../model/duration.js";
import { messageOf } from "../model/fields.js";
import { limits } from "../model/limits.js";
import { CliError } from "./errors.js";
import { note } from "./output.js";
import { dim } from "./text.js";

const spellings = new Map([["canceled", "cancelled"]]);

/** One of `choices`, in any letter case and with a hyphen or a space for an underscore. */
export function choose<T extends string>(
  flag: string,
  given: string | undefined,
  choices: readonly T[],
): T | undefined {
  if (given === undefined) return undefined;
  const bare = (word: string): string => word.toLowerCase().replace(/[\s_-]/g, "");
  const wanted = spellings.get(bare(given)) ?? bare(given);
  const choice = choices.find((candidate) => bare(candidate) === wanted);
  if (choice) return choice;
  throw new CliError(`${flag} cannot be "${given}".`, {
    hint: `Choose from: ${choices.join(", ")}`,
  });
}

export function parseCount(flag: string, given: string): number {
  if (/^[1-9]\d*$/.test(given)) return Number(given);
  throw new CliError(`${flag} must be a whole number, 1 or more, not "${given}".`);
}

export function parseDurationMs(flag: string, given: string): number {
  const ms = toMs(given.toLowerCase());
  if (!Number.isNaN(ms)) return ms;
  throw new CliError(`${flag} must be a duration such as 90s, 10m or 1h, not "${given}".`);
}

/** Reads text given as an argument or in a file. Either may be `-`, for standard input. */
export async function readText(
  what: string,
  inPlace: string | undefined,
  file: string | undefined,
): Promise<string | undefined> {
  if (inPlace !== undefined && file !== undefined) {
    throw new CliError(`Give the ${what} in place or in a file, not both.`);
  }
  if (inPlace === "-" || file === "-") {
    if (process.stdin.isTTY) note(dim(`Type the ${what}, then Ctrl-D on a line of its own.`));
    return readBounded(what, "standard input", process.stdin);
  }
  return file === undefined ? inPlace : readBounded(what, file, createReadStream(file));
}

async function readBounded(
  what: string,
  name: string,
  source: AsyncIterable<Buffer>,
): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of source) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > limits.requestBytes) break;
    }
  } catch (cause) {
    throw new CliError(`Cannot read the ${what} from ${name}: ${messageOf(cause)}`, { cause });
  }
  // The API enforces the exact limit. This check only keeps endless input out of memory.
  if (size > limits.requestBytes) {
    throw new CliError(`The ${what} in ${name} is over ${limits.textBytes / 1024} KiB.`, {
      hint: "Put the text in the repository and name its path instead.",
    });
  }
  // Imported here because most commands read no text. Windows tools may write UTF-16.
  const { getBOMEncoding } = await import("@exodus/bytes/encoding-lite.js");
  const bytes = Buffer.concat(chunks);
  try {
    const text = new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true }).decode(bytes);
    return text.replaceAll("\r\n", "\n").trimEnd();
  } catch (cause) {
    throw new CliError(`What ${name} holds is not UTF-8 text. Convert it first.`, { cause });
  }
}
