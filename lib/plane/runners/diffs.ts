/** The diff of an issue's change, stored in chunks under the run that measured it. */
import { byteLength } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import type { LogChunk } from "../../model/protocol.js";
import type { Change } from "../../model/stored/change.js";
import type { Plane } from "../ports/plane.js";
import { RequestError } from "../replies/request-error.js";
import { kinds } from "../store/kinds.js";
import { readPartition } from "../store/read.js";
import { step } from "../store/step.js";
import { loadLease, type Serves } from "./leases.js";
import { storeChunk } from "./logs.js";

const maxChunks = 500;

/** Returns false unless the run is running under that lease. */
export function appendDiff(
  plane: Plane,
  serves: Serves,
  runId: string,
  { leaseId, ...chunk }: LogChunk,
): Promise<boolean> {
  if (chunk.offset + byteLength(chunk.text) > limits.diffBytes) {
    throw new RequestError(
      "too_large",
      "diff_too_large",
      `A diff may have at most ${limits.diffBytes} bytes. Cut it.`,
    );
  }
  return step(plane, async (tx) => {
    const [run] = await Promise.all([
      tx.peek(kinds.run, runId),
      loadLease(tx, serves, leaseId, "peek"),
    ]);
    const isRunning = run?.status === "running" && run.start?.leaseId === leaseId;
    if (isRunning) await storeChunk(tx, runId, chunk, kinds.diff);
    return isRunning;
  });
}

export async function readDiff(
  plane: Plane,
  { runId, diffBytes, branch }: Change,
): Promise<string> {
  const chunks =
    diffBytes === 0
      ? []
      : await readPartition(plane.table, kinds.diff, runId, { limit: maxChunks });
  const text = chunks.map((chunk) => chunk.text).join("");
  if (byteLength(text) === diffBytes) return text;
  const message = `The diff has expired, or did not arrive whole. The commits are on the branch ${branch}.`;
  throw new RequestError("not_found", "diff_not_found", message);
}
