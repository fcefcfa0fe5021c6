/** The small JSON files that an instance keeps beside its store. */
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import type * as z from "zod";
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
  const draft = `${file}.draft`;
  writeFileSync(draft, `${JSON.stringify(state, null, 2)}\n`, { mode: 0o600, flush: true });
  renameSync(draft, file);
}
