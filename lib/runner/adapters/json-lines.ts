import { closeSync, constants, fstatSync, openSync, readdirSync, readSync } from "node:fs";
import * as z from "zod";

const tailBytes = 512 * 1024;

/** The object on a line, if the line is one. */
export function parseJsonLine(line: string): unknown {
  if (!line.startsWith("{")) return undefined;
  try {
    return JSON.parse(line);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** A field that another version of a CLI may leave out or reshape without spoiling its event. */
export function loose<T extends z.ZodType>(schema: T): z.ZodCatch<z.ZodOptional<T>> {
  return schema.optional().catch(undefined);
}

/** A count or an amount, and zero if there is none. */
export const Amount = z.number().min(0).catch(0);

/** A CLI's own files add to what it prints. They may be elsewhere, or be kept from the runner. */
function ifReadable<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch (error) {
    if (error instanceof Error && "syscall" in error) return [];
    throw error;
  }
}

export function namesIn(directory: string): string[] {
  return ifReadable(() => readdirSync(directory));
}

/** The records at the end of a file of JSON lines that fit `schema`, oldest first. */
export function lastRecords<T>(file: string, schema: z.ZodType<T>): T[] {
  return ifReadable(() => {
    // The agent can write here, and a pipe in the file's place must not block the runner.
    const descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const { size } = fstatSync(descriptor);
      const tail = Buffer.alloc(Math.min(size, tailBytes));
      const length = readSync(descriptor, tail, 0, tail.length, size - tail.length);
      const lines = tail.toString("utf8", 0, length).split("\n");
      return lines.flatMap((line) => schema.safeParse(parseJsonLine(line)).data ?? []);
    } finally {
      closeSync(descriptor);
    }
  });
}
