/** Parsing stored data that a newer version may have added keys to. */
import type * as z from "zod";

type Path = readonly PropertyKey[];

export type Tolerated<T> = z.ZodSafeParseResult<T> & {
  /** The keys that were left out, as `agents.coder.memory`. */
  readonly unknownKeys: readonly string[];
};

/**
 * Parses JSON data, leaving out each key that a strict object of the schema does not know. The keys
 * are taken from zod's own issues, so this works at any depth of any schema.
 */
export function parseTolerantly<T>(schema: z.ZodType<T>, data: unknown): Tolerated<T> {
  const strict = schema.safeParse(data);
  if (strict.success) return { success: true, data: strict.data, unknownKeys: [] };
  const paths = strict.error.issues.flatMap((each) => unknownIn(each) ?? []);
  if (paths.length === 0) return { ...strict, unknownKeys: [] };

  const known = structuredClone(data);
  for (const path of paths) {
    const owner = path.slice(0, -1).reduce((value, key) => Reflect.get(Object(value), key), known);
    Reflect.deleteProperty(Object(owner), path.at(-1) ?? "");
  }
  return { ...schema.safeParse(known), unknownKeys: paths.map((path) => path.join(".")) };
}

/** The paths of the unknown keys, if they are all that the issue is about. */
function unknownIn(issue: z.core.$ZodIssue): Path[] | undefined {
  if (issue.code === "unrecognized_keys") return issue.keys.map((key) => [...issue.path, key]);
  if (issue.code !== "invalid_union") return undefined;
  const options = issue.errors
    .map((issues) => issues.map(unknownIn))
    .filter((found) => found.every((paths) => paths !== undefined))
    .map((found) => found.flat());
  // Of a union's options, the one that loses the fewest keys is the one that was meant.
  const [best] = options.sort((a, b) => a.length - b.length);
  return best?.map((path) => [...issue.path, ...path]);
}
