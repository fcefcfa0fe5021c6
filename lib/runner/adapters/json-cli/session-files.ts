import { closeSync, constants, fstatSync, openSync, readdirSync, readSync } from "node:fs";
import type * as z from "zod";
import { parseJsonLine } from "../../../system/json-line.js";
import { hasCode, machineFaultCodes } from "../../../system/os-error.js";

const tailBytes = 512 * 1024;

/** A CLI's session files are optional: they may be elsewhere, or unreadable to the runner. */
function ifReadable<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, ...machineFaultCodes)) throw error;
    if (error instanceof Error && "syscall" in error) return [];
    throw error;
  }
}

export function listNames(directory: string): string[] {
  return ifReadable(() => readdirSync(directory));
}

/**
 * The records at the end of a file of JSON lines that fit `schema`, oldest first. Only lines that
 * contain `keyword` are parsed.
 */
export function readLastRecords<T>(file: string, schema: z.ZodType<T>, keyword = ""): T[] {
  return ifReadable(() => {
    // The agent can write here, and a pipe in the file's place must not block the runner.
    const descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const { size } = fstatSync(descriptor);
      const tail = Buffer.alloc(Math.min(size, tailBytes));
      const length = readSync(descriptor, tail, 0, tail.length, size - tail.length);
      const lines = tail.toString("utf8", 0, length).split("\n");
      return lines
        .filter((line) => line.includes(keyword))
        .flatMap((line) => schema.safeParse(parseJsonLine(line)).data ?? []);
    } finally {
      closeSync(descriptor);
    }
  });
}
