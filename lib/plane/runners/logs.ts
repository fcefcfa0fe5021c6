import { toMs } from "../../model/duration.js";
import { byteLength } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import { omissionNote } from "../../model/log-text.js";
import type { LogChunk } from "../../model/protocol.js";
import { isFinal } from "../../model/run.js";
import type { Run } from "../../model/stored/run.js";
import { sortable } from "../../rules/wait-queues.js";
import type { Plane } from "../ports/plane.js";
import { RequestError } from "../replies/request-error.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { readPartition } from "../store/read.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { loadLease, type Serves } from "./leases.js";

/** Lambda's 6 MB counts the reply as JSON, in which a control character takes six bytes. */
const pageBytes = 512 * 1024;
const chunksPerPage = 500;
const keptTailBytes = 512 * 1024;
const trimmedPerAppend = 10;

export interface StoredLogPage {
  readonly text: string;
  readonly nextOffset: number;
  readonly complete: boolean;
}

/** Stores a chunk of a run's log. Returns false if the run is not running under that lease. */
export function appendLog(
  plane: Plane,
  serves: Serves,
  runId: string,
  { leaseId, ...chunk }: LogChunk,
): Promise<boolean> {
  return step(plane, async (tx) => {
    const [run, lease] = await Promise.all([
      tx.peek(kinds.run, runId),
      loadLease(tx, serves, leaseId, "peek"),
    ]);
    const isRunning =
      run?.status === "running" && run.start?.leaseId === leaseId && lease?.revoked === false;
    if (!isRunning) return false;
    await storeChunk(tx, runId, chunk);
    if (chunk.offset > limits.logBytes) await trimMiddle(tx, runId, chunk.offset);
    return true;
  });
}

export async function storeChunk(
  tx: Transaction,
  runId: string,
  { offset, text }: Omit<LogChunk, "leaseId">,
  kind = kinds.log,
): Promise<void> {
  const bytes = byteLength(text);
  if (bytes > limits.logChunkBytes) {
    const message = `A log chunk may have at most ${limits.logChunkBytes} bytes. Split it.`;
    throw new RequestError("too_large", "chunk_too_large", message);
  }
  // The key is the chunk's end, so a query from any offset begins with the chunk that holds it.
  const id = `${runId}/${sortable(offset + bytes)}`;
  const { logRetention } = (await loadCurrent(tx)).config.settings;
  tx.overwrite(kind, { id, offset, text, expiresAt: tx.now + toMs(logRetention) });
}

/** Deletes chunks from the middle of a log past its limit, which keeps its start and its end. */
async function trimMiddle(tx: Transaction, runId: string, endOffset: number): Promise<void> {
  const page = { after: sortable(limits.logBytes - keptTailBytes), limit: trimmedPerAppend };
  for (const { id, offset } of await readPartition(tx.plane.table, kinds.log, runId, page)) {
    if (offset < endOffset - keptTailBytes) tx.delete(kinds.log, id);
  }
}

export async function isPastLogRetention(tx: Transaction, { start }: Run): Promise<boolean> {
  const { logRetention } = (await loadCurrent(tx)).config.settings;
  return start !== null && start.at + toMs(logRetention) <= tx.now;
}

/** `run` must have been read before this call, or a last chunk could be missed. */
export async function readLog(
  plane: Plane,
  run: Run,
  offset: number,
  maxBytes = Infinity,
): Promise<StoredLogPage> {
  const page = { after: sortable(offset), limit: chunksPerPage };
  const chunks = await readPartition(plane.table, kinds.log, run.id, page);
  let text = "";
  let nextOffset = offset;
  let bytesRead = 0;
  for (const chunk of chunks) {
    if (nextOffset - offset >= pageBytes) return { text, nextOffset, complete: false };
    const gap = chunk.offset - nextOffset;
    if (gap > 0) text += `\n${omissionNote(gap)}`;
    const rest = Buffer.from(chunk.text).subarray(Math.max(0, -gap));
    const length = lengthThatFits(rest, maxBytes - bytesRead);
    text += rest.toString("utf8", 0, length);
    bytesRead += length;
    nextOffset += Math.max(0, gap) + length;
    if (length < rest.length) return { text, nextOffset, complete: false };
  }
  return { text, nextOffset, complete: chunks.length < chunksPerPage && isFinal(run.status) };
}

/** The most bytes up to `maxBytes` that do not end inside a UTF-8 character. */
function lengthThatFits(bytes: Buffer, maxBytes: number): number {
  let length = Math.min(bytes.length, maxBytes);
  while (length > 0 && ((bytes[length] ?? 0) & 0b1100_0000) === 0b1000_0000) length--;
  return length;
}
