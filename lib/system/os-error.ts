/** The code of an error from the system or from SQLite, such as `ENOENT`. */
export function systemCodeOf(error: unknown): string | undefined {
  const code = typeof error === "object" && error !== null && "code" in error && error.code;
  return typeof code === "string" ? code : undefined;
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes(systemCodeOf(error) ?? "");
}

/** The result of `call`, or undefined if it fails in one of the ways that the caller expects. */
export function unless<T>(codes: readonly string[], call: () => T): T | undefined {
  try {
    return call();
  } catch (error) {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  }
}

/** The error codes that are caused by the machine, and not by a particular file or program. */
export const machineFaultCodes = ["EMFILE", "ENFILE", "ENOMEM", "ENOSPC", "EDQUOT", "EIO"];

/** Returns undefined on a machine fault. Use it only for a read that will be repeated. */
export function unlessMachineFault<T>(read: () => T): T | undefined {
  return unless(machineFaultCodes, read);
}
