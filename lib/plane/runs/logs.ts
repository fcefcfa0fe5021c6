import { toMs } from "../../model/duration.js";
import { byteLength } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import type { LogChunk } from "../../model/protocol.js";
import { isFinal } from "../../model/run.js";
import type { Run } from "../../model/stored/run.js";
import { sortable } from "../../rules/lines.js";
import { loadCurrent } from "../installation.js";
import type { Plane } from "../plane.js";
import { Refusal } from "../refusal.js";
import { getLease, type Serves } from "../runners/leases.js";
import { kinds } from "../store/kinds.js";
import { readPartition } from "../store/read.js";
import { step } from "../store/step.js";

/** Lambda's 6 MB counts the reply as JSON, in which a control character takes six bytes. */
const pageBytes = 512 * 1024;
const chunksPerPage = 500;

export interface LogPage {
  readonly text: string;
  readonly nextOffset: number;
  readonly complete: boolean;
}

/** False if the run is not running under that lease, or its log is full. */
export function appendLog(
  plane: Plane,
  serves: Serves,
  runId: string,
  { leaseId, offset, text }: LogChunk,
): Promise<boolean> {
  const bytes = byteLength(text);
  if (bytes > limits.logChunkBytes) {
    const message = `A log chunk may have at most ${limits.logChunkBytes} bytes. Split it.`;
    throw new Refusal("too_large", "chunk_too_large", message);
  }
  return step(plane, async (tx) => {
    const [{ config }, run, lease] = await Promise.all([
      loadCurrent(tx),
      tx.peek(kinds.run, runId),
      getLease(tx, serves, leaseId, "peek"),
    ]);
    const isRunning =
      run?.status === "running" && run.start?.leaseId === leaseId && lease?.revoked === false;
    // One chunk of slack leaves room for the line that says where the log was cut.
    if (!isRunning || offset > limits.logBytes) return false;

    // Keyed by its end, so that a query from any offset begins with the chunk that holds it.
    const id = `${runId}/${sortable(offset + bytes)}`;
    tx.overwrite(kinds.log, {
      id,
      offset,
      text,
      expiresAt: tx.now + toMs(config.settings.logRetention),
    });
    return true;
  });
}

/** `run` must have been read before this call, or a last chunk could be missed. */
export async function readLog(plane: Plane, run: Run, offset: number): Promise<LogPage> {
  const page = { after: sortable(offset), limit: chunksPerPage };
  const chunks = await readPartition(plane.table, kinds.log, run.id, page);
  const parts: Buffer[] = [];
  let nextOffset = offset;
  for (const chunk of chunks) {
    if (nextOffset - offset >= pageBytes) break;
    const bytes = Buffer.from(chunk.text);
    parts.push(bytes.subarray(Math.max(0, nextOffset - chunk.offset)));
    nextOffset = chunk.offset + bytes.length;
  }
  const atEnd = parts.length === chunks.length && chunks.length < chunksPerPage;
  return {
    text: Buffer.concat(parts).toString(),
    nextOffset,
    complete: atEnd && isFinal(run.status),
  };
}
