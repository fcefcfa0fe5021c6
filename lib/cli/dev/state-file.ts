/** The small JSON files that an instance keeps beside its store. */
import { existsSync, readFileSync } from "node:fs";
import type * as z from "zod";
import { writeWholeFile } from "../../system/whole-file.js";
import { CliError } from "../errors.js";

export function readState<T>(file: string, schema: z.ZodType<T>): T | undefined {
  if (!existsSync(file)) return undefined;
  const text = readFileSync(file, "utf8");
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    // A parser's own message would quote the file, and so perhaps a token.
    throw new CliError(`${file} is damaged.`, { hint: "Restore it, or remove it." });
  }
}

/** Readable only by its owner, and never seen half written. */
export function writeState(file: string, state: object): void {
  writeWholeFile(file, `${JSON.stringify(state, null, 2)}\n`, { flush: true });
}
