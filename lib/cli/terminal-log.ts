import type { Log, LogFields } from "../model/log.js";
import { oneLine } from "../model/sanitise.js";
import { type Stream, writeLine } from "./output.js";
import { dim, red, type Text, yellow } from "./text.js";

export interface TerminalLog extends Log {
  /** Writes the counts of lines that are still folded. Call it before the process ends. */
  flush(): void;
}

const foldMs = 30_000;
/** Bounds memory when no two lines are alike. */
const maxRemembered = 200;

const labels = { info: "", warn: yellow("warning: "), error: red("error: ") };

/**
 * A log for long-running commands. A line that comes again within `foldMs` is counted instead of
 * shown, even with other lines between, as when several pollers meet the same outage. A `stack`
 * is shown below the first such line only.
 */
export function createTerminalLog(stream: Stream = process.stderr): TerminalLog {
  const recent = new Map<string, { line: Text; repeats: number; timer: NodeJS.Timeout }>();

  function write(line: Text): void {
    const now = new Date();
    const time = stream.isTTY ? now.toTimeString().slice(0, 8) : now.toISOString();
    writeLine(stream, [dim(time), " ", line]);
  }

  function unfold(key: string): void {
    const entry = recent.get(key);
    if (!entry) return;
    recent.delete(key);
    clearTimeout(entry.timer);
    const times = entry.repeats === 1 ? "once more" : `${entry.repeats} more times`;
    if (entry.repeats > 0) write([entry.line, dim(` (${times})`)]);
  }

  function log(level: keyof Log, message: string, { stack, ...fields }: LogFields = {}): void {
    const suffix = formatFields(fields);
    const key = `${level} ${message}${suffix}`;
    const seen = recent.get(key);
    if (seen) {
      seen.repeats++;
      return;
    }
    const [oldest] = recent.keys();
    if (oldest && recent.size >= maxRemembered) unfold(oldest);
    const line = [labels[level], indented(message), suffix && dim(suffix)];
    recent.set(key, { line, repeats: 0, timer: setTimeout(() => unfold(key), foldMs).unref() });
    write([line, typeof stack === "string" && dim(indented(`\n${stack}`))]);
  }

  return {
    info: (message, fields) => log("info", message, fields),
    warn: (message, fields) => log("warn", message, fields),
    error: (message, fields) => log("error", message, fields),
    flush() {
      for (const key of recent.keys()) unfold(key);
    },
  };
}

function indented(text: string): string {
  return text.replace(/\r\n?|\n/g, "\n    ");
}

function formatFields(fields: LogFields): string {
  return Object.entries(fields)
    .filter(([, value]) => value !== undefined && value !== null)
    .map(([name, value]) => {
      const text = oneLine(String(value));
      return ` ${name}=${/^[^\s"]+$/.test(text) ? text : JSON.stringify(text)}`;
    })
    .join("");
}
