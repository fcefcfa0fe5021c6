import { diffEndpoint, endpoints, logEndpoint } from "../model/endpoints.js";
import { limits } from "../model/limits.js";
import { logHeaders } from "../model/run.js";
import {
  type CallOptions,
  type Calls,
  type ClientOptions,
  createCalls,
  send,
} from "./transport.js";

export interface LogPage {
  readonly text: string;
  readonly nextOffset: number;
  /** The run has ended and there is no more. */
  readonly complete: boolean;
  /** Nothing is left of the log, which is older than `settings.logRetention`. */
  readonly expired?: true;
}

export type Client = Calls<typeof endpoints> & {
  readLog(
    runId: string,
    offset?: number,
    options?: CallOptions & { readonly maxBytes?: number },
  ): Promise<LogPage>;
  /** The issue's `change` says whether the diff was cut. With `head`, no other commit's is read. */
  readDiff(issue: string, options?: CallOptions & { readonly head?: string }): Promise<string>;
};

/** A client with one method for each call of the HTTP API. Failures throw an `ApiError`. */
export function createClient(client: ClientOptions): Client {
  return createClientOver(client, send);
}

/** A client whose requests go through `transport`, which can add retries to `send`. */
export function createClientOver(client: ClientOptions, transport: typeof send): Client {
  return {
    ...createCalls(client, endpoints, transport),
    readDiff: async (issue, options) =>
      (await transport(client, diffEndpoint, issue, { head: options?.head }, options)).text,
    async readLog(runId, offset = 0, { maxBytes, ...options } = {}) {
      const query = { offset, maxBytes };
      const { text, headers } = await transport(client, logEndpoint, runId, query, options);
      return {
        text,
        nextOffset: Number(headers.get(logHeaders.nextOffset) ?? offset),
        complete: headers.get(logHeaders.complete) === "true",
        ...(headers.has(logHeaders.expired) && { expired: true }),
      };
    },
  };
}

/** Every item of a list: `paginate((cursor) => client.listRuns({ cursor }))`. */
export async function* paginate<T>(
  list: (cursor: string | undefined) => Promise<{ items: T[]; nextCursor: string | null }>,
): AsyncGenerator<T> {
  let cursor: string | undefined;
  do {
    const page = await list(cursor);
    yield* page.items;
    cursor = page.nextCursor ?? undefined;
  } while (cursor !== undefined);
}

export interface ListPage<T> {
  readonly items: T[];
  readonly nextCursor: string | null;
  readonly unreadable?: string[];
}

type ReadPage<T> = (query: { cursor: string | undefined; limit: number }) => Promise<ListPage<T>>;

/** Reads up to `count` items. `nextCursor` is the API's own, so a script can continue from it. */
export async function collect<T>(list: ReadPage<T>, count = Infinity): Promise<ListPage<T>> {
  const items: T[] = [];
  const unreadable = new Set<string>();
  let cursor: string | undefined;
  do {
    const page = await list({ cursor, limit: Math.min(count - items.length, limits.pageSize) });
    items.push(...page.items);
    for (const problem of page.unreadable ?? []) unreadable.add(problem);
    cursor = page.nextCursor ?? undefined;
  } while (cursor !== undefined && items.length < count);
  return {
    items,
    nextCursor: cursor ?? null,
    ...(unreadable.size > 0 && { unreadable: [...unreadable] }),
  };
}
