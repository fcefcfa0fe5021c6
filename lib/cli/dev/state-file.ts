/** The small JSON files that an instance keeps beside its store. */
import { readFileSync } from "node:fs";
import type * as z from "zod";
import { messageOf } from "../../model/fields.js";
import { unless } from "../../system/os-error.js";
import { writeWholeFile } from "../../system/whole-file.js";
import { CliError } from "../errors.js";

export type StateFile<T> =
  | { readonly kind: "read"; readonly state: T }
  | { readonly kind: "missing" }
  /** No detail is given: a parser's message would quote the file, and so perhaps a token. */
  | { readonly kind: "damaged" };

export function readState<T>(file: string, schema: z.ZodType<T>): StateFile<T> {
  const text = namingFile("read", file, () =>
    unless(["ENOENT", "ENOTDIR"], () => readFileSync(file, "utf8")),
  );
  if (text === undefined) return { kind: "missing" };
  try {
    return { kind: "read", state: schema.parse(JSON.parse(text)) };
  } catch {
    return { kind: "damaged" };
  }
}

/** Writes the file atomically, readable only by its owner. */
export function writeState(file: string, state: object): void {
  const text = `${JSON.stringify(state, null, 2)}\n`;
  namingFile("write", file, () => writeWholeFile(file, text, { flush: true }));
}

/** Adds the path to an error, since Node omits it when a read or write of an open file fails. */
function namingFile<T>(verb: "read" | "write", file: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    const hint = `Check that it is a file that this user may ${verb}, and that its disk has space.`;
    const message = `Cannot ${verb} ${file}: ${messageOf(cause)}`;
    throw new CliError(message, { exit: "failed", hint, cause });
  }
}
