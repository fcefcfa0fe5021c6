import { join } from "node:path";
import type { AwsStoreOptions } from "../../aws/local.js";
import { type EmbeddedStore, openEmbeddedStore } from "../../embedded/store.js";
import { messageOf } from "../../model/fields.js";
import type { Log } from "../../model/log.js";
import { CliError } from "../errors.js";

/** `openAwsStore` returns the same shape as the embedded store. */
export type Store = EmbeddedStore;

export type AwsTarget = AwsStoreOptions & { readonly endpoint: string };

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
