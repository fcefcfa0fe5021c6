import { messageOf } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import type { Ending } from "../../model/protocol.js";
import type { Report, SupervisorPorts } from "../ports.js";
import { type Caller, isLockedOut } from "./caller.js";

/** After this many, the result goes without the end of its log rather than not at all. */
const logTries = 5;

/**
 * Sends a run's log and result until they are acknowledged, and then drops the saved copy. It
 * rejects, and the copy stays, only if `signal` aborts or the runner's token is refused.
 */
export async function deliver(
  { client, results, log }: SupervisorPorts,
  caller: Caller,
  signal: AbortSignal,
  report: Report,
  flushLog?: () => Promise<void>,
): Promise<void> {
  const { runId, ...request } = report;
  /** Resolves to the reason if the control plane will never take this body. */
  const send = (body: typeof request): Promise<string | undefined> =>
    caller
      .persist(signal, async (options, failures) => {
        await flushLog?.().catch((error: unknown) => {
          if (failures < logTries) throw error;
          log.warn("Could not send the end of a run's log", { runId, error: messageOf(error) });
        });
        const { accepted } = await client.finishRun(runId, body, options);
        if (!accepted) log.info("The control plane had already ended the run", { runId });
        return undefined;
      })
      .catch((error: unknown) => {
        if (signal.aborted || isLockedOut(error)) throw error;
        return `The control plane refused the run's result: ${messageOf(error)}`;
      });

  const refusal = await send(request);
  if (refusal !== undefined) {
    log.error(refusal, { runId });
    // Unreported, the run would hold its locks for as long as this lease is renewed.
    await send({ leaseId: report.leaseId, claimId: report.claimId, ending: runnerError(refusal) });
  }
  results.remove(report);
}

export function runnerError(why: string): Ending {
  const message = why.slice(0, limits.errorMessageCharacters);
  return { outcome: "failed", code: "runner_error", message };
}
