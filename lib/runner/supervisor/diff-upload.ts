import type { CallOptions } from "../../client/transport.js";
import { clipBytes } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import type { RunReport, SupervisorPorts } from "../ports.js";

/** Returns a function that tries once to send what is left of `diff`, and rejects if a call fails. */
export function createDiffUpload(
  { client }: Pick<SupervisorPorts, "client">,
  { runId, leaseId }: RunReport,
  diff: string,
): (options: CallOptions) => Promise<void> {
  let unsent = diff;
  let offset = 0;
  return async (options) => {
    while (unsent) {
      const text = clipBytes(unsent, limits.logChunkBytes);
      const { accepted } = await client.appendDiff(runId, { leaseId, offset, text }, options);
      offset += Buffer.byteLength(text);
      unsent = accepted ? unsent.slice(text.length) : "";
    }
  };
}
