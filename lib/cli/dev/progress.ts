import type { Log, LogFields } from "../../model/log.js";
import { shortId } from "../../model/phrases.js";
import { mergeAgent, takeoverAgent } from "../../model/run.js";

/** Statuses that last milliseconds, and runner lines that repeat the control plane's. */
const hiddenMessages = /^Run (queued|claimed|started|ended)\b/;
const subjectWidth = 8;

/** Rewrites a run's log lines, which are made for searching, as `APP-12  coder running`. */
export function withProgress(log: Log): Log {
  function info(message: string, fields: LogFields = {}): void {
    if (hiddenMessages.test(message)) return;
    const { runId, agent, issueIdentifier, reason } = fields;
    const [, status] = /^Run (\w+)$/.exec(message) ?? [];
    if (status === undefined || typeof runId !== "string") {
      log.info(message, fields);
      return;
    }
    const subject = String(issueIdentifier ?? "no issue").padEnd(subjectWidth);
    const worker = agent === mergeAgent ? "merge" : agent === takeoverAgent ? "takeover" : agent;
    log.info(`${subject} ${worker} ${status}${reason ? `: ${reason}` : ""}`, {
      run: shortId(runId),
    });
  }

  return { ...log, info };
}
