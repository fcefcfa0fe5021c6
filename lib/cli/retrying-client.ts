import { setTimeout as sleep } from "node:timers/promises";
import { type Client, createClientOver } from "../client/client.js";
import { ApiError, send } from "../client/transport.js";
import { exponentialBackoff } from "../model/backoff.js";
import { isSafeToRetry } from "../model/endpoints.js";
import { causesOf } from "../model/log.js";
import { hasCode } from "../system/os-error.js";
import { readConnectionFile } from "./connection-file.js";
import { CliError } from "./errors.js";
import type { ApiConnection } from "./find-connection.js";
import { withoutOwnSecrets } from "./own-secrets.js";
import { ownRunId } from "./references.js";

/** A person should learn quickly that the API is down. A run retries longer, to keep its write. */
const defaultRetryForMs = { person: 4_000, run: 30_000 };
const backoffMs = exponentialBackoff(150, 3_000, { jitter: 2 / 3 });

/**
 * A client that retries for `retryForMs` while the API is unreachable or failing. A request that
 * may have taken effect is retried only if its endpoint says that this is safe.
 */
export function createRetryingClient(
  connection: ApiConnection,
  retryForMs = ownRunId() ? defaultRetryForMs.run : defaultRetryForMs.person,
): Client {
  let current = connection;

  return createClientOver(connection, async (_, endpoint, id, input = {}, options = {}) => {
    const deadline = Date.now() + retryForMs;
    for (let failures = 0; ; failures++) {
      try {
        return await send(current, endpoint, id, withoutOwnSecrets(input), options);
      } catch (error) {
        if (!(error instanceof ApiError && error.retryable)) throw error;
        // A restarted `wakelock dev` may have another port and token.
        if (error.status === 0 && current.source === "dev" && current.file) {
          const rewritten = await readConnectionFile(current.file).catch(() => undefined);
          current = { ...current, ...rewritten };
        }
        const wasNeverSent = causesOf(error).some((e) => hasCode(e, "ECONNREFUSED", "EAI_AGAIN"));
        const hadNoEffect = wasNeverSent || error.status === 429;
        if (!hadNoEffect && !isSafeToRetry(endpoint, input)) throw error;
        if (Date.now() >= deadline) {
          throw wasNeverSent && current.source === "dev" ? devIsDown(current) : error;
        }
      }
      await sleep(Math.min(backoffMs(failures), Math.max(0, deadline - Date.now())));
    }
  });
}

/** The client does not fall back to the saved login: a write meant for a laptop would go to AWS. */
function devIsDown({ url, file }: ApiConnection): ApiError {
  const cause = new CliError(`\`wakelock dev\` is no longer running at ${url}.`, {
    exit: "unreachable",
    hint: `Start it again, or remove ${file} to use the saved login.`,
  });
  return new ApiError(0, "unreachable", `Cannot reach ${url}: ${cause.message}`, { cause });
}
