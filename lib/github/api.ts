import { setTimeout as sleep } from "node:timers/promises";
import { Octokit } from "@octokit/core";
import * as z from "zod";
import { dayMs, secondMs } from "../model/duration.js";
import { describeProblems, messageOf } from "../model/fields.js";
import { GitHubError, goneStatuses, RateLimited } from "./errors.js";
import { type GitHubResponse, rateLimitWaitMs } from "./rate-limit.js";
import { findGitHubToken } from "./token.js";

export interface GitHubApiOptions {
  readonly apiUrl: string;
  readonly signal?: AbortSignal;
  /** @default 1000, which GitHub asks for between writes */
  readonly writeGapMs?: number;
}

type QueryParameters = Readonly<Record<string, string>>;

const apiVersion = "2022-11-28";
const pageSize = 100;
const timeoutMs = 30 * secondMs;
/** Longer than the longest `pollEvery`. */
const forgetUnusedAfterMs = 2 * dayMs;

const Headers = z.record(z.string(), z.string());
const HttpError = z.object({
  response: z.object({ status: z.number(), headers: Headers, data: z.unknown().optional() }),
});
const ErrorBody = z.object({ message: z.string() });

interface ResponseWithBody extends GitHubResponse {
  readonly data?: unknown;
}

interface CacheEntry {
  readonly etag: string;
  readonly data: unknown;
  readonly hasNext: boolean;
  readonly usedAtMs: number;
}

/**
 * Calls one GitHub host with one token. Calls are serial, reads use ETags, and nothing is sent
 * during a rate limit. Nothing is retried here, because a caller that has waited must read again
 * before it writes.
 */
export class GitHubApi {
  private readonly options: GitHubApiOptions;
  private readonly cache = new Map<string, CacheEntry>();
  private octokit: Octokit | undefined;
  private lastCall: Promise<unknown> = Promise.resolve();
  private limitedUntilMs = 0;
  /** Refusals in a row, by method: reads can pass while writes are still limited. */
  private readonly refusalsInARow = new Map<string, number>();
  private nextWriteAtMs = 0;

  constructor(options: GitHubApiOptions) {
    this.options = { ...options, apiUrl: options.apiUrl.replace(/\/+$/, "") };
  }

  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return (await this.read(path, schema)).data;
  }

  list<T>(path: string, item: z.ZodType<T>, query: QueryParameters = {}): Promise<T[]> {
    return this.listWrapped(path, z.array(item), (items) => items, query);
  }

  /** Lists from an endpoint whose pages hold their items in a field, which `itemsOf` picks. */
  async listWrapped<Page, T>(
    path: string,
    schema: z.ZodType<Page>,
    itemsOf: (page: Page) => T[],
    query: QueryParameters = {},
  ): Promise<T[]> {
    const items: T[] = [];
    for (let page = 1; ; page++) {
      const search = new URLSearchParams({ ...query, per_page: `${pageSize}`, page: `${page}` });
      const { data, hasNext } = await this.read(`${path}?${search}`, schema);
      const found = itemsOf(data);
      items.push(...found);
      // A full page keeps its ETag when the list grows, so a cached last page may not be the last.
      if (!hasNext && found.length < pageSize) return items;
    }
  }

  async write<T>(
    method: "POST" | "PATCH",
    path: string,
    body: object,
    schema: z.ZodType<T>,
  ): Promise<T> {
    const reply = await this.serially(async () => {
      const { signal, writeGapMs = secondMs } = this.options;
      await sleep(Math.max(0, this.nextWriteAtMs - performance.now()), undefined, { signal });
      return this.send(method, path, { data: body }).finally(() => {
        this.nextWriteAtMs = performance.now() + writeGapMs;
      });
    });
    return parse(path, schema, reply.data);
  }

  async graphql<T>(query: string, variables: object, schema: z.ZodType<T>): Promise<T> {
    // GitHub Enterprise Server has REST at /api/v3 and GraphQL at /api/graphql.
    const url = `${this.options.apiUrl.replace(/\/v3$/, "")}/graphql`;
    const reply = await this.serially(() => this.send("POST", url, { data: { query, variables } }));
    const errors = z.array(z.object({ message: z.string() })).optional();
    const [error] = parse(url, z.object({ errors }), reply.data).errors ?? [];
    if (error) throw new GitHubError(reply.status, `GitHub refused a query: ${error.message}`);
    return parse(url, z.object({ data: schema }), reply.data).data;
  }

  /** The cache holds the output of `schema`, so that only the fields in use take memory. */
  private async read<T>(
    path: string,
    schema: z.ZodType<T>,
  ): Promise<{ data: T; hasNext: boolean }> {
    const known = this.cache.get(path);
    const headers = known ? { "if-none-match": known.etag } : {};
    const reply = await this.serially(() => this.send("GET", path, { headers }));
    const fresh = {
      etag: String(reply.headers.etag ?? ""),
      data: reply.data,
      hasNext: /rel="next"/.test(String(reply.headers.link)),
    };
    const current = known && reply.status === 304 ? known : fresh;
    const result = { ...current, data: parse(path, schema, current.data), usedAtMs: Date.now() };
    this.cache.delete(path);
    if (result.etag) this.cache.set(path, result);
    for (const [oldest, { usedAtMs }] of this.cache) {
      if (usedAtMs > Date.now() - forgetUnusedAfterMs) break;
      this.cache.delete(oldest);
    }
    return result;
  }

  private serially(call: () => Promise<ResponseWithBody>): Promise<ResponseWithBody> {
    const result = this.lastCall.then(call, call);
    this.lastCall = result;
    return result;
  }

  private async send(method: string, url: string, parts: object): Promise<ResponseWithBody> {
    if (Date.now() < this.limitedUntilMs) throw new RateLimited(this.limitedUntilMs);
    const reply = await this.exchange(method, url, parts);
    const refusals = this.refusalsInARow.get(method) ?? 0;
    const waitMs = rateLimitWaitMs(reply, refusals);
    this.limitedUntilMs = waitMs > 0 ? Date.now() + waitMs : 0;
    if (reply.status < 400) {
      this.refusalsInARow.delete(method);
      return reply;
    }
    if (waitMs > 0) {
      this.refusalsInARow.set(method, refusals + 1);
      throw new RateLimited(this.limitedUntilMs);
    }
    // `gh` may hold a newer token by the next call.
    if (reply.status === 401) this.octokit = undefined;
    const fix = reply.status === 401 ? " Renew GH_TOKEN, or run `gh auth login`." : "";
    const what = `${method} ${url.split("?")[0]}`;
    const why = reply.message?.slice(0, 500);
    throw new GitHubError(
      reply.status,
      `GitHub answered ${reply.status} to ${what}: ${why}.${fix}`,
    );
  }

  private async exchange(method: string, url: string, parts: object): Promise<ResponseWithBody> {
    const { apiUrl, signal } = this.options;
    this.octokit ??= await connect(apiUrl);
    signal?.throwIfAborted();
    const call = new AbortController();
    const abort = (): void => call.abort(new Error("timed out"));
    const timer = setTimeout(abort, timeoutMs);
    signal?.addEventListener("abort", abort);
    try {
      const request = { signal: call.signal };
      return await this.octokit.request(`${method} ${url}`, { ...parts, request });
    } catch (cause) {
      signal?.throwIfAborted();
      const refusal = HttpError.safeParse(cause).data;
      if (refusal) return replyOf(refusal.response, cause, apiUrl);
      throw new GitHubError(0, `Cannot reach ${apiUrl}: ${messageOf(cause)}`, { cause });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }
}

/** Callers treat 404 and 410 as "deleted", so those from a proxy become a different error. */
function replyOf(
  { status, headers, data }: z.infer<typeof HttpError>["response"],
  cause: unknown,
  apiUrl: string,
): ResponseWithBody {
  if (goneStatuses.includes(status) && !ErrorBody.safeParse(data).success) {
    const message = `${apiUrl} answered ${status}, but not as GitHub does. Check the API URL.`;
    throw new GitHubError(0, message, { cause });
  }
  return { status, headers, message: messageOf(cause) };
}

async function connect(baseUrl: string): Promise<Octokit> {
  const auth = await findGitHubToken(baseUrl);
  const octokit = new Octokit({ baseUrl, auth, userAgent: "wakelock" });
  octokit.hook.before("request", ({ headers }) => {
    headers["x-github-api-version"] = apiVersion;
  });
  return octokit;
}

function parse<T>(path: string, schema: z.ZodType<T>, data: unknown): T {
  const parsed = schema.safeParse(data);
  if (parsed.success) return parsed.data;
  const problems = describeProblems(parsed.error).slice(0, 300);
  throw new GitHubError(
    0,
    `The reply to ${path} is not GitHub's (${problems}). Check the API URL.`,
  );
}
