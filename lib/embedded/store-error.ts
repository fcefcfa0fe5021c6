import { messageOf } from "../model/fields.js";
import { systemCodeOf } from "../system/os-error.js";

/** The store failed because of its file or the machine. The message names the cause and the fix. */
export class StoreError extends Error {
  override readonly name = "StoreError";
}

export function damagedStore(file: string, detail: string, cause?: unknown): StoreError {
  return new StoreError(
    `${file} is damaged (${detail}). With \`wakelock dev\` stopped, move it away, and its -wal ` +
      "and -shm files if there are any. Then put a backup in its place, or start without one " +
      "for an empty store.",
    { cause },
  );
}

/** Turns SQLite's faults of the file or the machine into a `StoreError`, and leaves others. */
export function explainFault(file: string, cause: unknown): unknown {
  // An extended code, such as SQLITE_IOERR_WRITE, starts with its primary one.
  const [, code] = /^SQLITE_([A-Z]+)/.exec(systemCodeOf(cause) ?? "") ?? [];
  if (code === "CORRUPT" || code === "NOTADB") return damagedStore(file, messageOf(cause), cause);
  const fix = fixes[code ?? ""];
  if (fix === undefined) return cause;
  return new StoreError(`Cannot use ${file}: ${messageOf(cause)}. ${fix}`, { cause });
}

const fixes: Readonly<Record<string, string>> = {
  FULL: "Free some space on its disk.",
  IOERR: "Check that its disk works, has space, and is within its quota.",
  CANTOPEN: "Check its permissions, and the limit on open files (`ulimit -n`).",
  READONLY: "Check its permissions, and that its disk is not mounted read-only.",
  NOMEM: "Free some memory.",
  BUSY: "Close the other program that is writing to it.",
};
