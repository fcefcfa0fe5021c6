import { readFile } from "node:fs/promises";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { messageOf } from "../../model/fields.js";
import { systemCodeOf } from "../../system/os-error.js";

/** `problem` completes a sentence that starts with the file's name. */
export type TextFile =
  { readonly text: string; readonly bytes: Buffer } | { readonly problem: string; line?: number };

const readProblems = new Map<unknown, string>([
  ["ENOENT", "does not exist."],
  ["ENOTDIR", "does not exist."],
  ["EISDIR", "is a folder, not a file."],
  ["EACCES", "may not be read by this user."],
]);

/** Reads text as editors and shells save it: UTF-8, or UTF-16 with a byte-order mark. */
export async function readTextFile(path: string): Promise<TextFile> {
  let bytes: Buffer;
  try {
    bytes = await readFile(path);
  } catch (error) {
    return {
      problem: readProblems.get(systemCodeOf(error)) ?? `cannot be read: ${messageOf(error)}`,
    };
  }
  const text = legacyHookDecode(bytes).replace(/\r\n?/g, "\n");
  const damaged = text.split("\n").findIndex((line) => /[\0\ufffd]/.test(line));
  if (damaged === -1) return { text, bytes };
  return { problem: "has bytes that are not UTF-8. Save it as UTF-8.", line: damaged + 1 };
}
