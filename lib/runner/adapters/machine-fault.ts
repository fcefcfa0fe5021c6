import { unless } from "../../system/os-error.js";

/** Errors that describe the machine, and say nothing of the agent or of the file that was read. */
export const machineFaultCodes = ["EMFILE", "ENFILE", "ENOMEM", "ENOSPC", "EDQUOT", "EIO"];

/** For a read while the agent works. A fault must not end the agent, and the read comes again. */
export function unlessMachineFault<T>(read: () => T): T | undefined {
  return unless(machineFaultCodes, read);
}
