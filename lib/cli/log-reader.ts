import type { Client } from "../client/client.js";
import { createSanitisingStream, sanitisedJson } from "../model/sanitise.js";

/** `sanitised` is for a terminal, `raw` keeps escape codes, and `json` is a line for each page. */
export type LogFormat = "sanitised" | "raw" | "json";

export interface LogReader {
  /** Writes what is new. `complete` means that the run has ended and all of it is written. */
  catchUp(): Promise<{ hadNews: boolean; complete: boolean }>;
  /** Writes what was held back, and ends the last line. */
  end(): void;
}

export function createLogReader(
  client: Pick<Client, "readLog">,
  runId: string,
  format: LogFormat,
  output: NodeJS.WritableStream = process.stdout,
): LogReader {
  const filter = createSanitisingStream();
  let offset = 0;
  let isLineOpen = false;

  function write(text: string): void {
    if (text === "") return;
    output.write(text);
    isLineOpen = !text.endsWith("\n");
  }

  return {
    async catchUp() {
      for (let hadNews = false; ; hadNews = true) {
        const { text, nextOffset, complete } = await client.readLog(runId, offset);
        if (format !== "json") write(format === "raw" ? text : filter.push(text));
        else if (text) write(`${sanitisedJson({ runId, offset, text })}\n`);
        const moved = nextOffset > offset;
        offset = nextOffset;
        if (complete || !moved) return { hadNews: hadNews || moved, complete };
      }
    },
    end() {
      write(filter.end());
      if (isLineOpen && format === "sanitised") write("\n");
    },
  };
}
