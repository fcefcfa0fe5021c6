/** Holds the mock's requests and replies to GitHub's published description. */
import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import addFormats from "ajv-formats";

const file = new URL("../fixtures/openapi.json", import.meta.url);

// Ajv knows OpenAPI's `nullable` only beside a `type`, and does not extend an `enum` by it.
const description = JSON.parse(readFileSync(file, "utf8"), (_key, node) => {
  if (node?.nullable !== true || (node.type && !node.enum)) return node;
  const { nullable: _, ...rest } = node;
  return { anyOf: [rest, { type: "null" }] };
});

const ajv = addFormats(new Ajv({ strict: false, inlineRefs: false, code: { optimize: false } }));
ajv.addFormat("repo.nwo", true);
ajv.addSchema({ components: { schemas: description.components.schemas } }, "github");

/** Any call can meet these, and the description does not repeat them for each. */
const generalStatuses = [401, 403, 429, 500, 502];

export const operations = Object.entries(description.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({
    ...operation,
    method: method.toUpperCase(),
    pattern: new RegExp(`^${path.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`),
  })),
);

export function resolve(node) {
  if (!node?.$ref) return node;
  const [, , section, name] = node.$ref.split("/");
  return description.components[section][name];
}

export function jsonOf(content) {
  return resolve(content)?.content?.["application/json"];
}

const validators = new Map();

function check(what, schema, value) {
  const text = JSON.stringify(schema).replaceAll('"#/', '"github#/');
  if (!validators.has(text)) validators.set(text, ajv.compile(JSON.parse(text)));
  const validate = validators.get(text);
  if (!validate(value)) throw new Error(`${what}: ${ajv.errorsText(validate.errors)}`);
}

/** Gives the operation and its parameters. Throws unless the description allows the request. */
export function checkRequest(method, url, body) {
  const operation = operations.find((op) => op.method === method && op.pattern.test(url.pathname));
  if (!operation) throw new Error(`${method} ${url.pathname} is not in the description`);
  const given = [
    ...Object.entries(operation.pattern.exec(url.pathname).groups),
    ...url.searchParams,
  ];
  const params = {};
  for (const [name, text] of given) {
    const { schema } = operation.parameters.map(resolve).find((each) => each.name === name) ?? {};
    if (!schema) throw new Error(`${operation.operationId} has no parameter ${name}`);
    params[name] = schema.type === "integer" ? Number(text) : text;
    check(`${operation.operationId} ${name}`, schema, params[name]);
  }
  if (body !== undefined || operation.requestBody?.required) {
    const { schema } = jsonOf(operation.requestBody);
    check(`${operation.operationId} request`, schema, body);
    const unknown = Object.keys(body).find((key) => !(key in schema.properties));
    if (unknown) throw new Error(`${operation.operationId} has no field ${unknown}`);
  }
  return { operation, params };
}

/** `fields` as a whole reply. Throws unless the description allows it. */
export function checkedReply(operation, status, fields) {
  const what = `${operation.operationId} ${status}`;
  const general = generalStatuses.includes(status) && { $ref: "#/components/schemas/basic-error" };
  const schema = jsonOf(operation.responses[status])?.schema ?? general;
  if (!schema) throw new Error(`${what} is not in the description`);
  const reply = complete(schema, fields);
  check(what, schema, reply);
  return reply;
}

const fillers = {
  uri: "http://127.0.0.1/unused",
  "date-time": "2020-01-01T00:00:00Z",
  string: "",
  integer: 0,
  boolean: false,
};

/** Adds the required fields that the mock has no use for, and refuses fields that GitHub lacks. */
function complete(node, given) {
  const schema = resolve(node);
  if (given === null || (given === undefined && schema.nullable)) return null;
  const options = schema.allOf ?? schema.anyOf ?? schema.oneOf;
  if (options) {
    const keys = typeof given === "object" ? Object.keys(given) : [];
    const fits = (option) => keys.every((key) => resolve(option).properties?.[key]);
    return complete(options.find(fits) ?? options[0], given);
  }
  if (schema.type === "array") return (given ?? []).map((item) => complete(schema.items, item));
  if (schema.type !== "object") {
    return given ?? schema.enum?.[0] ?? fillers[schema.format] ?? fillers[schema.type];
  }
  const keys = new Set([...(schema.required ?? []), ...Object.keys(given ?? {})]);
  const entries = [...keys].map((key) => {
    if (!schema.properties?.[key]) throw new Error(`${schema.title} has no field ${key}`);
    return [key, complete(schema.properties[key], given?.[key])];
  });
  return Object.fromEntries(entries);
}
