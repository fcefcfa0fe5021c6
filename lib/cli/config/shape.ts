/** Fits a config's data to its schema, and says in plain words where it does not fit. */
import * as z from "zod";
import { Config } from "../../model/config.js";
import type { ConfigProblem } from "../../model/config-checks.js";
import { lookUp } from "../../model/fields.js";
import { nearestName, suggestName } from "../../model/nearest.js";
import { Literal } from "./document.js";

type Schema = z.core.JSONSchema.JSONSchema;

const configSchema: Schema = z.toJSONSchema(Config, { io: "input" });

const typeNames: Readonly<Record<string, string>> = {
  boolean: "true or false",
  string: "text",
  number: "a number, without a unit or separators",
  int: "a whole number",
  array: "a list, such as [a, b]",
  object: "a map of keys and values",
  record: "a map from names to their settings",
};

export function parseShape(data: unknown): { config?: Config; errors: ConfigProblem[] } {
  const parsed = Config.safeParse(fit(data, configSchema), { error: describe });
  if (parsed.success) return { config: parsed.data, errors: [] };
  return { errors: parsed.error.issues.flatMap(problemsOf) };
}

/** Reads `3000` as text where text is wanted, and a section with nothing under it as empty. */
function fit(data: unknown, schema: Schema | undefined): unknown {
  if (data instanceof Literal) {
    const isNothing = data.value === null && data.source !== "~";
    if (isNothing) return fit(null, schema);
    return variant(schema, "string") ? data.source : (data.value ?? fit(null, schema));
  }
  if (data === null) return schema?.type === "object" ? {} : null;
  if (typeof data === "string" && schema?.format === "date-time") return isoTime(data);
  // One word can only be a list of one. More could be arguments, or a path with spaces.
  if (typeof data === "string" && schema?.type === "array" && /^[^\s,]+$/.test(data)) return [data];
  if (Array.isArray(data)) return data.map((item) => fit(item, childOf(schema, "")));
  if (!(data instanceof Map)) return data;
  const entries = [...data].flatMap(([key, value]) => {
    const child = childOf(schema, key);
    const isEmpty = value === null || (value instanceof Literal && value.value === null);
    const isSection = child?.type === "object" || child?.type === "array";
    if (isEmpty && isSection && schema?.properties !== undefined) return [];
    return [[key, fit(value, child)]];
  });
  return Object.fromEntries(entries);
}

/** Also accepts the formats of `date` and git. A time without a zone stays invalid. */
function isoTime(text: string): string {
  const [, day, minute, second = ":00", zone = ""] =
    /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:[\d.]+)? ?(Z|UTC|[+-]\d\d:?\d\d)$/i.exec(text) ?? [];
  const offset = /^[+-]/.test(zone) ? `${zone.slice(0, 3)}:${zone.slice(-2)}` : "Z";
  return day === undefined ? text : `${day}T${minute}${second}${offset}`;
}

function variant(schema: Schema | undefined, type: string): Schema | undefined {
  return [schema, ...(schema?.anyOf ?? [])].find((candidate) => candidate?.type === type);
}

function childOf(schema: Schema | undefined, key: string): Schema | undefined {
  const map = variant(schema, "object");
  const child =
    lookUp(map?.properties ?? {}, key) ??
    map?.additionalProperties ??
    variant(schema, "array")?.items;
  return typeof child === "object" && !Array.isArray(child) ? child : undefined;
}

function keysOf(schema: Schema | undefined): string[] {
  return Object.keys(variant(schema, "object")?.properties ?? {});
}

/** Words the errors for which the schema has no message of its own. */
function describe(issue: z.core.$ZodRawIssue): string | undefined {
  const choices = issue.code === "invalid_value" ? issue.values.map(String) : [];
  const oneOf = choices.length > 0 ? ` It is one of ${choices.join(", ")}.` : "";
  if (issue.input === undefined) return `is required.${oneOf}`;
  if (issue.input === null) return `has no value. Give it one, or remove the line.${oneOf}`;
  const given = JSON.stringify(issue.input).slice(0, 60);
  switch (issue.code) {
    case "invalid_type":
      return `must be ${lookUp(typeNames, issue.expected) ?? issue.expected}, not ${given}.`;
    case "invalid_value": {
      const nearest = nearestName(String(issue.input), choices);
      return `cannot be ${given}.${nearest ? ` Did you mean "${nearest}"?` : ""}${oneOf}`;
    }
    case "invalid_union":
      return "must be the path of a file, or { text: ... }.";
    case "too_small":
      return issue.origin === "array" ? "must not be empty." : `must be at least ${issue.minimum}.`;
    case "too_big":
      return `must be at most ${issue.maximum}${issue.origin === "string" ? " characters" : ""}.`;
    default:
      return undefined;
  }
}

function problemsOf(issue: z.core.$ZodIssue): ConfigProblem[] {
  const path = issue.path.map(String);
  if (issue.code === "invalid_key") {
    return [{ path, message: `the name ${issue.issues[0]?.message}` }];
  }
  if (issue.code !== "unrecognized_keys") return [{ path, message: issue.message }];
  const schema = path.reduce<Schema | undefined>(childOf, configSchema);
  return issue.keys.map((key) => ({
    path: [...path, key],
    message: `unknown key. ${adviceFor(key, keysOf(schema))}`,
  }));
}

/** A known key in the wrong place is usually indented wrongly, so that is said first. */
function adviceFor(key: string, known: readonly string[]): string {
  const homes = [...placesOf(key, configSchema, [])];
  const nearest = nearestName(key, known);
  if (homes.length === 0) return suggestName(key, known);
  const moved = `It belongs ${homes.join(" or ")}.`;
  return nearest === undefined ? moved : `${suggestName(key, known)} If not: ${moved}`;
}

function* placesOf(key: string, schema: Schema | undefined, path: string[]): Generator<string> {
  if (schema?.type !== "object") return;
  const keys = keysOf(schema);
  if (keys.includes(key)) yield path.length > 0 ? `under ${path.join(".")}` : "at the top level";
  for (const step of keys.length > 0 ? keys : ["NAME"]) {
    yield* placesOf(key, childOf(schema, step), [...path, step]);
  }
}
