import { join } from "node:path";
import { openEmbeddedStore } from "../../embedded/store.js";
import { messageOf } from "../../model/fields.js";
import type { Log } from "../../model/log.js";
import type { PollableQueue } from "../../plane/ports/queue.js";
import type { Table } from "../../plane/ports/table.js";
import { CliError } from "../errors.js";

export interface Store {
  readonly table: Table;
  readonly queue: PollableQueue;
  close(): unknown;
}

export interface AwsTarget {
  readonly endpoint: string;
  /** Starts the names of the table and the queues. */
  readonly name?: string;
}

export function storeFile(dataDirectory: string): string {
  return join(dataDirectory, "wakelock.db");
}

export async function openStore(dataDirectory: string, log: Log, aws?: AwsTarget): Promise<Store> {
  if (aws === undefined) return openEmbeddedStore(storeFile(dataDirectory), { log });
  // The SDK costs more memory and start-up time than all the rest together.
  const { openAwsStore } = await import("../../aws/local.js");
  return openAwsStore(aws).catch((cause: unknown) => {
    throw new CliError(`Cannot use DynamoDB and SQS at ${aws.endpoint}: ${messageOf(cause)}`, {
      exit: "unreachable",
      hint: "Start LocalStack there, or leave out --aws-endpoint to use the embedded store.",
      cause,
    });
  });
}
