import * as z from "zod";
import { limits } from "./limits.js";

const encoder = new TextEncoder();

export function byteLength(text: string): number {
  return encoder.encode(text).length;
}

/** The longest start of `text` that fits `maxBytes` of UTF-8, cut between characters. */
export function clipBytes(text: string, maxBytes: number): string {
  if (text.length * 3 <= maxBytes) return text;
  return text.slice(0, encoder.encodeInto(text, new Uint8Array(maxBytes)).read);
}

/** The name of an agent, project, environment or account. It is safe in a key, URL or path. */
export const Name = z
  .string()
  .regex(/^[A-Za-z][\w-]{0,63}$/, "must be a letter, then up to 63 letters, digits, - or _");

/** A name, id or identifier that is only looked up. */
export const Reference = z.string().trim().min(1, "must not be empty").max(200);

export const LongText = z
  .string()
  .refine(
    (text) => byteLength(text) <= limits.textBytes,
    `must be at most ${limits.textBytes / 1024} KiB; put longer text in a file and name its path`,
  );

export const Title = z
  .string()
  .trim()
  .min(1, "must not be empty")
  .refine(
    (title) => [...title].length <= limits.titleCharacters,
    `must be at most ${limits.titleCharacters} characters; put the rest in the description`,
  );

/** The priorities are listed most urgent first. */
export const Priority = z.enum(["critical", "high", "medium", "low"]);
export type Priority = z.infer<typeof Priority>;

export const IdempotencyKey = z.string().min(1).max(limits.idempotencyKeyCharacters);

/** A time in a reply is ISO 8601. Stored records use epoch milliseconds. */
export const Time = z.string().meta({ format: "date-time" });

/** An enum in a reply. A newer server may send values that this client does not know. */
export function open<T extends string>(known: {
  readonly options: readonly T[];
}): z.ZodType<T | (string & {})> {
  return z.string().meta({ examples: [...known.options] });
}

// The fields that say what a call did are optional, since an older server does not send them.

export const Changed = z.boolean().optional().describe("False if the call found nothing to do");

export const Replayed = z
  .boolean()
  .optional()
  .describe("The idempotency key was used before. This is the first result, and nothing was saved");

export const UnreadableItems = z
  .array(z.string())
  .optional()
  .describe("A sentence for each stored item that was left out because it cannot be read");

export function page<T extends z.ZodType>(
  item: T,
): z.ZodObject<{
  items: z.ZodArray<T>;
  nextCursor: z.ZodNullable<z.ZodString>;
  unreadable: typeof UnreadableItems;
}> {
  return z.object({
    items: z.array(item),
    nextCursor: z.string().nullable(),
    unreadable: UnreadableItems,
  });
}

export const PageQuery = z.strictObject({
  cursor: z.string().min(1).max(200).optional(),
  limit: z.coerce.number<number>().int().min(1).max(limits.pageSize).default(100),
});

/** Looks up an untrusted key. Inherited properties such as `constructor` are not found. */
export function lookUp<T>(record: Readonly<Record<string, T>>, key: string | null): T | undefined {
  return key !== null && Object.hasOwn(record, key) ? record[key] : undefined;
}

/** Copies the fields that `schema` declares and drops the rest. It does not validate or recurse. */
export function pick<S extends z.ZodObject>(schema: S, fields: z.output<S>): z.output<S> {
  const entries = Object.keys(schema.shape).map((key) => [key, fields[key]]);
  return Object.fromEntries(entries);
}

export function isUuid(text: string): boolean {
  return /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text);
}

/** Returns one line that names each invalid field. */
export function describeProblems(error: z.ZodError): string {
  return error.issues
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message))
    .join("; ");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Says why `id` cannot be part of a URL's path, if it cannot. Escaping does not help, since an HTTP
 * API on AWS decodes the path before Wakelock routes it.
 */
export function whyNotPathId(id: string): string | undefined {
  if (!/[/?#%]|^\.\.?$/.test(id)) return undefined;
  return `"${id}" is not an id or a name. Give one without / ? # or %, such as APP-12.`;
}
