import { ApiError, type CallOptions } from "../../client/transport.js";
import type { MergeResult } from "../../model/change.js";
import { messageOf } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import type { Ending, FinishRequest } from "../../model/protocol.js";
import type { RunLog, RunReport, SupervisorPorts } from "../ports.js";
import { createDiffUpload } from "./diff-upload.js";
import { isOutage, isRejected, type Retrier } from "./retrier.js";

/** After this many failed tries, the result is sent without the end of its log or its diff. */
const logTries = 5;
/** After this many refusals by a proxy, about a minute's worth, the result's text is left out. */
const blockedTries = 15;
const withheld =
  "A proxy would not let this text through. The runner's copy of the log may have it.";

interface Uploads {
  readonly upload?: RunLog;
  readonly diff?: string;
  readonly takesLogWithResult?: boolean;
}

/**
 * Sends a run's diff, log and result until they are acknowledged, and removes the saved copy. If
 * `signal` aborts or the runner's token is refused, it rejects and the copy stays.
 */
export async function deliverResult(
  ports: SupervisorPorts,
  retrier: Retrier,
  signal: AbortSignal,
  report: RunReport,
  { upload, diff = "", takesLogWithResult }: Uploads = {},
): Promise<void> {
  const { client, results, log } = ports;
  const { runId, ...request } = report;
  const sendDiff = createDiffUpload(ports, report, diff);
  let blocked = 0;
  let lastChunk: FinishRequest["log"];
  const mayBeTheLog = (error: unknown): boolean => lastChunk !== undefined && isRejected(error);

  async function finish(body: FinishRequest, options: CallOptions): Promise<void> {
    const { accepted } = await client.finishRun(runId, body, options);
    if (!accepted) log.info("The control plane had already ended the run", { runId });
  }

  async function attempt(options: CallOptions, failures: number): Promise<void> {
    if (diff) {
      await sendDiff(options).catch((error) => {
        if (isOutage(error) && failures < logTries) throw error;
        if (failures > logTries) return;
        log.warn("Could not send a run's diff", { runId, error: messageOf(error) });
      });
    }
    // Only the first try carries the log, so that a refusal of its text cannot hold up the result.
    lastChunk = await upload?.flush(takesLogWithResult && failures === 0).catch((error) => {
      if (failures < logTries) throw error;
      if (failures > logTries) return undefined;
      log.warn("Could not send the end of a run's log", { runId, error: messageOf(error) });
    });
    try {
      await finish({ ...request, log: lastChunk }, options);
    } catch (error) {
      if (!mayBeFiltered(error)) throw error;
      // If another call gets through, the proxy objects to this body and is not simply down.
      await client.getRunnerSetup(ports.environment, {}, options);
      if (++blocked < blockedTries) throw error;
      await finish(withoutText(request), options);
      log.warn("A run's result was sent without its text", { runId, error: messageOf(error) });
    }
  }

  try {
    await retrier.retry(signal, attempt, (error) => isOutage(error) || mayBeTheLog(error));
  } catch (error) {
    if (!isRejected(error)) throw error;
    const why = `The control plane refused the run's result: ${error.message}`;
    log.error(why, { runId });
    // A run that is never reported would hold its locks for as long as this lease is renewed.
    const { leaseId, claimId } = request;
    const bare = { leaseId, claimId, ending: runnerError(why) };
    await retrier.retry(signal, (options) => finish(bare, options));
  }
  results.remove(report);
}

/** A web application firewall or a limit on size refuses one body and passes the rest. */
function mayBeFiltered(error: unknown): boolean {
  if (!(error instanceof ApiError) || error.fromEndpoint) return false;
  return !error.retryable && error.retryAfterMs === undefined;
}

function withoutText({
  ending,
  summary,
  change,
  verification,
  merge,
  ...rest
}: FinishRequest): FinishRequest {
  const plain =
    "message" in ending ? { ...ending, message: withheld, signature: undefined } : ending;
  return {
    ...rest,
    ending: plain,
    summary: summary && withheld,
    change: change && { ...change, files: [], commits: [], uncommittedFiles: [] },
    verification: verification && { ...verification, output: withheld },
    merge: merge && mergeWithoutText(merge),
  };
}

function mergeWithoutText(merge: MergeResult): MergeResult {
  if (merge.outcome === "conflict") return { ...merge, files: [] };
  if (merge.outcome === "verification_failed") return { ...merge, output: withheld };
  return merge.outcome === "refused" ? { ...merge, message: withheld } : merge;
}

export function runnerError(why: string): Ending {
  const message = why.slice(0, limits.errorMessageCharacters);
  return { outcome: "failed", code: "runner_error", message };
}
