import type { Client } from "../client/client.js";
import type { ConnectionOptions } from "./command.js";

/** A client for the API that the options lead to. Its calls ride out a brief outage. */
export async function connect(options: ConnectionOptions): Promise<Client> {
  const { findConnection } = await import("./find-connection.js");
  const { createPatientClient } = await import("./patient-client.js");
  return createPatientClient(await findConnection(options));
}
