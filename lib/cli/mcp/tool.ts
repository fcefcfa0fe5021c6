/** What a tool is, and how one is made from an endpoint. */
import type { ToolAnnotations } from "@modelcontextprotocol/server";
import type * as z from "zod";
import type { Client } from "../../client/client.js";
import type { Call } from "../../client/transport.js";
import { type Endpoint, endpoints } from "../../model/endpoints.js";
import { Reference } from "../../model/fields.js";
import { findRun } from "../references.js";
import { boundedJson, fitsResult } from "./bounds.js";

export interface ToolContext {
  readonly client: Client;
  /** Aborts when the MCP client cancels the call or goes away. */
  readonly signal: AbortSignal;
}

export interface Tool<Schema extends z.ZodObject = z.ZodObject> {
  readonly description: string;
  readonly inputSchema: Schema;
  readonly annotations: ToolAnnotations;
  /** Returns the result, and then any notes about it. */
  call(input: z.output<Schema>, context: ToolContext): Promise<string[]>;
}

export const issueField = { issue: Reference.describe("An identifier such as APP-12, or a UUID") };
export const runField = { run: Reference.describe("A run's UUID, or its first 8 characters") };

/** Infers the type of `call`'s input from the schema. */
export function defineTool<Schema extends z.ZodObject>(tool: Tool<Schema>): Tool {
  return tool;
}

/** A tool that takes the endpoint's input and its path's issue or run, and returns its reply. */
export function endpointTool(name: keyof typeof endpoints, advice?: string): Tool {
  const { summary, method, path, input, idempotent }: Endpoint = endpoints[name];
  const takesIssue = path.startsWith("/v1/issues/{");
  const takesRun = path.startsWith("/v1/runs/{");
  const subject = { ...(takesIssue && issueField), ...(takesRun && runField) };

  async function call(given: Record<string, unknown>, context: ToolContext): Promise<string[]> {
    const { client, signal } = context;
    const fields = Object.fromEntries(Object.entries(given).filter(([key]) => !(key in subject)));
    // With a key, the client may repeat a request whose reply was lost.
    if (idempotent === "withKey") fields.idempotencyKey ??= crypto.randomUUID();
    const ids = takesIssue ? [given.issue] : [];
    if (takesRun) ids.push((await findRun(client, String(given.run))).id);
    const send = client[name] as (...args: unknown[]) => ReturnType<Call<Endpoint>>;

    let reply = await send(...ids, fields, { signal });
    // Only the API can make the cursor that follows a shorter page.
    for (let limit = pageLength(reply); limit > 1 && "limit" in fields && !fitsResult(reply); ) {
      limit = Math.ceil(limit / 2);
      reply = await send(...ids, { ...fields, limit }, { signal });
    }
    return boundedJson(reply);
  }

  const isPaged = "cursor" in (input as z.ZodObject).shape;
  const paging = isPaged && "There is more while nextCursor is not null: pass it as cursor.";
  return {
    description: [`${summary}.`, advice, paging].filter(Boolean).join(" "),
    inputSchema: (input as z.ZodObject).safeExtend(subject),
    annotations: { readOnlyHint: method === "GET" },
    call,
  };
}

function pageLength(reply: unknown): number {
  return (reply as { items?: unknown[] }).items?.length ?? 0;
}
