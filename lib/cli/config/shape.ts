/** Fits a config's data to its schema, and says in plain words where it does not fit. */
import * as z from "zod";
import { ConfigFile } from "../../model/config.js";
import type { ConfigProblem } from "../../model/config-checks.js";
import { describeIssue } from "../../model/config-issues.js";
import { lookUp } from "../../model/fields.js";
import { nearestName, suggestName } from "../../model/nearest.js";
import { isSame, isTree, type Path } from "../../model/tree.js";
import { Literal } from "./document.js";

type Schema = z.core.JSONSchema.JSONSchema;

const configSchema: Schema = z.toJSONSchema(ConfigFile, { io: "input" });

export function parseShape(data: unknown): { config?: ConfigFile; errors: ConfigProblem[] } {
  const parsed = ConfigFile.safeParse(fit(data, configSchema), { error: describeIssue });
  if (parsed.success) return { config: parsed.data, errors: [] };
  return { errors: parsed.error.issues.flatMap(problemsOf) };
}

/** The value that the key at `path` has if it is left out of its section. */
export function defaultAt(path: Path): unknown {
  return path.reduce<Schema | undefined>(childOf, configSchema)?.default;
}

/** A parsed value as a person would write it: without the keys that have their defaults. */
export function withoutDefaults(path: Path, value: unknown): unknown {
  if (!isTree(value)) return value;
  const entries = Object.entries(value)
    .filter(([key, child]) => !isSame(child, defaultAt([...path, key])))
    .map(([key, child]) => [key, withoutDefaults([...path, key], child)]);
  return Object.fromEntries(entries);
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
