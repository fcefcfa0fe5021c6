import { setTimeout as sleep } from "node:timers/promises";
import { type Client, createClient } from "../client/client.js";
import { systemCodeOf } from "../system/os-error.js";
import { readConnectionFile } from "./connection-file.js";
import { CliError } from "./errors.js";
import type { Connection } from "./find-connection.js";
import { withoutOwnSecrets } from "./own-secrets.js";
import { ownRunId } from "./references.js";

/** A person wants to hear soon that the API is down. An agent would rather not lose its write. */
const defaultPatienceMs = { person: 4_000, run: 30_000 };
const firstDelayMs = 100;
const longestDelayMs = 2_000;

/** Posts that do no more the second time than the first. */
const idempotentPost = /\/(pause|resume|cancel|reopen|prune)$/;

/**
 * A client that tries again for `patienceMs` while the API is unreachable or failing. A request
 * that may have taken effect is repeated only if that is safe.
 */
export function createPatientClient(
  connection: Connection,
  patienceMs = ownRunId() ? defaultPatienceMs.run : defaultPatienceMs.person,
): Client {
  let current = connection;

  async function send(path: string, init: RequestInit): Promise<Response> {
    const headers = new Headers(init.headers);
    headers.set("authorization", `Bearer ${current.token}`);
    const body = typeof init.body === "string" ? withoutOwnSecrets(init.body) : init.body;
    try {
      return await fetch(current.url + path, { ...init, headers, body });
    } catch (error) {
      // A restarted `wakelock dev` may have another port and token.
      if (current.source === "dev" && current.file) {
        current = { ...current, ...(await readConnectionFile(current.file)) };
      }
      throw error;
    }
  }

  async function patientFetch(url: string, init: RequestInit): Promise<Response> {
    const deadline = Date.now() + patienceMs;
    const repeatable = init.method !== "POST" || idempotentPost.test(url) || hasKey(init);
    for (let delayMs = firstDelayMs; ; delayMs = Math.min(2 * delayMs, longestDelayMs)) {
      const isLastTry = Date.now() >= deadline;
      try {
        const response = await send(url.slice(connection.url.length), init);
        const mayMend = response.status === 429 || (response.status >= 500 && repeatable);
        if (!mayMend || isLastTry) return response;
        await response.body?.cancel();
      } catch (error) {
        const neverSent = wasNeverSent(error);
        if (isLastTry && neverSent && current.source === "dev") throw devIsDown(current);
        if (isLastTry || init.signal?.aborted || !(repeatable || neverSent)) throw error;
      }
      await sleep(Math.min(delayMs * (0.5 + Math.random()), Math.max(0, deadline - Date.now())));
    }
  }

  return createClient({ ...connection, fetch: patientFetch });
}

function wasNeverSent(error: unknown): boolean {
  const code = error instanceof Error ? systemCodeOf(error.cause) : undefined;
  return code === "ECONNREFUSED" || code === "EAI_AGAIN";
}

/** Inside a JSON string the quotes would be escaped, so only the field itself matches. */
function hasKey({ body }: RequestInit): boolean {
  return typeof body === "string" && /[{,]"idempotencyKey":"/.test(body);
}

/** There is no falling back to the saved login: a write meant for a laptop would land on AWS. */
function devIsDown({ url, file }: Connection): CliError {
  return new CliError(`\`wakelock dev\` is no longer running at ${url}.`, {
    exit: "unreachable",
    hint: `Start it again, or remove ${file} to use the saved login.`,
  });
}
