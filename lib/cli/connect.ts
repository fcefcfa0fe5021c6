import type { Client } from "../client/client.js";
import type { ConnectionOptions } from "./command.js";
import { findConnection } from "./find-connection.js";
import { createRetryingClient } from "./retrying-client.js";

/** A client for the API that the options lead to. Its calls ride out a brief outage. */
export async function connect(options: ConnectionOptions): Promise<Client> {
  return createRetryingClient(await findConnection(options));
}
