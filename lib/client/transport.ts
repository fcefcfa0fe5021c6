import type * as z from "zod";
import { secondMs } from "../model/duration.js";
import type { Endpoint } from "../model/endpoints.js";
import { describeProblems, messageOf, whyNotPathId } from "../model/fields.js";
import { endpointHeader } from "../model/headers.js";
import { ErrorReply } from "../model/operations.js";

export interface ClientOptions {
  /** The API's base URL, without `/v1`. */
  readonly url: string;
  readonly token: string;
  /** @default the global `fetch` */
  readonly fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** @default 35000, just over the longest that the API takes on AWS */
  readonly timeoutMs?: number;
}

export interface CallOptions {
  readonly signal?: AbortSignal;
}

/** A call was refused or got no usable answer. With no answer at all, `status` is 0. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  /** Whether Wakelock's endpoint itself gave the answer. If not, a proxy may have. */
  readonly fromEndpoint: boolean;
  /** How long the answer's `Retry-After` asks the caller to wait. */
  readonly retryAfterMs: number | undefined;

  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    options?: ErrorOptions & { fromEndpoint?: boolean; retryAfterMs?: number },
  ) {
    super(message, options);
    this.fromEndpoint = options?.fromEndpoint ?? false;
    this.retryAfterMs = options?.retryAfterMs;
  }

  /** Whether the same call may work later. It may also have taken effect already. */
  get retryable(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

type Input<E extends Endpoint> =
  Record<string, never> extends z.input<E["input"]>
    ? [input?: z.input<E["input"]>, options?: CallOptions]
    : [input: z.input<E["input"]>, options?: CallOptions];

/** An endpoint as a function: the path's parameter, if it has one, then the query or body. */
export type Call<E extends Endpoint> = (
  ...args: E["path"] extends `${string}{${string}` ? [id: string, ...Input<E>] : Input<E>
) => Promise<z.output<E["reply"]>>;

export type Calls<T extends Record<string, Endpoint>> = { readonly [K in keyof T]: Call<T[K]> };

export interface HttpReply {
  readonly status: number;
  readonly headers: Headers;
  readonly text: string;
}

const defaultTimeoutMs = 35_000;

export function createCalls<T extends Record<string, Endpoint>>(
  client: ClientOptions,
  table: T,
  transport: typeof send = send,
): Calls<T> {
  const calls = Object.entries(table).map(([name, endpoint]) => {
    const call = async (id: string, input?: object, options?: CallOptions): Promise<unknown> =>
      parseReply(client, endpoint, await transport(client, endpoint, id, input, options));
    return [name, endpoint.path.includes("{") ? call : call.bind(null, "")];
  });
  return Object.fromEntries(calls);
}

/** Makes one request, and throws an `ApiError` unless it succeeds. It never retries. */
export async function send(
  client: ClientOptions,
  endpoint: Endpoint,
  id: string,
  input: object = {},
  options: CallOptions = {},
): Promise<HttpReply> {
  const problem = whyNotPathId(id);
  if (problem) throw new ApiError(400, "invalid_request", problem, { fromEndpoint: true });
  const path = endpoint.path.replace(/\{\w+\}/, () => encodeURIComponent(id));
  const isGet = endpoint.method === "GET";
  const url = `${client.url.replace(/\/+$/, "")}${path}${isGet ? queryOf(input) : ""}`;
  const answer = await exchange(client, url, options, {
    method: endpoint.method,
    headers: { authorization: `Bearer ${client.token}`, "content-type": "application/json" },
    body: isGet ? undefined : JSON.stringify(input),
  });
  if (answer.status < 300) return answer;
  const error = ErrorReply.safeParse(jsonOf(answer.text)).data?.error;
  const fallback = `${client.url} answered ${answer.status}: ${answer.text.slice(0, 200)}`;
  throw new ApiError(answer.status, error?.code ?? "http_error", error?.message ?? fallback, {
    fromEndpoint: error !== undefined && Boolean(answer.headers.get(endpointHeader)),
    retryAfterMs: retryAfterMsOf(answer.headers),
  });
}

/** Makes one request with a timeout, and throws an `ApiError` if there is no answer. */
export async function exchange(
  client: Omit<ClientOptions, "token">,
  url: string,
  { signal }: CallOptions,
  init: RequestInit,
): Promise<HttpReply> {
  signal?.throwIfAborted();
  // `AbortSignal.any` would leak memory for every call made with a long-lived signal.
  const controller = new AbortController();
  const abort = (): void => controller.abort(signal?.reason ?? new Error("timed out"));
  const timer = setTimeout(abort, client.timeoutMs ?? defaultTimeoutMs);
  signal?.addEventListener("abort", abort);
  try {
    const response = await (client.fetch ?? fetch)(url, { ...init, signal: controller.signal });
    return { status: response.status, headers: response.headers, text: await response.text() };
  } catch (cause) {
    signal?.throwIfAborted();
    const why = messageOf(cause instanceof Error && cause.cause ? cause.cause : cause);
    throw new ApiError(0, "unreachable", `Cannot reach ${client.url}: ${why}`, { cause });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

function parseReply(client: ClientOptions, endpoint: Endpoint, answer: HttpReply): unknown {
  const json = jsonOf(answer.text);
  const reply = endpoint.reply.safeParse(json);
  if (reply.success) return reply.data;
  const problems = describeProblems(reply.error);
  const message = `${client.url} did not answer as Wakelock does (${problems}). Check the URL.`;
  throw new ApiError(answer.status, "invalid_reply", message, {
    fromEndpoint: json !== undefined && Boolean(answer.headers.get(endpointHeader)),
  });
}

/** The header holds either seconds or a date. */
function retryAfterMsOf(headers: Headers): number | undefined {
  const value = headers.get("retry-after") ?? "";
  const ms = /^\d+$/.test(value) ? Number(value) * secondMs : Date.parse(value) - Date.now();
  return ms > 0 ? ms : undefined;
}

function queryOf(input: object): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(input)) {
    if (value !== undefined) query.set(name, String(value));
  }
  return query.size > 0 ? `?${query}` : "";
}

/** Text that is not JSON gives undefined, which the caller's schema then refuses. */
export function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
