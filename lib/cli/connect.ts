import type { Client } from "../client/client.js";
import type { ConnectionOptions } from "./command.js";
import { findConnection } from "./find-connection.js";
import { createRetryingClient } from "./retrying-client.js";

/** Returns a client for the API that the options select. It retries during a brief outage. */
export async function connect(options: ConnectionOptions): Promise<Client> {
  return createRetryingClient(await findConnection(options));
}
