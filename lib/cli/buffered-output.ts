/** Output that never waits for its reader, for the commands that run until they are stopped. */
import { writeSync } from "node:fs";
import { hasCode } from "../system/os-error.js";

/** Writes without blocking and returns the number of bytes written, or throws. */
type TryWrite = (bytes: Buffer) => number;

export interface BufferedOutput {
  write(text: string): void;
  /** Whether text is waiting for a reader that may only be slow. */
  isBehind(): boolean;
}

/** Beyond this many waiting characters, the oldest text is dropped. */
export const maxWaitingCharacters = 1024 * 1024;
const retryMs = { slowReader: 25, failure: 1_000 };

export function createBufferedOutput(tryWrite: TryWrite): BufferedOutput {
  /** The rest of the text that is being written. It is never dropped, so lines stay whole. */
  let unwritten: Buffer = Buffer.alloc(0);
  const waiting: string[] = [];
  let waitingCharacters = 0;
  let droppedLines = 0;
  let obstacle: keyof typeof retryMs | undefined;
  let retry: NodeJS.Timeout | undefined;

  function takeOldest(): string {
    const text = waiting.shift() ?? "";
    waitingCharacters -= text.length;
    return text;
  }

  function takeNext(): string {
    if (droppedLines === 0) return takeOldest();
    const lines = droppedLines === 1 ? "1 line was" : `${droppedLines} lines were`;
    droppedLines = 0;
    return `warning: ${lines} dropped here, because this output could not be written to.\n`;
  }

  function flush(): void {
    clearTimeout(retry);
    obstacle = undefined;
    try {
      while (unwritten.length > 0 || waiting.length > 0) {
        if (unwritten.length === 0) unwritten = Buffer.from(takeNext());
        unwritten = unwritten.subarray(tryWrite(unwritten));
      }
    } catch (error) {
      // Retry after any failure: a disk may be freed, and a named pipe may get a new reader.
      obstacle = hasCode(error, "EAGAIN") ? "slowReader" : "failure";
      retry = setTimeout(flush, retryMs[obstacle]).unref();
    }
  }

  return {
    write(text) {
      waiting.push(text);
      waitingCharacters += text.length;
      flush();
      while (waitingCharacters > maxWaitingCharacters && waiting.length > 1) {
        droppedLines += takeOldest().split("\n").length - 1;
      }
    },
    isBehind: () => obstacle === "slowReader",
  };
}

interface StandardStream {
  readonly fd: number;
  readonly isTTY?: boolean;
  /** Node has no public way to set a stream's blocking mode. A file has no handle. */
  readonly _handle?: { setBlocking(isBlocking: boolean): unknown };
}

/**
 * Other programs may share the stream's mode. So the mode is set for each write, and a terminal is
 * put back to blocking afterwards. Node keeps pipes and sockets non-blocking in any case.
 */
export function writeWithoutBlocking(stream: StandardStream, bytes: Buffer): number {
  stream._handle?.setBlocking(false);
  try {
    return writeSync(stream.fd, bytes);
  } finally {
    if (stream.isTTY) stream._handle?.setBlocking(true);
  }
}
