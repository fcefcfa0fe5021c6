import type { Client } from "../client/client.js";
import type { ConnectionOptions } from "./command.js";
import { CliError } from "./errors.js";
import type { Connection } from "./find-connection.js";
import { patientFetch, wasNeverSent } from "./patient-fetch.js";

/** A person wants to hear soon that the API is down. An agent would rather not lose its write. */
const patienceMs = { person: 4_000, run: 30_000 };

/** A client for the API that the options lead to. Its calls ride out a brief outage. */
export async function connect(options: ConnectionOptions): Promise<Client> {
  const { createClient } = await import("../client/client.js");
  const { findConnection } = await import("./find-connection.js");
  const connection = await findConnection(options);
  const patience = process.env.WAKELOCK_RUN_ID ? patienceMs.run : patienceMs.person;
  return createClient({
    ...connection,
    fetch: (url, init) =>
      patientFetch(url, init, patience).catch((error: unknown) => {
        throw connection.source === "dev" && wasNeverSent(error) ? devIsDown(connection) : error;
      }),
  });
}

/** It never falls back to the saved login: a write meant for a laptop would land on AWS. */
function devIsDown({ url, file }: Connection): CliError {
  return new CliError(`\`wakelock dev\` is no longer running at ${url}.`, {
    exit: "unreachable",
    hint: `Start it again, or remove ${file} to use the saved login.`,
  });
}
