import * as z from "zod";
import { diffEndpoint, type Endpoint, logEndpoint } from "../model/endpoints.js";
import { ErrorReply } from "../model/operations.js";

/**
 * Uses zod's input mode for replies too, so that their schemas allow fields that are added later.
 */
function schemaOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io: "input" });
  return rest;
}

function operationOf(operationId: string, endpoint: Endpoint): object {
  const { summary, method, path, roles, status = 200 } = endpoint;
  const input = schemaOf(endpoint.input);
  const fields = Object.entries(input.properties ?? {});
  const json = (schema: object): object => ({ "application/json": { schema } });
  const reply = schemaOf(endpoint.reply);

  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const inQuery = fields.map(([name, schema]) => ({
    name,
    in: "query",
    required: input.required?.includes(name) ?? false,
    schema,
  }));
  return {
    operationId,
    summary,
    description: `Roles: ${roles.join(", ")}.`,
    parameters: method === "GET" ? [...inPath, ...inQuery] : inPath,
    ...(method !== "GET" && fields.length > 0 && { requestBody: { content: json(input) } }),
    responses: {
      [status]: {
        description: "Done",
        content:
          endpoint === logEndpoint || endpoint === diffEndpoint
            ? { "text/plain": { schema: reply } }
            : json(reply),
      },
      default: {
        description: "Refused, or failed",
        content: json({ $ref: "#/components/schemas/Error" }),
      },
    },
  };
}

export function openApiDocument(endpoints: Record<string, Endpoint>): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const [name, endpoint] of Object.entries(endpoints)) {
    const method = endpoint.method.toLowerCase();
    paths[endpoint.path] = { ...paths[endpoint.path], [method]: operationOf(name, endpoint) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Wakelock", version: "1" },
    security: [{ token: [] }],
    paths,
    components: {
      schemas: { Error: schemaOf(ErrorReply) },
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
    },
  };
}
